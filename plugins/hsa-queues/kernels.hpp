// The code objects and kernels that the program has loaded, by address.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <atomic>
#include <mutex>
#include <unordered_map>

#include "clients.hpp"
#include "runtime.hpp"

namespace keel::hsa_queues {

struct Kernel : keel_hsa_kernel {
    std::string mangled_text;
    std::string name_text;
    /// Its address now belongs to another kernel, or may soon.
    std::atomic<bool> is_gone = false;
};

/// Any thread may call any function. Nothing is ever freed, since clients keep pointers.
class Kernels {
public:
    Kernels(Host host, const Runtime& runtime, const Clients& clients);

    void add(hsa_executable_t frozen);
    void remove(hsa_executable_t executable);
    /// A nameless kernel if no symbol is at the address.
    const Kernel& find(uint64_t address);

private:
    struct CodeObject : keel_hsa_code_object {
        std::string uri_text;
        std::vector<Kernel*> kernels;
    };

    CodeObject& describe(hsa_executable_t executable, hsa_loaded_code_object_t loaded);
    void describe(hsa_executable_symbol_t symbol, std::span<CodeObject* const> candidates);
    Kernel& make_kernel(uint64_t address, std::string mangled_name);

    Host host_;
    const Runtime& runtime_;
    const Clients& clients_;
    hsa_ven_amd_loader_1_01_pfn_t loader_{};

    std::mutex mutex_;  ///< for the rest; never held while a client or the runtime is called
    std::deque<CodeObject> code_objects_;
    std::deque<Kernel> kernels_;
    std::unordered_map<uint64_t, Kernel*> by_address_;
    std::unordered_map<uint64_t, std::vector<CodeObject*>> by_executable_;
};

/// Spares one queue the lock of Kernels::find for each kernel that it has seen before.
class KernelCache {
public:
    explicit KernelCache(Kernels& kernels) : kernels_(kernels) {}

    const Kernel& find(uint64_t address) {
        const auto found = seen_.find(address);
        if (found != seen_.end() && !found->second->is_gone) return *found->second;
        return *(seen_[address] = &kernels_.find(address));
    }

private:
    Kernels& kernels_;
    std::unordered_map<uint64_t, const Kernel*> seen_;
};

}  // namespace keel::hsa_queues
