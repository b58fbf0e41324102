#include "loaded_symbols.hpp"

#include <keel/loaded.h>

#include <algorithm>
#include <span>
#include <string_view>

namespace keel::loader {
namespace {

/// Whether these tables are in the order in which GNU ld writes them. Tools such as patchelf move
/// them.
bool names_follow_symbols(const keel_library& library) {
    const auto* symbols = reinterpret_cast<const char*>(library.symbols);
    const auto* versions = reinterpret_cast<const char*>(library.versions);
    return symbols < library.names && library.names < versions;
}

/// The part of the symbol table that has the library's imports. A GNU hash table leaves them out,
/// and its second word is the index of the first symbol that it covers. That of the older kind of
/// table is the number of all symbols.
std::span<const ElfW(Sym)> symbols_with_imports(const keel_library& library) {
    const uint32_t* table = library.gnu_hash != nullptr ? library.gnu_hash : library.hash;
    if (table == nullptr) return {};
    // If nothing is exported, GNU ld writes a table of one bucket that starts at symbol 1. It puts
    // the names right after the symbols, which gives their number.
    const auto* names = reinterpret_cast<const ElfW(Sym)*>(library.names);
    const bool is_empty = table == library.gnu_hash && table[0] == 1 && table[1] == 1;
    if (is_empty && names_follow_symbols(library)) return {library.symbols, names};
    return {library.symbols, table[1]};
}

bool uses_keel_or_any_of(const keel_library& library, const std::vector<std::string>& names) {
    bool imports_dlsym = false;
    bool imports_dlopen = false;
    for (const ElfW(Sym) & symbol : symbols_with_imports(library)) {
        if (symbol.st_shndx != SHN_UNDEF) continue;
        const std::string_view import = library.names + symbol.st_name;
        const auto starts_import = [&](const std::string& name) {
            return import.starts_with(name);
        };
        if (import.starts_with("keel_") || std::ranges::any_of(names, starts_import)) return true;
        if (import == "dlsym" && ELF64_ST_BIND(symbol.st_info) == STB_WEAK) return true;
        imports_dlsym |= import == "dlsym";
        imports_dlopen |= import == "dlopen";
    }
    // keel/markers.h looks for Keel through a weak dlsym, which becomes an ordinary import if the
    // program has a use of its own. Code that opens no library can only be looking for a loaded
    // one.
    return (imports_dlsym && !imports_dlopen) ||
           std::ranges::any_of(names, [&](const std::string& name) {
               return keel_library_function(&library, name.c_str()) != nullptr;
           });
}

int search_library(dl_phdr_info* info, size_t /*size*/, void* names) {
    const keel_library library = keel_library_of(info);
    const bool is_keel =
        keel_library_holds(&library, reinterpret_cast<void*>(search_library)) != 0 ||
        std::string_view(library.path).find("/shims/libkeel") != std::string_view::npos ||
        keel_library_function(&library, "keel_shim_marker") != nullptr;
    return !is_keel &&
           uses_keel_or_any_of(library, *static_cast<const std::vector<std::string>*>(names));
}

}  // namespace

bool program_uses_keel_or_any_of(const std::vector<std::string>& names) {
    return dl_iterate_phdr(search_library, const_cast<std::vector<std::string>*>(&names)) != 0;
}

}  // namespace keel::loader
