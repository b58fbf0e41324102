#include "labels.hpp"

#include <cxxabi.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <keel/cpp/plugin.hpp>
#include <memory>

namespace keel::kokkos {
namespace {

struct Type {
    std::string mangled;
    std::string plain;
};

/// A hash table that only grows. Types that find no place near their own stay mangled.
constinit std::array<std::atomic<const Type*>, 8192> types{};
constexpr size_t most_probes = 32;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Whether a label starts as the mangled name of a class does: with the length of its name, with N
/// if it is in a namespace, or with Z if it is local to a function, as a lambda is. "2D" and "3DFT"
/// would demangle too, but are not meant as types, so a name must have five letters.
bool may_be_type(const char* label) {
    if (is_digit(label[0])) return is_digit(label[1]) || label[0] >= '5';
    return (label[0] == 'N' || label[0] == 'Z') &&
           (is_digit(label[1]) || (label[1] != '\0' && std::strchr("LNSZ", label[1]) != nullptr));
}

/// A functor with a tag is "FUNCTOR/TAG".
std::string demangled(const std::string& label) {
    if (const size_t slash = label.find('/'); slash != std::string::npos)
        return demangled(label.substr(0, slash)) + "/" + demangled(label.substr(slash + 1));
    const std::unique_ptr<char, decltype(&free)> plain(
        abi::__cxa_demangle(label.c_str(), nullptr, nullptr, nullptr), free);
    return plain != nullptr && label.size() > 2 ? plain.get() : label;
}

/// The demangler takes much stack.
const Type* make_type(const char* label, const keel_process_service& process) {
    struct Request {
        const char* label;
        const Type* made = nullptr;
    } request{label};
    process.on_own_stack(
        [](void* user) {
            auto& self = *static_cast<Request*>(user);
            failure_of([&] { self.made = new Type{self.label, demangled(self.label)}; });
        },
        &request);
    return request.made;
}

}  // namespace

const char* readable(const char* label, const keel_process_service& process) {
    if (!may_be_type(label)) return label;
    const std::string_view text = label;
    const size_t hash = std::hash<std::string_view>()(text);
    for (size_t probe = 0; probe < most_probes; ++probe) {
        std::atomic<const Type*>& slot = types[(hash + probe) % types.size()];
        const Type* known = slot.load(std::memory_order_acquire);
        if (known == nullptr) {
            const Type* made = make_type(label, process);
            if (made == nullptr) break;
            if (slot.compare_exchange_strong(known, made)) return made->plain.c_str();
            delete made;
        }
        if (known->mangled == text) return known->plain.c_str();
    }
    return label;
}

}  // namespace keel::kokkos
