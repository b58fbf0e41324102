#include "sampler.hpp"

#include <ctime>
#include <deque>
#include <stdexcept>

namespace keel::sampler {

Sampler::Sampler(const keel_host& host, const Context& context)
    : host_(host), context_(context), last_look_ns_(host.now_ns()) {
    processes_.try_emplace(context.watch.pid, context_, context.watch.pid, 0, last_look_ns_);
    if (ProcFile("/proc/thread-self/schedstat").line().empty())
        throw std::runtime_error("this system has no /proc/PID/schedstat");
    if (!ProcFile("/proc/thread-self/children").is_open())
        context_.note(
            "only the first process was sampled, because this kernel does not list a thread's "
            "children (CONFIG_PROC_CHILDREN)");
}

/// Returns false if the program ended first.
bool Sampler::wait_until(uint64_t deadline_ns) {
    constexpr uint64_t ns_per_second = 1'000'000'000;
    std::vector<pollfd> descriptors{{context_.watch.end_descriptor, POLLIN, 0}};
    for (const auto& [pid, process] : processes_) process.add_urgent_descriptors(descriptors);
    for (uint64_t now_ns = host_.now_ns();; now_ns = host_.now_ns()) {
        const uint64_t left_ns = deadline_ns - std::min(now_ns, deadline_ns);
        const timespec left{static_cast<time_t>(left_ns / ns_per_second),
                            static_cast<long>(left_ns % ns_per_second)};
        const int ready = ppoll(descriptors.data(), descriptors.size(), &left, nullptr);
        if (ready > 0)
            for (auto& [pid, process] : processes_) process.take_waiting_samples();
        if (descriptors[0].revents != 0) return false;
        if (ready <= 0 || left_ns == 0) return true;
        for (pollfd& descriptor : descriptors)
            if ((descriptor.revents & ~POLLIN) != 0) descriptor.fd = -1;  // its thread has ended
    }
}

/// The kernel's last process ID changes with each new thread or process. That comes a moment before
/// the newcomer can be found, and some containers show a false one.
bool Sampler::may_have_new_tasks() {
    constexpr uint32_t longest_unchecked = 25;
    const std::string_view line = load_.line();
    const std::string last_pid(line.substr(line.rfind(' ') + 1));
    looks_since_new_pid_ =
        std::exchange(last_pid_, last_pid) != last_pid ? 0 : looks_since_new_pid_ + 1;
    return looks_since_new_pid_ < 2 || looks_since_new_pid_ % longest_unchecked == 0;
}

void Sampler::look(uint64_t now_ns) {
    const bool finds_tasks = may_have_new_tasks();
    std::deque<uint32_t> pids;
    for (const auto& [pid, process] : processes_) pids.push_back(pid);
    for (; !pids.empty(); pids.pop_front()) {
        Process& process = processes_.at(pids.front());
        if (!process.look(host_.now_ns(), finds_tasks))
            processes_.erase(pids.front());
        else if (finds_tasks)
            for (const uint32_t child : process.new_children())
                if (processes_.try_emplace(child, context_, child, process.number(), last_look_ns_)
                        .second)
                    pids.push_back(child);
    }
    last_look_ns_ = now_ns;
}

void Sampler::run() {
    // A run of days then stays small enough to read.
    constexpr uint64_t samples_at_each_rate = 2'000'000;
    // With thousands of threads, the looks become rarer and take at most this share of a core.
    constexpr uint64_t rest_for_each_busy_ns = 4;
    uint64_t next_ns = last_look_ns_ + context_.period_ns;
    while (wait_until(next_ns)) {
        const uint64_t now_ns = host_.now_ns();
        const clock_t before = clock();
        look(now_ns);
        const auto busy_ns =
            static_cast<uint64_t>(clock() - before) * (1'000'000'000 / CLOCKS_PER_SEC);
        if (context_.sample_count >= samples_at_each_rate) {
            context_.sample_count = 0;
            context_.period_ns *= 2;
        }
        // Uneven steps keep the looks from falling in with a loop of the program's.
        const uint64_t step_ns = context_.period_ns * 3 / 4 + random_() % (context_.period_ns / 2);
        next_ns = now_ns + std::max(step_ns, (1 + rest_for_each_busy_ns) * busy_ns);
    }
}

}  // namespace keel::sampler
