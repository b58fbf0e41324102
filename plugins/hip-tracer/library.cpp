#include "library.hpp"

namespace keel::hip {
namespace {

const char* after(const char* text) { return text + strlen(text) + 1; }

}  // namespace

Library::Library(Host host, const keel_hip_shim& shim)
    : host_(host),
      shim_return_(shim.return_address),
      filter_(host.list_option("api"), host.list_option("exclude"), {"__*"}) {
    const keel_search found = keel_find_function(hip_signature_symbol, nullptr);
    if (found.function != nullptr) {
        hip_ = found.library;
        get_device_ = reinterpret_cast<int (*)(int*)>(keel_library_function(&hip_, "hipGetDevice"));
        learn_errors();
    }
    errors_.push_back({});
    filter_.note_unmatched_patterns(host, "HIP", [&](auto test) {
        const char* entry = shim.table;
        while (*entry != '\0' && !test(name_of(entry))) entry = after(after(entry));
        return *entry != '\0';
    });
}

/// From this HIP, whichever release it is. hipGetErrorName neither starts it nor sets an error.
void Library::learn_errors() {
    constexpr int unknown = 999;
    constexpr int highest = 1100;
    const auto error_name =
        reinterpret_cast<const char* (*)(int)>(keel_library_function(&hip_, "hipGetErrorName"));
    for (int code = 0; error_name != nullptr && code <= highest; ++code)
        if (const char* name = error_name(code);
            code == unknown || strcmp(name, "hipErrorUnknown") != 0)
            errors_.push_back({static_cast<uint64_t>(code), name});
}

Function* Library::make_function(const char* entry) const {
    static constexpr keel_type never_enabled{};
    auto* function = new Function(entry, after(entry), errors_.data());
    if (filter_.wants(function->schema.name))
        function->type = host_->declare(host_.get(), &function->schema);
    if (function->type == nullptr) function->type = &never_enabled;
    return function;
}

std::optional<uint32_t> Library::current_device() const {
    int device = 0;
    if (get_device_ == nullptr || get_device_(&device) != 0) return {};
    return device;
}

}  // namespace keel::hip
