// A SQLite database. The order of the values here is that of the columns in tables.sql.
#include <base/name_map.hpp>
#include <exporting/exporter.hpp>
#include <exporting/json.hpp>
#include <exporting/rocm_facts.hpp>
#include <exporting/tracks.hpp>
#include <sql.hpp>

#include "database.hpp"

namespace keel::sqlite {
namespace {

using namespace base;
using namespace exporting;

Number unless(uint64_t value, uint64_t absent) {
    return value != absent ? Number(value) : Number();
}

const char* shape_name(uint32_t shape) {
    constexpr const char* names[] = {"span", "async", "instant", "counter", "description"};
    return shape < std::size(names) ? names[shape] : "unknown";
}

void write_processes(const Database& database, const keel_trace& trace) {
    Table processes(database, "keel_process");
    Table threads(database, "keel_thread");
    for (uint32_t index = 0; index < trace.process_count; ++index) {
        const keel_process& process = *trace.process(&trace, index);
        Text command;
        for (uint32_t i = 0; i < process.argument_count; ++i)
            command << (i != 0 ? " " : "") << process.arguments[i];
        processes << index << process.key << process.host << process.pid
                  << (process.rank >= 0 ? Number(process.rank) : Number()) << process.begin_ns
                  << process.program << command.view();
        processes.insert();
        for (uint32_t i = 0; i < process.thread_count; ++i)
            (threads << index << process.threads[i]->tid << process.threads[i]->name).insert();
    }
    processes.flush();
    threads.flush();
}

void write_kinds(const Database& database, const keel_trace& trace) {
    Table kinds(database, "keel_kind");
    for (uint32_t type = 0; type < trace.schema_count; ++type) {
        const keel_schema& schema = *trace.schema(&trace, type);
        const bool on_gpu = runs_on_gpu(activity_of(schema));
        (kinds << type << schema.kind << shape_name(schema.shape) << Number(on_gpu)).insert();
    }
    kinds.flush();
}

class EventWriter {
public:
    EventWriter(const Database& database, const keel_trace& trace, const RocmFacts& rocm)
        : trace_(trace),
          rocm_(rocm),
          places_(trace),
          arguments_(trace),
          fields_(gpu::fields_of(trace)),
          strings_(database, "keel_string"),
          events_(database, "keel_event"),
          kernels_(database, "keel_kernel"),
          copies_(database, "keel_copy"),
          readings_(database, "keel_reading") {}

    void write(const keel_event& event) {
        const Place place = places_.of(event);
        json_.clear();
        arguments_.append(json_ << '{', event);
        events_ << ++event_id_ << event.process << event.tid << event.type << intern(event.name)
                << event.begin_ns << (is_open(event) ? Number() : event.end_ns) << event.id
                << unless(event.parent, 0) << unless(event.external_id, 0)
                << (place.agent != KEEL_NONE ? intern(agent_name(event, place.agent)) : Number())
                << unless(place.queue, KEEL_NONE) << unless(place.stream, KEEL_NONE)
                << (place.name.empty() ? Number() : intern(std::string(place.name).c_str()))
                << (json_ << '}').view();
        events_.insert();

        const Activity activity = fields_[event.type].activity();
        if (activity == Activity::kernel) write_kernel(event);
        if (activity == Activity::copy) write_copy(event);
        if (event.schema->shape == KEEL_SHAPE_COUNTER) write_readings(event);
    }

    void flush() {
        for (Table* table : {&strings_, &events_, &kernels_, &copies_, &readings_}) table->flush();
    }

private:
    const char* agent_name(const keel_event& event, uint64_t agent) {
        return trace_.agent_name(&trace_, event.process, agent);
    }

    Number intern(const char* text) {
        if (const uint64_t* known = string_ids_.find(text)) return *known;
        // Names that never repeat, such as "step 1234", would fill the memory.
        constexpr size_t entry_bytes = 96, most_bytes = 16 << 20;
        if ((held_bytes_ += std::strlen(text) + entry_bytes) > most_bytes) {
            string_ids_ = {};
            held_bytes_ = 0;
        }
        (strings_ << ++string_id_ << text).insert();
        return string_ids_[text] = string_id_;
    }

    void finish_row(Table& table, const keel_event& event, std::initializer_list<gpu::Fact> facts) {
        for (const gpu::Fact fact : facts)
            table << unless(fields_[event.type].number(event, fact, KEEL_NONE), KEEL_NONE);
        table.insert();
    }

    void write_kernel(const keel_event& event) {
        using enum gpu::Fact;
        kernels_ << event_id_ << rocm_.launch_id(event)
                 << unless(rocm_.sgpr_count(fields_[event.type], event, KEEL_NONE), KEEL_NONE);
        finish_row(
            kernels_, event,
            {agent, queue, stream, dispatch_id, kernel_id, grid_x, grid_y, grid_z, workgroup_x,
             workgroup_y, workgroup_z, lds_bytes, scratch_bytes, vgpr_count, agpr_count});
    }

    void write_copy(const keel_event& event) {
        using enum gpu::Fact;
        const gpu::Fields& fields = fields_[event.type];
        copies_ << event_id_ << rocm_.launch_id(event) << gpu::rocprof_direction(fields, event);
        for (const gpu::Fact side : {src_agent, dst_agent}) {
            const keel_value* value = fields.find(event, side);
            copies_.add_text_or_null(value != nullptr ? agent_name(event, value->u64) : nullptr);
        }
        finish_row(copies_, event, {queue, stream, bytes, src_agent, dst_agent, src, dst});
    }

    void write_readings(const keel_event& event) {
        for (uint32_t i = 0; i < event.schema->field_count; ++i) {
            const keel_field& field = *keel_schema_field(event.schema, i);
            if (field.role != KEEL_ROLE_VALUE) continue;
            for_each_item(event, i, [&](keel_value value) {
                readings_ << event_id_ << field.name;
                if (needs_real(field, value))
                    readings_.add_real(as_real(field, value));
                else
                    readings_.add_integer(value.i64);
                readings_.add_text_or_null(field.unit).insert();
            });
        }
    }

    const keel_trace& trace_;
    const RocmFacts& rocm_;
    Places places_;
    JsonArguments arguments_;
    std::vector<gpu::Fields> fields_;
    Table strings_, events_, kernels_, copies_, readings_;
    NameMap<uint64_t> string_ids_;
    size_t held_bytes_ = 0;
    uint64_t string_id_ = 0;
    uint64_t event_id_ = 0;
    Text json_;
};

/// SQLite would apply an earlier database's log or journal to the new one, and corrupt it.
void remove_journals(const std::string& database) {
    for (const char* suffix : {"-wal", "-shm", "-journal"}) {
        const std::string journal = database + suffix;
        if (unlink(journal.c_str()) != 0 && errno != ENOENT && errno != ENAMETOOLONG)
            fail_to_write(database, "cannot remove " + journal + ": " + std::strerror(errno));
    }
}

void write_database(Host /*host*/, const keel_trace& trace, const std::string& path) {
    StagedFile file(path, StagedFile::Access::random_access);
    if (file.destination().is_device())
        fail_to_write(path, "a database must be a regular file, or go into a pipe");
    {
        const Database database(file.descriptor(), path);
        database.execute(tables_sql);
        write_processes(database, trace);
        write_kinds(database, trace);
        RocmFacts rocm(trace);
        if (rocm.needs_first_pass())
            for_each_event(trace, KEEL_ORDER_ANY_BEFORE_TIME,
                           [&](const keel_event& event) { rocm.note(event); });
        EventWriter writer(database, trace, rocm);
        for_each_event(trace, KEEL_ORDER_TIME,
                       [&](const keel_event& event) { writer.write(event); });
        writer.flush();
        database.execute(views_sql);
    }
    if (file.destination().is_stream()) return file.commit();
    const DelayedSignals delayed;
    remove_journals(file.destination().path());
    file.commit();
}

}  // namespace
}  // namespace keel::sqlite

KEEL_BUILTIN_EXPORTER("sqlite", keel::sqlite::write_database, "trace.db", false,
                      "A SQLite database, with the views of rocprofv3's")
