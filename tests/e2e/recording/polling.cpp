// What keel pause costs a process once it has obeyed.
#include <sys/inotify.h>

#include "common.hpp"

using namespace testing;

TEST_CASE("the request of keel pause is not read again and again") {
    Live live(parts({"mark=m", "say=ready", "await=never"}), "[plugins.recording]\npoll = '2ms'");
    REQUIRE(live.process.wait_for_output("ready"));
    const int watch = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    // With the closes between them, the kernel does not merge the opens into one event.
    REQUIRE(inotify_add_watch(watch, live.trace().c_str(), IN_OPEN | IN_CLOSE) >= 0);
    CHECK(keel({"pause", live.trace(), "--wait", "1min"}).out == "paused 1 running process\n");
    usleep(400'000);

    int opens = 0;
    alignas(inotify_event) char events[4096];
    for (ssize_t bytes = 0; (bytes = read(watch, events, sizeof events)) > 0;) {
        for (const char* at = events; at < events + bytes;) {
            const auto* event = reinterpret_cast<const inotify_event*>(at);
            opens += (event->mask & IN_OPEN) != 0 && event->len != 0 &&
                     event->name == std::string("keel-control");
            at += sizeof *event + event->len;
        }
    }
    close(watch);
    // Twice for each version, and the rename that puts the file in place may give it a second.
    CHECK(opens >= 1);
    CHECK(opens <= 3);
    CHECK(keel({"resume", live.trace(), "--wait", "1min"}).out == "resumed 1 running process\n");
}
