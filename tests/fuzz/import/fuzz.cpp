// Whatever a profile holds, the importer refuses it or keeps the rules of keel_import.
#include <keel/ext/importer.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fuzz.hpp>
#include <map>
#include <testing/analysers.hpp>

namespace {

struct Thread {
    uint64_t now_ns = 0;
    int depth = 0;
};
std::map<uint32_t, Thread> threads;

void move(uint32_t tid, uint64_t ns, int levels) {
    Thread& thread = threads[tid];
    fuzz::require(ns >= thread.now_ns, "a thread's spans come in the order of time");
    thread = {ns, thread.depth + levels};
    fuzz::require(thread.depth >= 0, "each end has a begin");
}

const auto& importer =
    *static_cast<const keel_importer*>(testing::plugin_in(IMPORTER).provides[0].table);
constexpr keel_import checker{.size = sizeof(keel_import),
                              .begin_process = [](auto...) {},
                              .declare = [](auto...) { return 1U; },
                              .intern = [](auto...) { return keel_string{1}; },
                              .stack = [](auto...) { return 1U; },
                              .name_thread = [](auto...) {},
                              .begin =
                                  [](auto, auto, uint32_t tid, uint64_t ns, auto...) {
                                      move(tid, ns, 1);
                                      return keel_id{1};
                                  },
                              .end = [](auto, uint32_t tid, uint64_t ns) { move(tid, ns, -1); },
                              .emit = [](auto...) {},
                              .note = [](auto...) {},
                              .lost = [](auto...) {},
                              .library_code = [](auto...) {}};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const int file = memfd_create("profile", 0);
    fuzz::require(write(file, data, size) >= 0, "the input is written");
    threads.clear();
    importer.read(nullptr, ("/proc/self/fd/" + std::to_string(file)).c_str(), &checker);
    close(file);
    for (const auto& [tid, thread] : threads) fuzz::require(thread.depth == 0, "all spans end");
    return 0;
}
