// The code objects and kernels that the program has loaded, by address.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <mutex>
#include <support/own_stack.hpp>
#include <support/shared_map.hpp>
#include <unordered_map>

#include "clients.hpp"
#include "runtime.hpp"

namespace keel::hsa_queues {

struct Kernel : keel_hsa_kernel {
    std::string mangled_text;
    std::string name_text;
};

/// Any thread may call any function. Nothing is ever freed, since clients keep pointers.
class Kernels {
public:
    Kernels(Host host, const Runtime& runtime, const Clients& clients);

    void add(hsa_executable_t frozen);
    void remove(hsa_executable_t executable);
    /// A nameless kernel if no symbol is at the address.
    const Kernel& find(uint64_t address) {
        const Kernel* const* known = by_address_.find(address);
        return known != nullptr ? **known : add_nameless(address);
    }

private:
    struct CodeObject : keel_hsa_code_object {
        std::string uri_text;
        std::vector<Kernel*> kernels;
    };

    CodeObject& describe(hsa_executable_t executable, hsa_loaded_code_object_t loaded);
    void describe(hsa_executable_symbol_t symbol, std::span<CodeObject* const> candidates);
    Kernel& make_kernel(uint64_t address, std::string mangled_name);
    const Kernel& add_nameless(uint64_t address);

    Host host_;
    const keel_process_service& process_;
    const Runtime& runtime_;
    const Clients& clients_;
    hsa_ven_amd_loader_1_01_pfn_t loader_{};
    support::SharedMap<const Kernel*> by_address_;

    std::mutex mutex_;  ///< for the rest; never held while a client or the runtime is called
    std::deque<CodeObject> code_objects_;
    std::deque<Kernel> kernels_;
    std::unordered_map<uint64_t, std::vector<CodeObject*>> by_executable_;
};

}  // namespace keel::hsa_queues
