#include <base/demangle.hpp>
#include <cstdlib>
#include <memory>

#ifdef KEEL_HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1  // or its header declares that function again, differently
#include <libiberty/demangle.h>
#else
#include <cxxabi.h>
#endif

namespace keel::base {

std::string demangled(const std::string& symbol, size_t longest) {
    // Without the first test, a C function called "f" would come out as the type "float".
    if (!symbol.starts_with("_Z") || symbol.size() > longest) return symbol;
#ifdef KEEL_HAVE_LIBIBERTY
    char* text = cplus_demangle_v3(symbol.c_str(), DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT);
#else
    char* text = abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr);
#endif
    const std::unique_ptr<char, void (*)(void*)> owner(text, free);
    return text != nullptr ? text : symbol;
}

}  // namespace keel::base
