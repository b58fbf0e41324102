// What every part of the driver knows: the settings, the GPUs, their clocks and their links.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "settings.hpp"
#include "topology.hpp"

namespace keel::gpusim {

const Settings& settings();
const std::vector<Node>& nodes();

/// 0 if the process may use the GPU; else the errno of opening its render node.
int render_node_error(const Node& gpu);
/// Those that the process may use.
const std::vector<const Node*>& gpus();
/// Null unless it is among gpus().
const Node* find_gpu(uint32_t gpu_id);
/// The CPU node nearest to a GPU, which stands for all of system memory.
const Node& cpu_of(const Node& gpu);

/// CLOCK_BOOTTIME, which KFD reports.
uint64_t now_ns();
void sleep_until(uint64_t ns);
/// What the GPU's clock reads at a time of the host's.
uint64_t gpu_ticks(const Node& gpu, uint64_t ns);
/// The first moment, at or after `ns`, when the GPUs' clocks step. Work begins and ends only at
/// such moments, so that timestamps say exactly what the truth file says.
uint64_t next_tick_ns(uint64_t ns);
/// The last such moment at or before `ns`.
uint64_t last_tick_ns(uint64_t ns);

enum class CopyUnit { copy_engine, kernel };
/// The time that `bytes` take from one node's memory to another's, or within one node's.
uint64_t transfer_ns(const Node& from, const Node& to, uint64_t bytes, CopyUnit unit);

/// Ends the process: it asked for something that the simulator cannot do.
[[noreturn]] void unsupported(const char* what, uint32_t word);

template <class T>
T* at(uint64_t address) {
    return reinterpret_cast<T*>(address);
}

/// Changes in a forked child.
uint32_t fork_count();

/// The process's one `T`. A forked child gets a new one, as it gets a new KFD process. It is never
/// destroyed, since the runtimes issue ioctls from static destructors.
template <class T>
T& per_process() {
    struct Held {
        uint32_t fork = fork_count();
        T value{};
    };
    static std::atomic<Held*> current;
    Held* held = current;
    if (held != nullptr && held->fork == fork_count()) return held->value;
    auto* fresh = new Held;
    if (current.compare_exchange_strong(held, fresh)) return fresh->value;
    delete fresh;
    return held->value;
}

}  // namespace keel::gpusim
