// The function symbols of a library, by address. libdw's own search reads the whole table for each
// address, and a library of PyTorch's has half a million.
#pragma once

#include <elfutils/libdwfl.h>

#include <string_view>
#include <vector>

namespace keel::trace {

class SymbolIndex {
public:
    explicit SymbolIndex(Dwfl_Module* module);

    struct Entry {
        uint64_t begin = 0;
        uint64_t size = 0;
        const char* name = "";
    };
    /// A blank entry if no symbol covers the address.
    [[nodiscard]] Entry at(uint64_t address) const;

private:
    std::vector<Entry> entries_;
};

}  // namespace keel::trace
