// Chrome's trace event JSON, with the categories and arguments that PyTorch's profiler uses, since
// the tools built around that one look for them.
#include <base/output.hpp>
#include <exporting/arrows.hpp>
#include <exporting/exporter.hpp>
#include <exporting/json.hpp>
#include <exporting/rocm_facts.hpp>
#include <exporting/timeline.hpp>

namespace {

using namespace keel;
using namespace keel::base;
using namespace keel::exporting;

/// PyTorch calls HIP's calls "cuda_runtime" too.
std::string_view category_of(const keel_schema& schema) {
    const std::string_view prefix = prefix_of(schema);
    switch (activity_of(schema)) {
        case Activity::kernel:
            return "kernel";
        case Activity::copy:
            return "gpu_memcpy";
        case Activity::marker:
            return "user_annotation";
        case Activity::call:
            if (prefix == "hip" || prefix == "cuda") return "cuda_runtime";
            return prefix == "hsa" ? "cuda_driver" : schema.kind;
        default:
            return schema.kind;
    }
}

/// Those tools take any event with a "stream" for work on a GPU, so no field may have our keys.
std::string key_of(const keel_schema& /*schema*/, const char* name) {
    for (const std::string_view ours : {"kind", "correlation", "device", "stream", "external_id"})
        if (name == ours) return std::string("arg_") + name;
    return name;
}

/// Those tools know a copy by its name alone.
const char* name_of(const keel_event& event, const gpu::Fields& fields) {
    if (fields.activity() != Activity::copy) return event.name;
    const std::string_view direction = gpu::direction_of(fields, event);
    if (direction == "host_to_device") return "Memcpy HtoD";
    if (direction == "device_to_host") return "Memcpy DtoH";
    if (direction == "device_to_device") return "Memcpy DtoD";
    return direction == "host_to_host" ? "Memcpy HtoH" : "Memcpy";
}

/// The values of a record's "ph".
enum class Phase : char {
    complete = 'X',
    begin = 'B',
    instant = 'i',
    counter = 'C',
    metadata = 'M',
    arrow_start = 's',
    arrow_end = 'f'
};

/// What the first pass learns.
struct FirstPass {
    RocmFacts rocm;
    uint64_t first_ns = UINT64_MAX;
    int32_t lowest_rank = INT32_MAX;
    int32_t highest_rank = -1;
};

class ChromeWriter {
public:
    ChromeWriter(const keel_trace& trace, Arrows& arrows, const FirstPass& first_pass, Text& out)
        : arrows_(arrows),
          rocm_(first_pass.rocm),
          out_(out),
          timeline_(trace),
          arguments_(trace, key_of),
          fields_(gpu::fields_of(trace)),
          base_ns_(first_pass.first_ns != UINT64_MAX ? first_pass.first_ns : 0) {
        for (uint32_t type = 0; type < trace.schema_count; ++type) {
            const keel_schema& schema = *trace.schema(&trace, type);
            details_.push_back(",\"cat\":" + json_string(category_of(schema)) +
                               ",\"args\":{\"kind\":" + json_string(schema.kind));
        }
        // Readers hold times as doubles, which lose nanoseconds after a few weeks of uptime.
        out_ << "{\"schemaVersion\":1,\"displayTimeUnit\":\"ns\",\"baseTimeNanoseconds\":"
             << base_ns_;
        // Holistic Trace Analysis finds the rank with a pattern that needs this space.
        if (first_pass.lowest_rank == first_pass.highest_rank)
            out_ << ",\n\"distributedInfo\": {\"rank\": " << first_pass.lowest_rank << '}';
        out_ << ",\n\"traceEvents\":[";
    }

    void write(const keel_event& event) {
        if (is_slice(*event.schema)) return write_slice(event);
        if (event.schema->shape != KEEL_SHAPE_COUNTER) return;
        timeline_.for_each_reading(event, [&](const Row& row, auto& field, keel_value value) {
            if (!std::isfinite(as_real(field, value))) return;
            describe_new_rows();
            open_record(Phase::counter, row.title, row, event.begin_ns);
            out_ << ",\"args\":{\"value\":" << as_real(field, value) << "}}";
        });
    }

    void finish() { out_ << "\n]}\n"; }

private:
    void write_microseconds(uint64_t ns) {
        const auto digit = [](uint64_t number) { return static_cast<char>('0' + number % 10); };
        out_ << ns / 1000 << '.' << digit(ns / 100) << digit(ns / 10) << digit(ns);
    }

    /// Perfetto multiplies by 1000 and truncates, which makes 2.014 into 2013 ns; a span would end
    /// before its last child. The next larger double reads back right.
    void write_duration(uint64_t ns) {
        const auto exact = static_cast<double>(ns);
        out_ << ",\"dur\":";
        if (exact / 1000 * 1000 < exact)
            out_ << std::nextafter(exact / 1000, exact);
        else
            write_microseconds(ns);
    }

    void open_record(Phase phase, std::string_view name, const Row& row, uint64_t time_ns) {
        out_ << (first_ ? "\n{\"ph\":\"" : ",\n{\"ph\":\"") << static_cast<char>(phase)
             << "\",\"name\":";
        first_ = false;
        append_json_string(out_, name);
        out_ << ",\"pid\":" << row.pid << ",\"tid\":" << row.tid << ",\"ts\":";
        write_microseconds(time_ns - base_ns_);
    }

    void write_slice(const keel_event& event) {
        const Row& row = timeline_.place(event);
        describe_new_rows();
        const Phase phase = !has_length(event) ? Phase::instant
                            : is_open(event)   ? Phase::begin
                                               : Phase::complete;
        open_record(phase, name_of(event, fields_[event.type]), row, event.begin_ns);
        if (phase == Phase::instant) out_ << ",\"s\":\"t\"";
        if (phase == Phase::complete) write_duration(event.end_ns - event.begin_ns);
        write_arguments(event);
        const auto arrow = [&](Phase end, uint64_t id) {
            open_record(end, "ac2g", row, event.begin_ns);
            out_ << ",\"cat\":\"ac2g\",\"id\":" << id
                 << (end == Phase::arrow_end ? ",\"bp\":\"e\"}" : "}");
        };
        arrows_.arriving(event, [&](uint64_t id) { arrow(Phase::arrow_end, id); });
        arrows_.leaving(event, [&](uint64_t id) { arrow(Phase::arrow_start, id); });
    }

    void write_arguments(const keel_event& event) {
        const gpu::Fields& fields = fields_[event.type];
        const bool gpu_work = runs_on_gpu(fields.activity());
        out_ << details_[event.type] << ",\"correlation\":"
             << arrow_id(event.process, gpu_work ? rocm_.launch_id(event) : event.id, 0);
        if (gpu_work) {
            using enum gpu::Fact;
            out_ << ",\"device\":" << fields.number(event, device, fields.number(event, agent, 0))
                 << ",\"stream\":" << fields.number(event, stream, fields.number(event, queue, 0));
        }
        if (event.external_id != 0) out_ << ",\"external_id\":" << event.external_id;
        if (event.schema->field_count != 0) arguments_.append(out_ << ',', event);
        out_ << "}}";
    }

    void describe_new_rows() {
        timeline_.for_each_new_row([this](const Row& row) {
            if (row.kind == Row::Kind::counter) return;
            open_record(Phase::metadata,
                        row.kind == Row::Kind::process ? "process_name" : "thread_name", row,
                        base_ns_);
            out_ << ",\"args\":{\"name\":" << json_string(row.title) << "}}";
        });
    }

    Arrows& arrows_;
    const RocmFacts& rocm_;
    Text& out_;
    Timeline timeline_;
    JsonArguments arguments_;
    std::vector<gpu::Fields> fields_;
    std::vector<std::string> details_;  // the text that every event of a schema repeats
    uint64_t base_ns_;
    bool first_ = true;
};

void write_chrome(keel::Host host, const keel_trace& trace, const std::string& path) {
    Output out(path);
    Arrows arrows(trace);
    FirstPass first_pass{RocmFacts(trace)};
    keel::for_each_event(trace, KEEL_ORDER_ANY_BEFORE_TIME, [&](const keel_event& event) {
        if (event.schema->shape == KEEL_SHAPE_DESCRIPTION) return;
        arrows.count(event);
        first_pass.rocm.note(event);
        first_pass.first_ns = std::min(first_pass.first_ns, event.begin_ns);
        if (const int32_t rank = trace.process(&trace, event.process)->rank; rank >= 0) {
            first_pass.lowest_rank = std::min(first_pass.lowest_rank, rank);
            first_pass.highest_rank = std::max(first_pass.highest_rank, rank);
        }
    });
    arrows.warn_of_omissions(host);
    ChromeWriter writer(trace, arrows, first_pass, out);
    keel::for_each_event(trace, KEEL_ORDER_TIME, [&](const keel_event& event) {
        writer.write(event);
        out.drain();
    });
    writer.finish();
    out.commit();
}

}  // namespace

KEEL_BUILTIN_EXPORTER("chrome", write_chrome, "trace.json", true,
                      "Chrome's trace event JSON, as PyTorch's profiler writes it")
