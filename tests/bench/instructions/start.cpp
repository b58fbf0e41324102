// What it takes to spawn /bin/true and see it end: the medians of the time, the CPU time and the
// page faults.  start-bench [NAME=VALUE...] gives its environment.
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

namespace {

double median(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return values[values.size() / 2];
}

double microseconds(timeval time) {
    return static_cast<double>(time.tv_sec * 1'000'000 + time.tv_usec);
}

}  // namespace

int main(int /*argc*/, char** argv) {
    constexpr int starts = 51;
    char program[] = "/bin/true";
    char* const arguments[] = {program, nullptr};
    std::vector<double> times_ms;
    std::vector<double> cpu_us;
    std::vector<double> page_faults;
    for (int i = 0; i < starts; ++i) {
        const auto start = std::chrono::steady_clock::now();
        pid_t child = 0;
        if (posix_spawn(&child, program, nullptr, nullptr, arguments, argv + 1) != 0) return 1;
        rusage usage{};
        wait4(child, nullptr, 0, &usage);
        times_ms.push_back(
            std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                .count());
        cpu_us.push_back(microseconds(usage.ru_utime) + microseconds(usage.ru_stime));
        page_faults.push_back(static_cast<double>(usage.ru_minflt + usage.ru_majflt));
    }
    printf("result start_ms=%.4f cpu_us=%.0f page_faults=%.0f\n", median(times_ms), median(cpu_us),
           median(page_faults));
}
