// Whatever its files hold, an importer refuses them or keeps the rules of keel_import. A form feed
// in the input begins another file.
#include <keel/ext/importer.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <fuzz.hpp>
#include <map>
#include <testing/analysers.hpp>

namespace {

struct Thread {
    uint64_t now_ns = 0;
    int depth = 0;
};
std::map<uint32_t, Thread> threads;
std::vector<uint32_t> shapes;
keel_imported_process process;

void end_process() {
    for (const auto& [tid, thread] : threads) fuzz::require(thread.depth == 0, "all spans end");
    threads.clear();
    shapes.clear();
}

void check_time(uint64_t ns) {
    fuzz::require(process.begin_ns <= ns && ns <= process.end_ns, "an event is in its process");
}

void move(uint32_t tid, uint64_t ns, int levels) {
    Thread& thread = threads[tid];
    check_time(ns);
    fuzz::require(ns >= thread.now_ns, "a thread's spans come in the order of time");
    thread = {ns, thread.depth + levels};
    fuzz::require(thread.depth >= 0, "each end has a begin");
}

constexpr keel_import checker{
    .size = sizeof(keel_import),
    .begin_process =
        [](auto, const keel_imported_process* begun) {
            end_process();
            process = *begun;
        },
    .declare =
        [](auto, const keel_schema* schema) {
            shapes.push_back(schema->shape);
            return static_cast<uint32_t>(shapes.size() - 1);
        },
    .intern = [](auto...) { return keel_string{1}; },
    .stack = [](auto...) { return 1U; },
    .name_thread = [](auto...) {},
    .begin =
        [](auto, uint32_t schema, uint32_t tid, uint64_t ns, auto...) {
            fuzz::require(shapes.at(schema) == KEEL_SHAPE_SPAN, "only a span begins");
            move(tid, ns, 1);
            return keel_id{1};
        },
    .end = [](auto, uint32_t tid, uint64_t ns) { move(tid, ns, -1); },
    .emit =
        [](auto, uint32_t schema, const keel_occurrence* when, auto) {
            fuzz::require(shapes.at(schema) != KEEL_SHAPE_SPAN, "no span is emitted");
            check_time(when->begin_ns);
            fuzz::require(shapes[schema] != KEEL_SHAPE_ASYNC || when->begin_ns <= when->end_ns,
                          "nothing ends before it begins");
            return keel_id{1};
        },
    .note = [](auto...) {},
    .lost = [](auto...) {},
    .library_code = [](auto...) {},
    .scratch_directory = "/tmp"};

/// Where the files are written. Their names tell an importer that they belong together.
struct Folder {
    Folder() { fuzz::require(mkdtemp(path.data()) != nullptr, "a folder is made"); }
    ~Folder() { std::filesystem::remove_all(path); }

    std::string path = std::filesystem::temp_directory_path() / "keel-fuzz-XXXXXX";
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    constexpr size_t most_files = 6;
    static const Folder folder;
    static const keel_plugin* const plugins[] = {&testing::plugin_in(TORCH),
                                                 &testing::plugin_in(ROCPROF)};
    std::vector<std::string> files;
    for (std::string_view rest(reinterpret_cast<const char*>(data), size);
         !rest.empty() && files.size() < most_files;) {
        const std::string_view text = rest.substr(0, rest.find('\f'));
        files.push_back(folder.path + "/7_kernel_" + std::to_string(files.size()));
        unlink(files.back().c_str());  // to truncate it would make some file systems flush it
        std::ofstream(files.back()) << text;
        rest.remove_prefix(std::min(text.size() + 1, rest.size()));
    }
    for (const keel_plugin* plugin : plugins) {
        const auto& importer = *static_cast<const keel_importer*>(plugin->provides[0].table);
        std::vector<const char*> paths;
        for (const std::string& file : files)
            if (importer.recognises(file.c_str()) != 0) paths.push_back(file.c_str());
        if (paths.empty()) continue;
        const char* failure =
            importer.read(nullptr, paths.data(), static_cast<uint32_t>(paths.size()), &checker);
        free(const_cast<char*>(failure));  // keel::failure_of makes it with strdup
        end_process();
    }
    return 0;
}
