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

}  // namespace

Kernels::Program::~Program() {
    if (executable.handle != 0) hsa_executable_destroy(executable);
    if (reader.handle != 0) hsa_code_object_reader_destroy(reader);
}

Kernels::Kernels(const Runtime& runtime, size_t gpu, const std::string& folder)
    : runtime_(runtime),
      gpu_(runtime.agents()[gpu]),
      max_groups_(groups_per_cu *
                  agent_info<uint32_t>(gpu_.handle, HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT)) {
    load(folder);
    read_ = find("keel_bandwidth_read.kd");
    write_ = find("keel_bandwidth_write.kd");

    // Whatever the compiler puts after our arguments stays zero.
    const size_t argument_bytes = std::max(read_.kernarg_bytes, write_.kernarg_bytes);
    const size_t pool = kernarg_pool(runtime);
    arguments_ = std::make_unique<Buffer>(runtime, pool, argument_bytes, gpu);
    std::memset(arguments_->data(), 0, argument_bytes);
    sums_ = std::make_unique<Buffer>(runtime, pool, max_groups_ * sizeof(PatternWord), gpu);

    hsa_queue_t* queue = nullptr;
    check(hsa_queue_create(gpu_.handle,
                           agent_info<uint32_t>(gpu_.handle, HSA_AGENT_INFO_QUEUE_MIN_SIZE),
                           HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue),
          "create a queue on " + gpu_.label);
    queue_.reset(queue);
    check(hsa_amd_profiling_set_profiler_enabled(queue, 1), "turn on the timing of kernels");
}

void Kernels::load(const std::string& folder) {
    const std::string path = folder + "/" + gpu_.name + ".hsaco";
    std::ifstream file(path, std::ios::binary);
    if (!file)
        throw Unmeasured(Outcome::no_kernel,
                         "there is no " + path + ": build Keel with a clang and lld that know " +
                             gpu_.name + ", and name it in KEEL_BANDWIDTH_TARGETS");
    program_.image.assign(std::istreambuf_iterator<char>(file), {});

    const std::string action = "load " + path;
    check(hsa_code_object_reader_create_from_memory(program_.image.data(), program_.image.size(),
                                                    &program_.reader),
          action);
    check(hsa_executable_create_alt(agent_info<hsa_profile_t>(gpu_.handle, HSA_AGENT_INFO_PROFILE),
                                    HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                    &program_.executable),
          action);
    check(hsa_executable_load_agent_code_object(program_.executable, gpu_.handle, program_.reader,
                                                nullptr, nullptr),
          action);
    check(hsa_executable_freeze(program_.executable, nullptr), action);
}

Kernels::Entry Kernels::find(const char* symbol_name) const {
    const std::string action = std::string("find ") + symbol_name;
    hsa_executable_symbol_t symbol{};
    check(
        hsa_executable_get_symbol_by_name(program_.executable, symbol_name, &gpu_.handle, &symbol),
        action);
    const auto ask = [&](hsa_executable_symbol_info_t attribute, void* value) {
        check(hsa_executable_symbol_get_info(symbol, attribute, value), action);
    };
    Entry entry;
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &entry.object);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, &entry.kernarg_bytes);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &entry.group_bytes);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &entry.private_bytes);
    return entry;
}

/// Each run is awaited, so the ring always has room.
void Kernels::submit(hsa_kernel_dispatch_packet_t packet) {
    const uint64_t index = hsa_queue_add_write_index_relaxed(queue_.get(), 1);
    auto* slot =
        static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address) + index % queue_->size;
    // The header goes last: it hands the slot to the GPU.
    packet.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->header,
                     HSA_PACKET_TYPE_KERNEL_DISPATCH |
                         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
                     __ATOMIC_RELEASE);
    hsa_signal_store_screlease(queue_->doorbell_signal, static_cast<hsa_signal_value_t>(index));
}

double Kernels::run_ns(Mode mode, const Buffer& data, uint64_t size_bytes, uint64_t seed) {
    const uint64_t pairs = size_bytes / sizeof(PatternPair);
    groups_ = std::min(max_groups_, (pairs + pattern_group_size - 1) / pattern_group_size);
    const KernelArguments arguments{static_cast<PatternPair*>(data.data()),
                                    static_cast<PatternWord*>(sums_->data()), pairs,
                                    groups_ * pattern_group_size, seed};
    std::memcpy(arguments_->data(), &arguments, sizeof arguments);
    std::fill_n(arguments.sums, groups_, 0);

    const Entry& entry = mode == Mode::read ? read_ : write_;
    done_.set(1);
    submit({.setup = 1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_DIMENSIONS,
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
