#include "kernels.hpp"

#include <atomic>
#include <base/demangle.hpp>
#include <memory>

#include "descriptor.hpp"

namespace keel::hsa_queues {
namespace {

// These keep counting when the program restarts the runtime.
std::atomic<uint64_t> code_object_count;
std::atomic<uint64_t> kernel_count;

/// What one of the runtime's iterating functions visits.
template <class Item, class Iterate>
std::vector<Item> items_of(hsa_executable_t executable, Iterate* iterate) {
    std::vector<Item> items;
    const auto keep = [](hsa_executable_t, Item item, void* list) {
        static_cast<std::vector<Item>*>(list)->push_back(item);
        return HSA_STATUS_SUCCESS;
    };
    if (iterate != nullptr) iterate(executable, keep, &items);
    return items;
}

}  // namespace

Kernels::Kernels(Host host, const Runtime& runtime, const Clients& clients)
    : host_(host),
      process_(*host.service<keel_process_service>(KEEL_PROCESS_SERVICE)),
      runtime_(runtime),
      clients_(clients) {
    runtime.core().hsa_system_get_major_extension_table_fn(HSA_EXTENSION_AMD_LOADER, 1,
                                                           sizeof loader_, &loader_);
}

Kernels::CodeObject& Kernels::describe(hsa_executable_t executable,
                                       hsa_loaded_code_object_t loaded) {
    std::unique_lock lock(mutex_);
    CodeObject& object = code_objects_.emplace_back();
    by_executable_[executable.handle].push_back(&object);
    lock.unlock();

    hsa_agent_t agent{};
    uint32_t uri_length = 0;
#define GET(attribute, value)                               \
    loader_.hsa_ven_amd_loader_loaded_code_object_get_info( \
        loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##attribute, value)
    GET(AGENT, &agent);
    GET(LOAD_BASE, &object.load_address);
    GET(LOAD_SIZE, &object.load_bytes);
    GET(LOAD_DELTA, &object.load_delta);
    GET(URI_LENGTH, &uri_length);
    object.uri_text.resize(uri_length);
    GET(URI, object.uri_text.data());
#undef GET
    object.size = sizeof(keel_hsa_code_object);
    object.number = ++code_object_count;
    object.executable = executable.handle;
    object.agent = runtime_.agent(agent.handle);
    object.uri = object.uri_text.c_str();
    return object;
}

Kernel& Kernels::make_kernel(uint64_t address, std::string mangled_name) {
    std::unique_lock lock(mutex_);
    Kernel& kernel = kernels_.emplace_back();
    lock.unlock();
    kernel.size = sizeof(keel_hsa_kernel);
    kernel.address = address;
    kernel.name_text = base::demangled(mangled_name);
    kernel.mangled_text = std::move(mangled_name);
    kernel.name = kernel.name_text.c_str();
    kernel.mangled_name = kernel.mangled_text.c_str();
    kernel.interned_name = host_.intern(kernel.name_text);
    return kernel;
}

void Kernels::describe(hsa_executable_symbol_t symbol, std::span<CodeObject* const> candidates) {
#define GET(attribute, value)                          \
    runtime_.core().hsa_executable_symbol_get_info_fn( \
        symbol, HSA_EXECUTABLE_SYMBOL_INFO_##attribute, value)
    hsa_symbol_kind_t kind{};
    GET(TYPE, &kind);
    if (kind != HSA_SYMBOL_KIND_KERNEL) return;
    uint64_t address = 0;
    GET(KERNEL_OBJECT, &address);
    const auto owner = std::ranges::find_if(candidates, [&](const CodeObject* object) {
        return address - object->load_address < object->load_bytes;
    });
    if (owner == candidates.end()) return;

    uint32_t length = 0;
    GET(NAME_LENGTH, &length);
    std::string name(length, '\0');
    GET(NAME, name.data());
    constexpr std::string_view descriptor_suffix = ".kd";
    if (name.ends_with(descriptor_suffix)) name.resize(name.size() - descriptor_suffix.size());
    Kernel& kernel = make_kernel(address, std::move(name));
    GET(KERNEL_KERNARG_SEGMENT_SIZE, &kernel.kernarg_bytes);
    GET(KERNEL_GROUP_SEGMENT_SIZE, &kernel.lds_bytes);
    GET(KERNEL_PRIVATE_SEGMENT_SIZE, &kernel.scratch_bytes);
#undef GET
    kernel.number = ++kernel_count;
    kernel.code_object = *owner;
    (*owner)->kernels.push_back(&kernel);

    // The host may not be able to read the GPU's copy.
    const void* copy = nullptr;
    loader_.hsa_ven_amd_loader_query_host_address(reinterpret_cast<void*>(address), &copy);
    if (copy == nullptr || (*owner)->agent == nullptr) return;
    const uint64_t rest_bytes = (*owner)->load_address + (*owner)->load_bytes - address;
    read_descriptor({static_cast<const char*>(copy), rest_bytes}, (*owner)->agent->name, kernel);
}

void Kernels::add(hsa_executable_t frozen) {
    std::vector<CodeObject*> objects;
    for (const auto loaded : items_of<hsa_loaded_code_object_t>(
             frozen, loader_.hsa_ven_amd_loader_executable_iterate_loaded_code_objects))
        objects.push_back(&describe(frozen, loaded));
    for (const auto symbol : items_of<hsa_executable_symbol_t>(
             frozen, runtime_.core().hsa_executable_iterate_symbols_fn))
        describe(symbol, objects);

    for (const CodeObject* object : objects) {
        clients_.tell(&keel_hsa_client::on_code_object, object);
        for (const Kernel* kernel : object->kernels) {
            clients_.tell(&keel_hsa_client::on_kernel, kernel);
            by_address_.replace(kernel->address, kernel);
        }
    }
}

void Kernels::remove(hsa_executable_t executable) {
    std::unique_lock lock(mutex_);
    const auto entry = by_executable_.extract(executable.handle);
    if (!entry) return;
    lock.unlock();
    for (const CodeObject* object : entry.mapped()) {
        for (const Kernel* kernel : object->kernels) by_address_.take(kernel->address);
        clients_.tell(&keel_hsa_client::on_code_object_unload, object);
    }
}

const Kernel& Kernels::add_nameless(uint64_t address) {
    const Kernel* nameless = nullptr;
    support::on_own_stack(process_,
                          [&] { nameless = &make_kernel(address, "(kernel without a symbol)"); });
    by_address_.add(address, nameless);
    return *nameless;
}

}  // namespace keel::hsa_queues
