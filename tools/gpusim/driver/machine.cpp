#include "machine.hpp"

#include <pthread.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>

namespace keel::gpusim {
namespace {

using Wide = unsigned __int128;

constexpr uint64_t ns_per_second = 1'000'000'000;
constexpr uint64_t ns_per_us = 1000;
constexpr uint64_t xgmi_link = 11;
constexpr uint64_t unknown_rate_mb_s = 16'000;

/// The launcher has checked all this, but the library can be preloaded by hand.
template <class Read>
auto& load(Read read) {
    try {
        return *new auto(read());
    } catch (const std::exception& error) {
        fprintf(stderr, "keel-gpusim: %s\n", error.what());
        _exit(2);
    }
}

/// The clocks step `ticks_per_period()` times in this many nanoseconds.
constexpr Wide period_ns = Wide{ns_per_second} * ns_per_second;
Wide ticks_per_period() {
    constexpr double ppb_per_ppm = 1000;
    const int64_t drift_ppb = std::llround(settings().clock_drift_ppm * ppb_per_ppm);
    return Wide{settings().clock_hz} * (ns_per_second + drift_ppb);
}
uint64_t ticks_since_boot(uint64_t ns) { return ns * ticks_per_period() / period_ns; }
uint64_t time_of_tick(uint64_t tick) {
    return (tick * period_ns + ticks_per_period() - 1) / ticks_per_period();
}

uint64_t rate_mb_s(const Node& from, const Node& to, CopyUnit unit) {
    constexpr uint64_t transfers_per_cycle = 2;
    if (&from == &to)  // the width of the bus is in bits
        return from.memory.get("width") * from.memory.get("mem_clk_max") * transfers_per_cycle /
               CHAR_BIT;
    for (const auto& [near, far] : {std::pair{&from, &to}, std::pair{&to, &from}})
        for (const Properties& link : near->links) {
            if (link.get("node_to") != far->node_id) continue;
            // One engine fills one lane of xGMI, which is why ROCr 6 splits a copy over several.
            const bool one_lane = unit == CopyUnit::copy_engine && link.get("type") == xgmi_link;
            return link.get(one_lane ? "min_bandwidth" : "max_bandwidth");
        }
    return 0;
}

}  // namespace

const Settings& settings() {
    static const Settings& loaded = load(read_settings);
    return loaded;
}

const std::vector<Node>& nodes() {
    static const auto& loaded = load([] { return read_topology(settings().topology); });
    return loaded;
}

int render_node_error(const Node& gpu) {
    if (std::ranges::count(settings().hidden_nodes, gpu.node_id) != 0) return ENOENT;
    return std::ranges::count(settings().denied_nodes, gpu.node_id) != 0 ? EPERM : 0;
}

const std::vector<const Node*>& gpus() {
    static const auto& usable = load([] {
        std::vector<const Node*> list;
        for (const Node& node : nodes())
            if (node.gpu_id != 0 && render_node_error(node) == 0) list.push_back(&node);
        return list;
    });
    return usable;
}

const Node* find_gpu(uint32_t gpu_id) {
    const auto found = std::ranges::find(gpus(), gpu_id, &Node::gpu_id);
    return found != gpus().end() ? *found : nullptr;
}

const Node& cpu_of(const Node& gpu) {
    for (const Properties& link : gpu.links)
        if (const uint64_t to = link.get("node_to"); to < nodes().size() && nodes()[to].gpu_id == 0)
            return nodes()[to];
    return nodes().front();
}

uint64_t now_ns() {
    timespec time{};
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * ns_per_second + time.tv_nsec;
}

void sleep_until(uint64_t ns) {
    const timespec time{static_cast<time_t>(ns / ns_per_second),
                        static_cast<long>(ns % ns_per_second)};
    while (now_ns() < ns) clock_nanosleep(CLOCK_BOOTTIME, TIMER_ABSTIME, &time, nullptr);
}

uint64_t gpu_ticks(const Node& gpu, uint64_t ns) {
    // No two GPUs agree, so a timestamp converted with the wrong one is hours off.
    constexpr uint64_t ticks_between_gpus = uint64_t{1} << 40;
    return ticks_since_boot(ns) + settings().clock_offset_ticks + gpu.node_id * ticks_between_gpus;
}

uint64_t last_tick_ns(uint64_t ns) { return time_of_tick(ticks_since_boot(ns)); }
uint64_t next_tick_ns(uint64_t ns) { return time_of_tick(ticks_since_boot(ns - 1) + 1); }

uint64_t transfer_ns(const Node& from, const Node& to, uint64_t bytes, CopyUnit unit) {
    const uint64_t rate = rate_mb_s(from, to, unit);
    return bytes * ns_per_us / (rate != 0 ? rate : unknown_rate_mb_s);
}

void unsupported(const char* what, uint32_t word) {
    fprintf(stderr, "keel-gpusim: %s 0x%x is not simulated\n", what, word);
    abort();
}

uint32_t fork_count() {
    static uint32_t count = 0;
    [[maybe_unused]] static const int registered =
        pthread_atfork(nullptr, nullptr, [] { ++count; });
    return count;
}

}  // namespace keel::gpusim
