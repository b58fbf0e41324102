// The functions and lines of one compilation unit.
#pragma once

#include <elfutils/libdw.h>

#include <string_view>

#include "symbols.hpp"

namespace keel::trace {

class Unit {
public:
    explicit Unit(const Dwarf_Die& die);

    [[nodiscard]] bool is_fortran() const { return is_fortran_; }

    /// As SymbolFile::functions_at. `elf_symbol` is the name of the outermost. `is_entry` asks for
    /// the first of the lines at a function's first address, which is that of its heading or
    /// directive.
    std::vector<Symbol> functions_at(uint64_t address, std::string_view elf_symbol,
                                     bool is_entry = false);

private:
    struct Range {
        uint64_t begin;
        uint64_t end;
        size_t function;
    };

    void collect_functions(Dwarf_Die& parent, int depth);
    Dwarf_Line* first_row_at(uint64_t address);
    Symbol place_in(const char* file, uint64_t line);
    Symbol call_site_of(Dwarf_Die& inlined);
    std::string name_of(std::string_view symbol, const Symbol& place);
    std::string function_declared_before(const Symbol& place);

    Dwarf_Die die_;
    /// The same, unless -gsplit-dwarf has moved all but the lines into a file of their own.
    Dwarf_Die contents_;
    bool is_fortran_;
    std::string fortran_program_;
    std::vector<Dwarf_Die> functions_;  // outer ones first
    std::vector<Range> ranges_;         // in the same order
};

}  // namespace keel::trace
