#include "symbols_index.hpp"

#include <algorithm>
#include <cstring>

namespace keel::trace {

SymbolIndex::SymbolIndex(Dwfl_Module* module) {
    for (int i = 1, count = dwfl_module_getsymtab(module); i < count; ++i) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char* name =
            dwfl_module_getsym_info(module, i, &symbol, &address, nullptr, nullptr, nullptr);
        // In a stripped file, a symbol with no size may be far from the code that follows it.
        if (name != nullptr && *name != '\0' && symbol.st_shndx != SHN_UNDEF &&
            symbol.st_size != 0 && GELF_ST_TYPE(symbol.st_info) != STT_OBJECT &&
            GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            entries_.push_back({address, symbol.st_size, name});
    }
    // Of several names for one function, the last is used: "read" and not "__libc_read".
    std::ranges::stable_sort(entries_, [](const Entry& a, const Entry& b) {
        return a.begin != b.begin ? a.begin < b.begin
                                  : std::strspn(a.name, "_") > std::strspn(b.name, "_");
    });
}

SymbolIndex::Entry SymbolIndex::at(uint64_t address) const {
    const auto next = std::ranges::upper_bound(entries_, address, {}, &Entry::begin);
    return next != entries_.begin() && address - next[-1].begin < next[-1].size ? next[-1]
                                                                                : Entry();
}

}  // namespace keel::trace
