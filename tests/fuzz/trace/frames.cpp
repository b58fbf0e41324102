// An input is a trace's files, one after another. It is split into frames wherever their magic
// number is, and each gets a sound size and checksum, so that mutations reach what lies behind.
#include <dlfcn.h>
#include <unistd.h>

#include <analysis/diff.hpp>
#include <analysis/html.hpp>
#include <cstring>
#include <format/checksum.hpp>
#include <fstream>
#include <fuzz.hpp>

namespace {

using namespace keel;
namespace fs = std::filesystem;
using format::FrameType;
using fuzz::require;

/// Not in the format: this piece goes to a pool.
constexpr FrameType pool_chunk{3};

struct Folder {
    fs::path path = fs::temp_directory_path() / ("keel-fuzz-" + std::to_string(getpid()));
    ~Folder() { fs::remove_all(path); }
} const folder;

// Loaded before libFuzzer starts, so that it sees their coverage.
const std::vector<const keel_exporter*> exporters = [] {
    std::vector<const keel_exporter*> tables;
    for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(EXPORTERS), {})) {
        void* library = dlopen(path.c_str(), RTLD_NOW);
        require(library != nullptr, "an exporter loads");
        const auto entry =
            reinterpret_cast<const keel_plugin* (*)()>(dlsym(library, "keel_plugin_entry"));
        tables.push_back(static_cast<const keel_exporter*>(entry()->provides[0].table));
    }
    return tables;
}();

void add_chunk(std::string& pool, const format::Frame& frame, std::string_view records) {
    const format::PoolHeader header{format::pool_magic, format::version, format::min_chunk_bytes};
    const format::ChunkHeader chunk{frame.serial, static_cast<uint32_t>(records.size()), frame.tid};
    if (pool.empty())
        pool.append(reinterpret_cast<const char*>(&header), sizeof header)
            .resize(format::pool_header_bytes);
    const size_t end = pool.size() + header.chunk_bytes;
    pool.append(reinterpret_cast<const char*>(&chunk), sizeof chunk).append(records).resize(end);
}

void write_trace(std::string_view input) {
    std::map<std::string, std::string> files{{format::run_file, "fuzzed\n"}};
    for (int process = 0; input.size() >= sizeof(format::Frame);) {
        format::Frame frame;
        std::memcpy(&frame, input.data(), sizeof frame);
        const std::string_view whole = input.substr(0, input.find("KEEL", sizeof frame));
        const std::string_view payload = whole.substr(sizeof frame);
        input.remove_prefix(whole.size());
        process = (process + (frame.type == FrameType::process)) % 4;
        const std::string stem = "fuzzed-" + std::to_string(process);
        if (frame.type == pool_chunk) {
            add_chunk(files[stem + format::pool_suffix], frame, payload);
            continue;
        }
        frame.format_version = format::version;
        files[stem + (frame.type == FrameType::symbol   ? format::symbols_suffix
                      : frame.type < FrameType::process ? format::log_suffix
                                                        : format::meta_suffix)] +=
            frame.checksum == UINT32_MAX ? std::string(whole) : format::framed(frame, payload);
    }
    fs::remove_all(folder.path);
    fs::create_directory(folder.path);
    for (const auto& [name, bytes] : files) std::ofstream(folder.path / name) << bytes;
}

uint64_t count_in_order(trace::Reader& reader) {
    uint64_t events = 0;
    uint64_t now_ns = 0;
    reader.for_each(KEEL_ORDER_TIME, [&](const keel_event& event) {
        require(event.begin_ns >= now_ns, "events come in the order of time");
        require(event.end_ns >= event.begin_ns, "no event ends before it begins");
        now_ns = event.begin_ns;
        return ++events > 0;
    });
    return events;
}

void show(trace::Reader& reader, const analysis::Report& report, size_t choice) {
    if (choice == 0) {
        require(to_json(report).ends_with("}\n"), "the JSON is whole");
        require(to_text(report, 60, 20).find('\x1b') == std::string::npos, "names stay text");
        to_text(compare(report, report), 60);
    } else if (choice == 1) {
        to_html(report, analysis::draw_picture(reader, report.duration_ns));
    } else {
        static const keel_host host{.log = [](const keel_host*, keel_log_level, const char*) {}};
        const char* failure =
            exporters[choice - 2]->write(&host, &reader.view(), (folder.path / "export").c_str());
        require(failure == nullptr, failure);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    write_trace({reinterpret_cast<const char*>(data), size});
    trace::Reader reader(folder.path);
    const analysis::Report report = analysis::make_report(reader);
    // One further step for each input, which keeps the runs short.
    const size_t choice = XXH3_64bits(data, size) % (exporters.size() + 4);
    if (choice == 0) {
        require(trace::close_trace(folder.path).empty(), "a trace can be closed");
        trace::Reader closed(folder.path);
        require(count_in_order(closed) == report.events, "closing and sorting keep every event");
    } else if (choice == 1) {
        trace::Reader part(
            folder.path,
            {.from_ns = report.duration_ns / 3, .to_ns = report.duration_ns / 2, .clip = true});
        require(analysis::make_report(part).events <= report.events, "a part has no more events");
    } else {
        show(reader, report, choice - 2);
    }
    return 0;
}
