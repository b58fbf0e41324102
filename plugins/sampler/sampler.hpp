// The loop that looks at every process of the program, about once a period.
#pragma once

#include <random>

#include "process.hpp"

namespace keel::sampler {

class Sampler {
public:
    Sampler(const keel_host& host, const Context& context);

    /// Returns when the program has ended.
    void run();

private:
    bool wait_until(uint64_t deadline_ns);
    void look(uint64_t now_ns);
    bool may_have_new_tasks();

    const keel_host& host_;
    Context context_;
    std::map<uint32_t, Process> processes_;
    ProcFile load_{"/proc/loadavg"};
    std::string last_pid_;
    uint32_t looks_since_new_pid_ = 0;
    uint64_t last_look_ns_;
    std::minstd_rand random_;  // NOLINT(cert-msc*): any sequence will do
};

}  // namespace keel::sampler
