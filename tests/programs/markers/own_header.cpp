// Uses keel/markers.h, and links nothing for it.
#include <dlfcn.h>
#include <keel/markers.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <thread>

namespace {

const struct Early {
    Early() { keel_mark("before main"); }
} early;

}  // namespace

int main() {
    keel_name_thread("solver");
    const uint64_t whole = keel_range_start("whole");
    for (int step = 0; step < 3; ++step) {
        const keel::ScopedRange outer("step");
        try {
            const keel::ScopedRange inner(std::string("solve"));
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
            throw step;
        } catch (int) {
            keel_counter_set("residual", 1.0 / (1 << step));
        }
    }
    keel_pause();
    keel_mark("hidden");
    keel_resume();
    std::thread(keel_range_stop, whole).join();
    std::puts(dlerror() == nullptr ? "done" : "dlerror has a message");
}
