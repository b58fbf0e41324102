#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <limits>
#include <list>

namespace keel::bandwidth {
namespace {

/// One direction of a copy, with buffers of its own.
struct OneWayCopy {
    OneWayCopy(const Runtime& runtime, size_t from, size_t to, uint64_t size_bytes,
               uint64_t data_seed)
        : source_agent(runtime.owner(from).handle),
          target_agent(runtime.owner(to).handle),
          source(runtime, from, size_bytes, runtime.pools()[to].agent),
          target(runtime, to, size_bytes, runtime.pools()[from].agent),
          seed(data_seed) {
        source.fill(seed);
    }

    hsa_agent_t source_agent, target_agent;
    Buffer source, target;
    uint64_t seed;
    Signal done;
};

/// From the first start to the last end, in the runtime's ticks.
uint64_t ticks_spanned(const std::list<OneWayCopy>& one_way_copies) {
    uint64_t start = UINT64_MAX;
    uint64_t end = 0;
    for (const OneWayCopy& one_way : one_way_copies) {
        hsa_amd_profiling_async_copy_time_t time{};
        check(hsa_amd_profiling_get_async_copy_time(one_way.done.handle(), &time),
              "get a copy's time");
        start = std::min(start, time.start);
        end = std::max(end, time.end);
    }
    return end - start;
}

}  // namespace

Result Measurer::measure(const Transfer& transfer, uint64_t size_bytes) {
    Result result{transfer, size_bytes};
    try {
        is_copy(transfer.mode) ? copy(result) : run_kernel(result);
    } catch (const Unmeasured& failure) {
        return {transfer, size_bytes, failure.outcome, failure.what()};
    }
    return result;
}

template <class Once>
void Measurer::repeat(Result& result, Once once_ns) const {
    once_ns();  // the first run pays for page tables, and for the runtime's own queues
    double total_ns = 0;
    result.best_ns = std::numeric_limits<double>::infinity();
    for (uint64_t i = 0; i < request_.repeats; ++i) {
        const double ns = once_ns();
        total_ns += ns;
        result.best_ns = std::min(result.best_ns, ns);
    }
    result.mean_ns = total_ns / static_cast<double>(request_.repeats);
}

/// Asked before allocating, since the host hands out more memory than it has.
void Measurer::require_room(size_t pool, uint64_t buffers, uint64_t size_bytes) const {
    if (size_bytes > runtime_.pools()[pool].size_bytes / buffers)
        throw Unmeasured(Outcome::no_memory, runtime_.pool_name(pool) + " is too small");
}

void Measurer::copy(Result& result) {
    const auto [mode, from, to] = result.transfer;
    const Agent& source = runtime_.owner(from);
    const Agent& target = runtime_.owner(to);
    const uint64_t buffers = (mode == Mode::two_way ? 2 : 1) * (&source == &target ? 2 : 1);
    require_room(from, buffers, result.size_bytes);
    require_room(to, buffers, result.size_bytes);
    const bool peers = source.is_gpu && target.is_gpu && &source != &target;
    result.gpu_clock =
        (source.is_gpu || target.is_gpu) && !(peers && runtime_.splits_peer_copies());

    // Every leg waits for this, so that two start together and submitting them is not timed.
    Signal gate;
    const hsa_signal_t gate_handle = gate.handle();
    std::list<OneWayCopy> one_way_copies;
    one_way_copies.emplace_back(runtime_, from, to, result.size_bytes, seeds_());
    if (mode == Mode::two_way)
        one_way_copies.emplace_back(runtime_, to, from, result.size_bytes, seeds_());

    repeat(result, [&] {
        gate.set(1);
        for (OneWayCopy& one_way : one_way_copies) {
            one_way.done.set(1);
            const hsa_status_t status = hsa_amd_memory_async_copy(
                one_way.target.data(), one_way.target_agent, one_way.source.data(),
                one_way.source_agent, result.size_bytes, 1, &gate_handle, one_way.done.handle());
            if (status != HSA_STATUS_SUCCESS && &one_way != &one_way_copies.front()) {
                gate.set(0);  // the first leg must end before its buffers are freed
                one_way_copies.front().done.wait(HSA_WAIT_STATE_BLOCKED);
            }
            check(status, "copy between " + source.label + " and " + target.label);
        }
        const auto start = std::chrono::steady_clock::now();
        gate.set(0);
        for (const OneWayCopy& one_way : one_way_copies)
            one_way.done.wait(result.gpu_clock ? HSA_WAIT_STATE_BLOCKED : HSA_WAIT_STATE_ACTIVE);
        const std::chrono::duration<double, std::nano> wall =
            std::chrono::steady_clock::now() - start;
        return result.gpu_clock ? runtime_.to_ns(ticks_spanned(one_way_copies)) : wall.count();
    });
    for (const OneWayCopy& one_way : one_way_copies) one_way.target.verify(one_way.seed);
}

void Measurer::run_kernel(Result& result) {
    const Transfer& transfer = result.transfer;
    const bool reads = transfer.mode == Mode::read;
    const size_t pool = reads ? transfer.from : transfer.to;
    const size_t gpu = reads ? transfer.to : transfer.from;
    require_room(pool, 1, result.size_bytes);
    Kernels& kernels =
        kernels_.try_emplace(gpu, runtime_, gpu, request_.kernel_folder).first->second;
    Buffer data(runtime_, pool, result.size_bytes, gpu);
    const uint64_t seed = seeds_();
    if (reads) data.fill(seed);

    result.gpu_clock = true;
    repeat(result, [&] { return kernels.run_ns(transfer.mode, data, result.size_bytes, seed); });

    if (!reads) return data.verify(seed);
    PatternWord sum = 0;
    for (uint64_t i = 0; i < result.size_bytes / sizeof(PatternWord); ++i)
        sum += pattern_word(seed, i);
    if (kernels.last_sum() != sum)
        throw Unmeasured(
            Outcome::wrong_data,
            runtime_.agents()[gpu].label + " read wrong data from " + runtime_.pool_name(pool));
}

}  // namespace keel::bandwidth
