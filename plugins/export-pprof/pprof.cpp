// pprof's format: one Profile message of its proto/profile.proto, compressed with gzip.
#include <zlib.h>

#include <base/output.hpp>
#include <exporting/exporter.hpp>
#include <exporting/stack_totals.hpp>
#include <protozero/pbf_writer.hpp>

namespace {

using namespace keel::exporting;
using protozero::pbf_writer;

// The field numbers of each message.
namespace profile {
constexpr uint32_t sample_type = 1, sample = 2, mapping = 3, location = 4, function = 5,
                   string_table = 6, default_sample_type = 14;
}
namespace value_type {
constexpr uint32_t type = 1, unit = 2;
}
namespace sample {
constexpr uint32_t location_id = 1, value = 2, label = 3;
}
namespace label {
constexpr uint32_t key = 1, str = 2;
}
namespace mapping {
constexpr uint32_t id = 1, filename = 5, has_functions = 7, has_filenames = 8, has_line_numbers = 9,
                   has_inline_frames = 10;
}
namespace location {
constexpr uint32_t id = 1, mapping_id = 2, line = 4;
}
namespace line {
constexpr uint32_t function_id = 1, number = 2;
}
namespace function {
constexpr uint32_t id = 1, name = 2, filename = 4;
}

class Profile {
public:
    explicit Profile(const std::vector<StackTotal>& totals) {
        text("");
        add_type("samples", "count");
        for (const char* type : {"cpu", "blocked", "gpu"}) add_type(type, "nanoseconds");
        const bool has_samples = std::ranges::any_of(totals, &StackTotal::samples);
        const bool has_gpu_time = std::ranges::any_of(totals, &StackTotal::gpu_ns);
        const uint64_t usual = text(has_samples ? "cpu" : has_gpu_time ? "gpu" : "blocked");
        message_.add_uint64(profile::default_sample_type, usual);
        if (!totals.empty()) add_mapping(totals[0].process->program);
        for (const StackTotal& total : totals) add_sample(total);
    }

    std::string bytes;

private:
    // Each of these may add to the Profile, so none is called while a part of that is open.

    uint64_t text(const std::string& value) {
        const auto [entry, is_new] = texts_.try_emplace(value, texts_.size());
        if (is_new) message_.add_string(profile::string_table, keel::base::valid_utf8(value));
        return entry->second;
    }

    void add_type(const char* name, const char* unit) {
        const std::array numbers{text(name), text(unit)};
        pbf_writer type(message_, profile::sample_type);
        type.add_uint64(value_type::type, numbers[0]);
        type.add_uint64(value_type::unit, numbers[1]);
    }

    /// It tells pprof that all is resolved, and that it need not look for the program.
    void add_mapping(const char* program) {
        const uint64_t name = text(program);
        pbf_writer entry(message_, profile::mapping);
        entry.add_uint64(mapping::id, 1);
        entry.add_uint64(mapping::filename, name);
        for (const uint32_t flag : {mapping::has_functions, mapping::has_filenames,
                                    mapping::has_line_numbers, mapping::has_inline_frames})
            entry.add_bool(flag, true);
    }

    uint64_t function_id(const std::string& name, const char* file) {
        const std::pair key{text(name), text(file)};
        const auto [entry, is_new] = functions_.try_emplace(key, functions_.size() + 1);
        if (is_new) {
            pbf_writer added(message_, profile::function);
            added.add_uint64(function::id, entry->second);
            added.add_uint64(function::name, key.first);
            added.add_uint64(function::filename, key.second);
        }
        return entry->second;
    }

    /// Functions and their lines. All but the last were inlined.
    using Lines = std::vector<std::pair<uint64_t, uint64_t>>;

    uint64_t location_id(const Lines& lines) {
        const auto [entry, is_new] = locations_.try_emplace(lines, locations_.size() + 1);
        if (is_new) {
            pbf_writer added(message_, profile::location);
            added.add_uint64(location::id, entry->second);
            added.add_uint64(location::mapping_id, 1);
            for (const auto& [function, number] : lines) {
                pbf_writer place(added, location::line);
                place.add_uint64(line::function_id, function);
                place.add_uint64(line::number, number);
            }
        }
        return entry->second;
    }

    void add_sample(const StackTotal& total) {
        std::vector<uint64_t> locations;
        Lines lines;
        for (const keel_location* frame : std::span(total.stack->frames, total.stack->count)) {
            lines.emplace_back(function_id(function_of(*frame), frame->file), frame->line);
            if (frame->is_inlined == 0) locations.push_back(location_id(std::exchange(lines, {})));
        }
        if (total.stack->is_whole == 0)
            locations.push_back(location_id({{function_id(unknown_callers, ""), 0}}));

        const keel_process& process = *total.process;
        std::vector<std::pair<uint64_t, uint64_t>> labels{
            {text("program"), text(std::string(keel::base::base_name(process.program)))},
            {text("pid"), text(std::to_string(process.pid))}};
        if (process.rank >= 0)
            labels.emplace_back(text("rank"), text(std::to_string(process.rank)));
        const std::array values{total.samples, total.running_ns, total.blocked_ns, total.gpu_ns};
        pbf_writer added(message_, profile::sample);
        added.add_packed_uint64(sample::location_id, locations.begin(), locations.end());
        added.add_packed_uint64(sample::value, values.begin(), values.end());
        for (const auto& [key, value] : labels) {
            pbf_writer tag(added, sample::label);
            tag.add_uint64(label::key, key);
            tag.add_uint64(label::str, value);
        }
    }

    pbf_writer message_{bytes};
    std::map<std::string, uint64_t> texts_;
    std::map<std::pair<uint64_t, uint64_t>, uint64_t> functions_;
    std::map<Lines, uint64_t> locations_;
};

std::string gzipped(std::string& bytes) {
    constexpr int with_gzip_header = 16;
    constexpr int usual_memory_level = 8;
    z_stream stream{};
    if (bytes.size() > INT32_MAX ||
        deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + with_gzip_header,
                     usual_memory_level, Z_DEFAULT_STRATEGY) != Z_OK)
        throw std::runtime_error("the profile is too large");
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    deflate(&stream, Z_FINISH);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

void write_pprof(keel::Host host, const keel_trace& trace, const std::string& path) {
    StackTotals totals(trace);
    totals.add_samples();
    totals.add_gpu_time();
    if (totals.all().empty())
        host.log(KEEL_LOG_WARNING, "the trace has no samples, and no GPU work");
    Profile whole(totals.all());
    keel::base::StagedFile file(path);
    file.write(gzipped(whole.bytes));
    file.commit();
}

}  // namespace

KEEL_BUILTIN_EXPORTER("pprof", write_pprof, "trace.pb.gz", true,
                      "A profile for pprof, of CPU time, blocked time and launched GPU time")
