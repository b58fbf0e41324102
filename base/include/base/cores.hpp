#pragma once

#include <sched.h>

#include <algorithm>
#include <thread>

namespace keel::base {

/// How many cores this thread may run on. A job's launcher often allows just a few of them.
inline size_t usable_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)  // as with more than 1024 cores
        return std::max(std::thread::hardware_concurrency(), 1U);
    return static_cast<size_t>(CPU_COUNT(&allowed));
}

}  // namespace keel::base
