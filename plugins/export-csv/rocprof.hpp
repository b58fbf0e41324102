// HOST/PID_NAME.csv: one process's events, in rocprofv3's files.
#pragma once

#include <cinttypes>
#include <exporting/rocm_facts.hpp>
#include <keel/cpp/trace.hpp>
#include <map>

#include "columns.hpp"
#include "launches.hpp"
#include "statistics.hpp"

namespace keel::csv {

using exporting::Activity;
using exporting::gpu::Fact;

inline std::string with_case(std::string_view text, int (*convert)(int)) {
    std::string result(text);
    for (char& c : result) c = static_cast<char>(convert(static_cast<uint8_t>(c)));
    return result;
}

/// An event, and where its schema keeps each fact. As in rocprofv3, an unknown number is 0.
struct Facts {
    const keel_event& event;
    const exporting::gpu::Fields& fields;

    uint64_t operator[](Fact fact) const { return fields.number(event, fact, 0); }
};

class RocprofFiles {
public:
    /// `launches` is null if the trace has no counters of kernels.
    RocprofFiles(const keel_trace& trace, uint32_t process, Folder& folder,
                 const exporting::RocmFacts& rocm, RecentLaunches* launches)
        : trace_(trace),
          process_(*trace.process(&trace, process)),
          folder_(folder),
          rocm_(rocm),
          launches_(launches) {
        // An exec keeps its pid.
        const std::string stem =
            folder.unique(process_.host + ('/' + std::to_string(process_.pid)));
        prefix_ = std::string(base::base_name(stem)) + '_';
    }

    /// Takes the agents' descriptions, ahead of all other events.
    void describe_agent(const keel_event& event) {
        const uint64_t node = event.values[0].u64;
        const keel_value* logical = argument(event, "logical_node_id");
        const auto [entry, added] = logical_ids_.emplace(node, logical ? logical->u64 : node);
        if (!added) return;
        Row row = row_of(sheet(agent_file));
        for (const std::string& column : words_of(agent_file.columns)) {
            const std::string name =
                column == "Agent_Type" ? "type" : with_case(column, std::tolower);
            const int index = keel_schema_find(event.schema, name.c_str());
            const keel_value* value = argument(event, name.c_str());
            if (name == "type" || name.ends_with("name"))
                row << plain_text(event, index);
            else if (name.ends_with("node_id"))
                row << (name == "node_id" ? node : entry->second);
            else
                row << (value != nullptr ? value->u64 : 0);
        }
        row.end();
    }

    void write(const Facts& facts) {
        switch (facts.fields.activity()) {
            case Activity::kernel:
                return write_kernel(facts);
            case Activity::copy:
                return write_copy(facts);
            case Activity::call:
            case Activity::marker:
                return write_call(facts.event);
            case Activity::kernel_counter:
                return write_counter(facts);
            case Activity::allocation:
                return write_allocation(facts);
            case Activity::scratch:
                return write_scratch(facts);
            case Activity::other:
                return;
        }
    }

    void write_statistics() {
        for (const auto& [name, each] : sheets_)
            if (!each.statistics.empty()) each.statistics.write(folder_, add_file(each.stats_name));
        if (!domains_.empty()) domains_.write(folder_, add_file("domain_stats"));
    }

private:
    struct OutputFile {
        Folder::File* file = nullptr;
        std::string stats_name;
        std::string domain;
        Statistics statistics;
    };

    Folder::File& add_file(const std::string& name) {
        return folder_.add(process_.host, prefix_ + name);
    }

    OutputFile& sheet(const RocprofFile& format) {
        if (OutputFile* known = sheets_.find(format.name)) return *known;
        Folder::File& file = add_file(format.name);
        write_header(folder_, file, words_of(format.columns));
        return sheets_[format.name] = {&file, format.stats != nullptr ? format.stats : "",
                                       format.domain != nullptr ? format.domain : ""};
    }

    Row row_of(OutputFile& sheet) { return {folder_, *sheet.file}; }

    void count(OutputFile& sheet, const char* name, const keel_event& event) {
        if (keel::is_open(event) || !keel::is_span(*event.schema)) return;
        sheet.statistics.add(name, event.end_ns - event.begin_ns);
        domains_.add(sheet.domain.c_str(), event.end_ns - event.begin_ns);
    }

    [[nodiscard]] std::string plain_text(const keel_event& event, int field) const {
        base::Text text;
        if (field >= 0)
            render_value(trace_, event, static_cast<uint32_t>(field), exporting::PlainValue{text});
        return text.str();
    }

    [[nodiscard]] std::string agent_id(const Facts& facts, Fact which = Fact::agent) const {
        const keel_value* node = facts.fields.find(facts.event, which);
        if (node == nullptr) return "";
        const auto found = logical_ids_.find(node->u64);
        return "Agent " + std::to_string(found != logical_ids_.end() ? found->second : node->u64);
    }

    /// The columns from LDS_Block_Size to SGPR_Count.
    [[nodiscard]] KernelResources resources_of(const Facts& facts) const {
        return {rocm_.lds_block_bytes(facts.fields, facts.event), facts[Fact::scratch_bytes],
                facts[Fact::vgpr_count], facts[Fact::agpr_count],
                rocm_.sgpr_count(facts.fields, facts.event, 0)};
    }

    [[nodiscard]] Launch launch_of(const Facts& facts, std::string name) const {
        using enum Fact;
        const keel_event& event = facts.event;
        return {rocm_.launch_id(event),
                event.tid,
                event.begin_ns,
                keel::is_open(event) ? KEEL_NONE : event.end_ns,
                facts[dispatch_id],
                facts[queue],
                facts[grid_x] * facts[grid_y] * facts[grid_z],
                facts[kernel_id],
                facts[workgroup_x] * facts[workgroup_y] * facts[workgroup_z],
                resources_of(facts),
                std::move(name)};
    }

    void write_kernel(const Facts& facts) {
        using enum Fact;
        const keel_event& event = facts.event;
        OutputFile& kernels = sheet(kernel_file);
        Row row = row_of(kernels);
        row << kernels.domain << agent_id(facts) << facts[queue] << facts[stream] << event.tid
            << facts[dispatch_id] << facts[kernel_id] << event.name << rocm_.launch_id(event);
        row.add_times(event);
        for (const uint64_t amount : resources_of(facts)) row << amount;
        for (const Fact fact : {workgroup_x, workgroup_y, workgroup_z, grid_x, grid_y, grid_z})
            row << facts[fact];
        row.end();
        count(kernels, event.name, event);
        if (launches_ != nullptr) launches_->add(event, launch_of(facts, event.name));
    }

    void write_counter(const Facts& facts) {
        const keel_event& event = facts.event;
        const keel_value* value = facts.fields.find(event, Fact::reading);
        // Without its kernel's event, a reading has only its own fields to go by.
        const Launch* known = launches_->parent_of(event);
        Launch own;
        if (known == nullptr)
            own = launch_of(facts, plain_text(event, keel_schema_find(event.schema, "kernel")));
        const Launch& launch = known != nullptr ? *known : own;
        Row row = row_of(sheet(counter_file));
        row << launch.correlation << launch.dispatch_id << agent_id(facts) << launch.queue
            << process_.pid << launch.tid << launch.grid << launch.kernel_id << launch.kernel
            << launch.workgroup;
        for (const uint64_t amount : launch.resources) row << amount;
        const auto field = static_cast<uint32_t>(facts.fields.index(Fact::reading));
        row << event.name
            << (value != nullptr ? keel::as_real(*keel_schema_field(event.schema, field), *value)
                                 : std::nan(""));
        (row << launch.begin_ns).add_if(launch.end_ns != KEEL_NONE, launch.end_ns).end();
    }

    void write_copy(const Facts& facts) {
        OutputFile& copies = sheet(copy_file);
        const std::string direction = rocprof_direction(facts.fields, facts.event);
        Row row = row_of(copies);
        row << copies.domain << direction << facts[Fact::stream] << agent_id(facts, Fact::src_agent)
            << agent_id(facts, Fact::dst_agent) << rocm_.launch_id(facts.event);
        row.add_times(facts.event).end();
        count(copies, direction.c_str(), facts.event);
    }

    void write_allocation(const Facts& facts) {
        const keel_event& event = facts.event;
        OutputFile& allocations = sheet(allocation_file);
        const bool mapped =
            plain_text(event, keel_schema_find(event.schema, "kind")) == "virtual_memory";
        const bool freed = std::string_view(event.schema->kind).ends_with(".free");
        char address[19];
        std::snprintf(address, sizeof address, "0x%016" PRIx64, facts[Fact::address]);
        Row row = row_of(allocations);
        row << allocations.domain
            << allocations.domain + (mapped ? "_VMEM" : "") + (freed ? "_FREE" : "_ALLOCATE")
            << agent_id(facts) << facts[Fact::bytes] << address << rocm_.launch_id(event);
        row.add_times(event).end();
    }

    void write_scratch(const Facts& facts) {
        const keel_event& event = facts.event;
        const std::string_view step = event.name;
        const char* operation = step.ends_with("allocate") ? "SCRATCH_MEMORY_ALLOC"
                                : step.ends_with("free")   ? "SCRATCH_MEMORY_FREE"
                                                           : "SCRATCH_MEMORY_ASYNC_RECLAIM";
        OutputFile& changes = sheet(scratch_file);
        Row row = row_of(changes);
        row << changes.domain << operation << agent_id(facts) << facts[Fact::queue] << event.tid
            << facts[Fact::flags];
        (row.add_times(event) << facts[Fact::bytes]).end();
        count(changes, operation, event);
    }

    /// Empty for an API that rocprofv3 does not divide into parts.
    static std::string_view domain_of(std::string_view prefix, std::string_view function) {
        if (prefix == "marker") return "MARKER_CORE_API";
        if (prefix == "hip")
            return function.starts_with("__") ? "HIP_COMPILER_API" : "HIP_RUNTIME_API";
        if (prefix != "hsa") return "";
        if (function.starts_with("hsa_amd_")) return "HSA_AMD_EXT_API";
        if (function.starts_with("hsa_ext_program_")) return "HSA_FINALIZE_EXT_API";
        return function.starts_with("hsa_ext_") ? "HSA_IMAGE_EXT_API" : "HSA_CORE_API";
    }

    void write_call(const keel_event& event) {
        const std::string_view prefix = exporting::prefix_of(*event.schema);
        OutputFile*& calls = call_sheets_[prefix];
        if (calls == nullptr) {
            const std::string stem = std::string(prefix) + "_api";
            calls = &sheet({(stem + "_trace").c_str(), (stem + "_stats").c_str(),
                            with_case(stem, std::toupper).c_str(), call_columns});
        }
        const std::string_view domain = domain_of(prefix, event.name);
        Row row = row_of(*calls);
        row << (domain.empty() ? std::string_view(calls->domain) : domain) << event.name
            << process_.pid << event.tid << event.id;
        row.add_times(event).end();
        count(*calls, event.name, event);
    }

    const keel_trace& trace_;
    const keel_process& process_;
    Folder& folder_;
    const exporting::RocmFacts& rocm_;
    RecentLaunches* launches_;
    std::string prefix_;
    base::NameMap<OutputFile> sheets_;
    std::map<std::string_view, OutputFile*> call_sheets_;
    Statistics domains_;
    std::map<uint64_t, uint64_t> logical_ids_;  // rocprofv3 numbers agents without gaps
};

}  // namespace keel::csv
