// The time from spawning /bin/true to its end.  start-bench [NAME=VALUE...] gives its environment.
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

int main(int /*argc*/, char** argv) {
    char program[] = "/bin/true";
    char* const arguments[] = {program, nullptr};
    std::vector<double> times_ms(51);
    for (double& time_ms : times_ms) {
        const auto start = std::chrono::steady_clock::now();
        pid_t child = 0;
        if (posix_spawn(&child, program, nullptr, nullptr, arguments, argv + 1) != 0) return 1;
        waitpid(child, nullptr, 0);
        time_ms =
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                .count();
    }
    std::sort(times_ms.begin(), times_ms.end());
    printf("result start_ms=%.4f\n", times_ms[times_ms.size() / 2]);
}
