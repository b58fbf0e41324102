// Perfetto's native format, as one sequence of track events.
//
// A slice's end is written straight after its begin, ahead of its time. The reader sorts packets
// and keeps the file's order among equal times, and events arrive with each span before what it
// encloses and what follows it. So ties come out right, and nothing has to be held back.
#include <cmath>
#include <optional>
#include <support/export/arrows.hpp>
#include <support/export/exporter.hpp>
#include <support/export/output.hpp>
#include <support/export/timeline.hpp>

#include "dictionary.hpp"

namespace keel::perfetto {
namespace {

using namespace support;

/// A sink for render_value that adds a DebugAnnotation to an event, unless there is no value.
struct Annotation {
    Message& event;
    uint64_t key;
    Dictionary& dictionary;
    const keel_location*& first_location;
    bool in_list = false;
    std::optional<Message> message{};

    template <class Fill>
    void add(Fill fill) {
        if (!message)
            message.emplace(event, track_event::debug_annotations)
                .add_varint(debug_annotation::name_iid, key);
        if (!in_list) return fill(*message);
        Message item(*message, debug_annotation::array_values);
        fill(item);
    }
    [[gnu::always_inline]] void add_varint(uint32_t field, uint64_t value) {
        if (in_list) return add([=](Message& to) { to.add_varint(field, value); });
        event.add_pair(track_event::debug_annotations, debug_annotation::name_iid, key, field,
                       value);
    }

    void null() {}
    void boolean(bool value) { add_varint(debug_annotation::bool_value, value); }
    void integer(uint64_t value) {
        // The trace processor would show these as negative.
        if (value > INT64_MAX) return text(std::to_string(value).c_str());
        add_varint(debug_annotation::uint_value, value);
    }
    void integer(int64_t value) {
        add_varint(debug_annotation::int_value, static_cast<uint64_t>(value));
    }
    void real(double value) {
        add([=](Message& to) { to.add_double(debug_annotation::double_value, value); });
    }
    void address(uint64_t value) { add_varint(debug_annotation::pointer_value, value); }
    void text(const char* value) {
        add([=](Message& to) { to.add_text(debug_annotation::string_value, value); });
    }
    void symbol(const char* value) {
        add_varint(debug_annotation::string_value_iid, dictionary.value(value));
    }
    void code(uint64_t /*address*/, const keel_location& location) {
        if (first_location == nullptr && *location.file != '\0') first_location = &location;
        symbol(location.text);
    }
    void begin_list() { in_list = true; }
    void item() {}
    void end_list() {}
};

class Writer {
public:
    Writer(const keel_trace& trace, Arrows& arrows, Text& out)
        : trace_(trace), arrows_(arrows), file_(out), timeline_(trace), dictionary_(0) {
        start_dictionary();
    }

    void write(const keel_event& event) {
        if (is_slice(*event.schema)) return write_slice(event);
        if (event.schema->shape != KEEL_SHAPE_COUNTER) return;
        timeline_.for_each_reading(event, [&](const Row& row, auto& field, keel_value value) {
            write_reading(event, row, field, value);
        });
    }

private:
    static uint64_t uuid_of(uint32_t row_index) { return uint64_t{row_index} + 1; }

    template <class Fill>
    void write_packet(trace_packet::SequenceFlags flags, Fill fill) {
        Message packet(file_, trace::packet);
        packet.add_varint(trace_packet::sequence_id, 1);
        if (flags != trace_packet::no_state) packet.add_varint(trace_packet::sequence_flags, flags);
        fill(packet);
        dictionary_.publish(packet);
    }

    template <class Fill>
    void write_event(track_event::Type type, const Row& row, uint64_t time_ns, Fill fill) {
        const bool named = type == track_event::slice_begin || type == track_event::instant;
        write_packet(named ? trace_packet::needs_state : trace_packet::no_state,
                     [&](Message& packet) {
                         packet.add_varint(trace_packet::timestamp, time_ns);
                         Message message(packet, trace_packet::track_event);
                         message.add_varint(track_event::type, type);
                         message.add_varint(track_event::track_uuid, uuid_of(row.index));
                         fill(message);
                     });
    }

    void start_dictionary() {
        dictionary_ = Dictionary(trace_.schema_count);
        write_packet(trace_packet::state_cleared, [this](Message& /*packet*/) {
            id_key_ = dictionary_.key("correlation_id");
            cause_key_ = dictionary_.key("caused_by");
            external_key_ = dictionary_.key("external_id");
        });
    }

    void write_slice(const keel_event& event) {
        if (dictionary_.full()) start_dictionary();
        const Row& row = timeline_.place(event);
        describe_new_rows();
        const bool span = is_span(*event.schema);
        write_event(span ? track_event::slice_begin : track_event::instant, row, event.begin_ns,
                    [&](Message& message) { add_details(message, event); });
        if (span && !is_open(event))
            write_event(track_event::slice_end, row, event.end_ns, [](Message& /*message*/) {});
    }

    void add_details(Message& message, const keel_event& event) {
        const Dictionary::SchemaWords& words = dictionary_.words(event);
        message.add_varint(track_event::category_iids, words.category);
        message.add_varint(track_event::name_iid, dictionary_.name(event.name));
        const keel_location* location = nullptr;
        for (uint32_t i = 0; const auto [key, is_plain] : words.fields) {
            if (is_plain && event.values[i].i64 >= 0)
                add_number(message, key, event.values[i].u64);
            else
                add_field(message, event, i, key, location);
            ++i;
        }
        if (location != nullptr)
            message.add_varint(track_event::source_location_iid, dictionary_.location(*location));
        add_number(message, id_key_, event.id);
        if ((event.flags & KEEL_EVENT_CAUSED) != 0) add_number(message, cause_key_, event.parent);
        if (event.external_id != 0) add_number(message, external_key_, event.external_id);
        arrows_.arriving(event, [&](uint64_t id) {
            message.add_fixed64(track_event::terminating_flow_ids, id);
        });
        arrows_.leaving(event,
                        [&](uint64_t id) { message.add_fixed64(track_event::flow_ids, id); });
    }

    void add_field(Message& message, const keel_event& event, uint32_t index, uint64_t key,
                   const keel_location*& location) {
        Annotation annotation{message, key, dictionary_, location};
        if (keel_schema_field(event.schema, index)->role != KEEL_ROLE_FLAGS)
            return render_value(trace_, event, index, annotation);
        flag_names_.clear();  // one line reads better than an array
        render_value(trace_, event, index, PlainValue{flag_names_});
        if (flag_names_.size() != 0) annotation.symbol(flag_names_.c_str());
    }

    [[gnu::always_inline]] static void add_number(Message& message, uint64_t key, uint64_t number) {
        message.add_pair(track_event::debug_annotations, debug_annotation::name_iid, key,
                         debug_annotation::uint_value, number);
    }

    void write_reading(const keel_event& event, const Row& row, const keel_field& field,
                       keel_value value) {
        const double real = as_real(field, value);
        if (!std::isfinite(real)) return;  // would spoil the graph's scale
        describe_new_rows();
        write_event(track_event::counter, row, event.begin_ns, [&](Message& message) {
            if (needs_real(field, value))
                message.add_double(track_event::double_counter_value, real);
            else
                message.add_varint(track_event::counter_value, value.u64);
        });
    }

    void describe_new_rows() {
        timeline_.for_each_new_row([this](const Row& row) {
            write_packet(trace_packet::no_state, [&](Message& packet) {
                Message track(packet, trace_packet::track_descriptor);
                track.add_varint(track_descriptor::uuid, uuid_of(row.index));
                if (row.kind == Row::Kind::process) return describe_process(track, row);
                track.add_varint(track_descriptor::parent_uuid, uuid_of(row.parent));
                if (row.kind == Row::Kind::thread) return describe_thread(track, row);
                // Viewers show sibling lanes of one name as one track.
                track.add_text(track_descriptor::name, row.title);
                if (row.kind == Row::Kind::counter) describe_counter(track, row);
            });
        });
    }

    void describe_process(Message& track, const Row& row) {
        Message message(track, track_descriptor::process);
        message.add_varint(process_descriptor::pid, row.pid);
        message.add_text(process_descriptor::process_name, row.title);
        const keel_process& process = *trace_.process(&trace_, row.process);
        for (uint32_t i = 0; i < process.argument_count; ++i)
            message.add_text(process_descriptor::cmdline, process.arguments[i]);
    }

    static void describe_thread(Message& track, const Row& row) {
        Message message(track, track_descriptor::thread);
        message.add_varint(thread_descriptor::pid, row.pid);
        message.add_varint(thread_descriptor::tid, row.tid);
        message.add_text(thread_descriptor::thread_name, row.title);
    }

    void describe_counter(Message& track, const Row& row) {
        using namespace counter_descriptor;
        const std::string_view name = row.unit != nullptr ? row.unit : "";
        const Unit known = name == "ns" ? time_ns : name == "bytes" ? size_bytes : unspecified;
        Message message(track, track_descriptor::counter);
        message.add_varint(unit, known);
        if (known == unspecified && !name.empty()) message.add_text(unit_name, name);
    }

    const keel_trace& trace_;
    Arrows& arrows_;
    Message file_;
    Timeline timeline_;
    Dictionary dictionary_;
    uint64_t id_key_ = 0;
    uint64_t cause_key_ = 0;
    uint64_t external_key_ = 0;
    Text flag_names_;
};

void write_trace(Host host, const keel_trace& trace, const std::string& path) {
    Output out(path);
    Arrows arrows(trace);
    for_each_event(trace, KEEL_ORDER_ANY_BEFORE_TIME,
                   [&](const keel_event& event) { arrows.count(event); });
    arrows.warn_of_omissions(host);
    Writer writer(trace, arrows, out);
    for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) {
        writer.write(event);
        out.drain();
    });
    out.commit();
}

}  // namespace
}  // namespace keel::perfetto

KEEL_BUILTIN_EXPORTER("perfetto", keel::perfetto::write_trace, "trace.pftrace", false,
                      "A timeline for Perfetto, in its native format")
