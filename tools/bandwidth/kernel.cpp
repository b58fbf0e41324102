#include "kernel.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <numeric>

namespace keel::bandwidth {
namespace {

/// Enough waves on each compute unit to hide the latency of memory.
constexpr uint64_t groups_per_cu = 8;

size_t kernarg_pool(const Runtime& runtime) {
    for (size_t pool = 0; pool < runtime.pools().size(); ++pool)
        if (runtime.pools()[pool].grain == Grain::kernarg) return pool;
    throw std::runtime_error("the HSA runtime offers no memory pool for kernel arguments");
}

std::vector<char> read_code(const std::string& folder, const std::string& chip) {
    const std::string path = folder + "/" + chip + ".hsaco";
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw Unmeasured(Outcome::no_kernel, "there is no " + path +
                                                 ": build Keel with a clang and lld that know " +
                                                 chip + ", and name it in KEEL_BANDWIDTH_TARGETS");
    return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

Kernels::Kernels(const Runtime& runtime, size_t gpu, const std::string& folder)
    : runtime_(runtime),
      gpu_(runtime.agents()[gpu]),
      max_groups_(groups_per_cu *
                  agent_info<uint32_t>(gpu_.handle, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)),
      code_(gpu_, read_code(folder, gpu_.name)),
      read_(code_.find("keel_bandwidth_read")),
      write_(code_.find("keel_bandwidth_write")),
      queue_(gpu_) {
    // Whatever the compiler puts after our arguments stays zero.
    const size_t argument_bytes = std::max(read_.kernarg_bytes, write_.kernarg_bytes);
    const size_t pool = kernarg_pool(runtime);
    arguments_ = std::make_unique<Buffer>(runtime, pool, argument_bytes, gpu);
    std::memset(arguments_->data(), 0, argument_bytes);
    sums_ = std::make_unique<Buffer>(runtime, pool, max_groups_ * sizeof(PatternWord), gpu);
}

double Kernels::run_ns(Mode mode, const Buffer& data, uint64_t size_bytes, uint64_t seed) {
    const uint64_t pairs = size_bytes / sizeof(PatternPair);
    groups_ = std::min(max_groups_, (pairs + pattern_group_size - 1) / pattern_group_size);
    const KernelArguments arguments{static_cast<PatternPair*>(data.data()),
                                    static_cast<PatternWord*>(sums_->data()), pairs,
                                    groups_ * pattern_group_size, seed};
    std::memcpy(arguments_->data(), &arguments, sizeof arguments);
    std::fill_n(arguments.sums, groups_, 0);

    const Executable::Kernel& entry = mode == Mode::read ? read_ : write_;
    done_.set(1);
    queue_.write({.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
                  .workgroup_size_x = pattern_group_size,
                  .workgroup_size_y = 1,
                  .workgroup_size_z = 1,
                  .grid_size_x = static_cast<uint32_t>(arguments.items),
                  .grid_size_y = 1,
                  .grid_size_z = 1,
                  .private_segment_size = entry.private_bytes,
                  .group_segment_size = entry.group_bytes,
                  .kernel_object = entry.object,
                  .kernarg_address = arguments_->data(),
                  .completion_signal = done_.handle()});
    queue_.ring_doorbell();
    done_.wait(HSA_WAIT_STATE_BLOCKED);

    hsa_amd_profiling_dispatch_time_t time{};
    check(hsa_amd_profiling_get_dispatch_time(gpu_.handle, done_.handle(), &time),
          "get a kernel's time");
    return runtime_.to_ns(time.end - time.start);
}

PatternWord Kernels::last_sum() const {
    const auto* sums = static_cast<const PatternWord*>(sums_->data());
    return std::accumulate(sums, sums + groups_, PatternWord{0});
}

}  // namespace keel::bandwidth
