#include <base/demangle.hpp>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#ifdef KEEL_HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1  // or its header declares that function again, differently
#include <libiberty/demangle.h>
#else
#include <cxxabi.h>
#endif

namespace keel::base {

#ifdef KEEL_HAVE_LIBIBERTY
namespace {

/// A short symbol can repeat its parts into gigabytes. libiberty has allocated nothing when it
/// calls this, so the exception can pass through it.
void append(const char* part, size_t bytes, void* text) {
    constexpr size_t most_bytes = 1 << 20;
    if (static_cast<std::string*>(text)->append(part, bytes).size() > most_bytes)
        throw std::length_error("a demangled name");
}

}  // namespace
#endif

std::string demangled(const std::string& symbol, size_t longest) {
    // Without the first test, a C function called "f" would come out as the type "float".
    if (!symbol.starts_with("_Z") || symbol.size() > longest) return symbol;
#ifdef KEEL_HAVE_LIBIBERTY
    try {
        std::string text;
        const int flags = DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT;
        return cplus_demangle_v3_callback(symbol.c_str(), flags, append, &text) != 0 ? text
                                                                                     : symbol;
    } catch (const std::length_error&) {
        return symbol;
    }
#else
    const std::unique_ptr<char, void (*)(void*)> text(
        abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), free);
    return text ? text.get() : symbol;
#endif
}

}  // namespace keel::base
