// Kernels, copies and page migrations, through the HSA runtime alone.
#include <sys/mman.h>

#include <cstring>
#include <optional>

#include "workload.hpp"

namespace keel::self_test {
namespace {

using namespace bandwidth;

/// No power of two is a multiple of it, so one batch lies across the end of the ring, as those of a
/// HIP graph may.
constexpr uint32_t batch_size = 7;

/// Launches kernels in batches that share one store to the doorbell.
class Launches {
public:
    explicit Launches(const GpuUnderTest& tested)
        : turn_(tested),
          code_(tested.gpu(), code_object_for(tested.chip())),
          queue_(tested.gpu()) {}

    [[nodiscard]] bool has_gone_round() const { return count_ > queue_.slots() + batch_size; }

    /// Only the last kernel has a signal unless `signals_all`, and most of HIP's have none.
    void run_batch(bool signals_all) {
        const auto has_signal = [&](uint32_t i) { return signals_all || i + 1 == batch_size; };
        for (uint32_t i = 0; i < batch_size; ++i) {
            signals_[i].set(1);
            queue_.write(
                packet_for(count_ + i, has_signal(i) ? signals_[i].handle() : hsa_signal_t{}));
        }
        const uint64_t submitted_ns = now_ns();
        queue_.ring_doorbell();
        for (uint32_t i = 0; i < batch_size; ++i)
            if (has_signal(i)) signals_[i].wait(HSA_WAIT_STATE_BLOCKED);
        const uint64_t waited_ns = now_ns();

        for (uint32_t i = 0; i < batch_size; ++i, ++count_) {
            const uint32_t items = workgroups_of(count_) * workgroup_items;
            Json record{{"name", name_of(count_)},
                        {"grid_x", items},
                        {"waves", items / turn_.chip().wave_items()},
                        {"submitted_ns", submitted_ns},
                        {"waited_ns", waited_ns}};
            if (signals_all) {
                hsa_amd_profiling_dispatch_time_t time{};
                check(hsa_amd_profiling_get_dispatch_time(turn_.gpu().handle, signals_[i].handle(),
                                                          &time),
                      "get a kernel's time");
                record["runtime_ns"] = {turn_.runtime.to_ns(time.start),
                                        turn_.runtime.to_ns(time.end)};
            }
            turn_.print("kernel", record);
        }
    }

private:
    static const char* name_of(uint32_t kernel) { return kernel_names[kernel % 2]; }

    [[nodiscard]] hsa_kernel_dispatch_packet_t packet_for(uint32_t kernel,
                                                          hsa_signal_t signal) const {
        return {.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
                .workgroup_size_x = workgroup_items,
                .workgroup_size_y = 1,
                .workgroup_size_z = 1,
                .grid_size_x = workgroups_of(kernel) * workgroup_items,
                .grid_size_y = 1,
                .grid_size_z = 1,
                .kernel_object = code_.find(name_of(kernel)).object,
                .completion_signal = signal};
    }

    const GpuUnderTest& turn_;
    Executable code_;
    std::array<Signal, batch_size> signals_;
    Queue queue_;
    uint32_t count_ = 0;
};

/// One of the owner's that the guest may use.
std::optional<size_t> shared_pool(const Runtime& runtime, size_t owner, size_t guest) {
    for (size_t pool = 0; pool < runtime.pools().size(); ++pool)
        if (runtime.pools()[pool].agent == owner && runtime.pools()[pool].open_to[guest])
            return pool;
    return std::nullopt;
}

size_t first_cpu(const Runtime& runtime) {
    const auto& agents = runtime.agents();
    return static_cast<size_t>(std::ranges::find(agents, false, &Agent::is_gpu) - agents.begin());
}

/// Between two agents, if a GPU among them may reach the other's memory.
void copy(const GpuUnderTest& tested, size_t from, size_t to) {
    const Runtime& runtime = tested.runtime;
    const Agent& source_agent = runtime.agents()[from];
    const Agent& target_agent = runtime.agents()[to];
    // A CPU needs no access to a GPU's memory, and often has none.
    const size_t source_guest = target_agent.is_gpu ? to : from;
    const size_t target_guest = source_agent.is_gpu ? from : to;
    const std::optional<size_t> source_pool = shared_pool(runtime, from, source_guest);
    const std::optional<size_t> target_pool = shared_pool(runtime, to, target_guest);
    if (!source_pool || !target_pool) return;

    // Each has a size of its own. From 1 MiB on, the runtime copies within a GPU with a kernel.
    static uint64_t bytes = 1 << 20;
    bytes += 4096;
    Buffer source(runtime, *source_pool, bytes, source_guest);
    const Buffer target(runtime, *target_pool, bytes, target_guest);
    const uint64_t seed = now_ns();
    source.fill(seed);
    const Signal done;
    const uint64_t submitted_ns = now_ns();
    check(hsa_amd_memory_async_copy(target.data(), target_agent.handle, source.data(),
                                    source_agent.handle, bytes, 0, nullptr, done.handle()),
          "copy from " + source_agent.label + " to " + target_agent.label);
    done.wait(HSA_WAIT_STATE_BLOCKED);
    const uint64_t waited_ns = now_ns();
    hsa_amd_profiling_async_copy_time_t time{};
    check(hsa_amd_profiling_get_async_copy_time(done.handle(), &time), "get a copy's time");
    target.verify(seed);

    const auto side = [](const Agent& agent) { return agent.is_gpu ? "device" : "host"; };
    tested.print("copy",
                 {{"bytes", bytes},
                  {"direction", std::string(side(source_agent)) + "_to_" + side(target_agent)},
                  {"submitted_ns", submitted_ns},
                  {"waited_ns", waited_ns},
                  {"runtime_ns", {runtime.to_ns(time.start), runtime.to_ns(time.end)}}});
}

/// A runtime before ROCm 6.1 does not say.
bool shares_host_memory(const Agent& gpu) {
    constexpr int memory_properties = 0xa114;  // HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES
    constexpr uint8_t is_apu = 1 << 1;
    uint8_t flags[8] = {};
    hsa_agent_get_info(gpu.handle, static_cast<hsa_agent_info_t>(memory_properties), flags);
    return (flags[0] & is_apu) != 0;
}

}  // namespace

void run_kernels_and_copies(const GpuUnderTest& tested) {
    Launches launches(tested);
    for (bool signals_all = true; !launches.has_gone_round(); signals_all = !signals_all)
        launches.run_batch(signals_all);

    // As late as this, so that it is up to Keel to have switched it on in time.
    check(hsa_amd_profiling_async_copy_enable(true), "turn on the timing of copies");
    const size_t cpu = first_cpu(tested.runtime);
    copy(tested, cpu, tested.agent);
    copy(tested, tested.agent, tested.agent);
    copy(tested, tested.agent, cpu);
    const size_t next = tested.agent + 1;
    if (next < tested.runtime.agents().size() && tested.runtime.agents()[next].is_gpu)
        copy(tested, tested.agent, next);
}

void run_kernels_to_count(const GpuUnderTest& tested) { Launches(tested).run_batch(false); }

void migrate_pages(const GpuUnderTest& tested) {
    bool is_supported = false;
    hsa_system_get_info(static_cast<hsa_system_info_t>(HSA_AMD_SYSTEM_INFO_SVM_SUPPORTED),
                        &is_supported);
    if (!is_supported) throw Unavailable("the driver does not migrate pages on this machine");
    if (shares_host_memory(tested.gpu())) throw Unavailable("an APU has no memory to migrate to");

    // One of the driver's blocks. It stays mapped, so that no other GPU's has its address.
    constexpr size_t bytes = 2 << 20;
    size_t room = 2 * bytes;
    void* block = mmap(nullptr, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw Unavailable("there is no memory to migrate");
    std::align(bytes, bytes, block, room);
    constexpr char filling = 'k';
    std::memset(block, filling, bytes);
    hsa_amd_svm_attribute_pair_t access{HSA_AMD_SVM_ATTRIB_AGENT_ACCESSIBLE,
                                        tested.gpu().handle.handle};
    check(hsa_amd_svm_attributes_set(block, bytes, &access, 1), "share pages with a GPU");

    for (const size_t to : {tested.agent, first_cpu(tested.runtime)}) {
        const Agent& target = tested.runtime.agents()[to];
        const Signal done;
        const uint64_t submitted_ns = now_ns();
        check(hsa_amd_svm_prefetch_async(block, bytes, target.handle, 0, nullptr, done.handle()),
              "move pages to " + target.label);
        done.wait(HSA_WAIT_STATE_BLOCKED);
        tested.print("migration", {{"address", reinterpret_cast<uint64_t>(block)},
                                   {"bytes", bytes},
                                   {"to_gpu", target.is_gpu},
                                   {"submitted_ns", submitted_ns},
                                   {"waited_ns", now_ns()}});
    }
    if (std::string_view(static_cast<char*>(block), bytes).find_first_not_of(filling) < bytes)
        throw std::runtime_error("pages came back from " + tested.gpu().label + " with wrong data");
}

}  // namespace keel::self_test
