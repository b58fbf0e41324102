#include "dispatch.hpp"

namespace keel::bandwidth {

Executable::Handles::~Handles() {
    if (executable.handle != 0) hsa_executable_destroy(executable);
    if (reader.handle != 0) hsa_code_object_reader_destroy(reader);
}

Executable::Executable(const Agent& gpu, std::vector<char> image)
    : gpu_(gpu.handle), image_(std::move(image)) {
    const std::string action = "load the kernels for " + gpu.name + " on " + gpu.label;
    check(hsa_code_object_reader_create_from_memory(image_.data(), image_.size(), &handles_.reader),
          action);
    check(hsa_executable_create_alt(agent_info<hsa_profile_t>(gpu_, HSA_AGENT_INFO_PROFILE),
                                    HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                    &handles_.executable),
          action);
    check(hsa_executable_load_agent_code_object(handles_.executable, gpu_, handles_.reader, nullptr,
                                                nullptr),
          action);
    check(hsa_executable_freeze(handles_.executable, nullptr), action);
}

Executable::Kernel Executable::find(const std::string& name) const {
    const std::string action = "find the kernel " + name;
    hsa_executable_symbol_t symbol{};
    check(hsa_executable_get_symbol_by_name(handles_.executable, (name + ".kd").c_str(), &gpu_,
                                            &symbol),
          action);
    const auto ask = [&](hsa_executable_symbol_info_t attribute, void* value) {
        check(hsa_executable_symbol_get_info(symbol, attribute, value), action);
    };
    Kernel kernel;
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, &kernel.object);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE, &kernel.kernarg_bytes);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE, &kernel.group_bytes);
    ask(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE, &kernel.private_bytes);
    return kernel;
}

Queue::Queue(const Agent& gpu) {
    hsa_queue_t* queue = nullptr;
    check(hsa_queue_create(gpu.handle,
                           agent_info<uint32_t>(gpu.handle, HSA_AGENT_INFO_QUEUE_MIN_SIZE),
                           HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr, UINT32_MAX, UINT32_MAX, &queue),
          "create a queue on " + gpu.label);
    queue_.reset(queue);
    check(hsa_amd_profiling_set_profiler_enabled(queue, 1), "turn on the timing of kernels");
}

void Queue::write(hsa_kernel_dispatch_packet_t packet) {
    last_index_ = hsa_queue_add_write_index_relaxed(queue_.get(), 1);
    auto* slot =
        static_cast<hsa_kernel_dispatch_packet_t*>(queue_->base_address) + last_index_ % slots();
    // The header goes last: it hands the slot to the GPU.
    packet.header = HSA_PACKET_TYPE_INVALID;
    *slot = packet;
    __atomic_store_n(&slot->header,
                     HSA_PACKET_TYPE_KERNEL_DISPATCH | 1 << HSA_PACKET_HEADER_BARRIER |
                         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE |
                         HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE,
                     __ATOMIC_RELEASE);
}

void Queue::ring_doorbell() {
    hsa_signal_store_screlease(queue_->doorbell_signal,
                               static_cast<hsa_signal_value_t>(last_index_));
}

}  // namespace keel::bandwidth
