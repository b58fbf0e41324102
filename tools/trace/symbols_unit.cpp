#include "symbols_unit.hpp"

#include <dwarf.h>

#include <base/text.hpp>
#include <filesystem>
#include <utility>

#include "symbols_names.hpp"

namespace keel::trace {
namespace {

/// Follows an inlined or out-of-line instance to its declaration.
std::string_view text_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    return text != nullptr ? text : "";
}

uint64_t number_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    Dwarf_Word number = 0;
    return dwarf_formudata(dwarf_attr(&die, name, &attribute), &number) == 0 ? number : 0;
}

std::string_view symbol_of(Dwarf_Die& function) {
    const std::string_view linkage = text_of(function, DW_AT_linkage_name);
    return linkage.empty() ? text_of(function, DW_AT_name) : linkage;
}

int line_of(Dwarf_Line* row) {
    int line = 0;
    return dwarf_lineno(row, &line) == 0 ? line : 0;
}

}  // namespace

Unit::Unit(const Dwarf_Die& die) : die_(die), contents_(die) {
    uint8_t type = 0;
    if (Dwarf_Die split{};
        dwarf_cu_info(die_.cu, nullptr, &type, nullptr, &split, nullptr, nullptr, nullptr) == 0 &&
        type == DW_UT_skeleton && split.addr != nullptr)
        contents_ = split;
    const int language = dwarf_srclang(&contents_);
    is_fortran_ = language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
                  language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
                  language == DW_LANG_Fortran08;
    collect_functions(contents_, 0);
}

/// GCC puts an outlined body inside a function that does not cover its addresses, so libdw's own
/// search by address misses it.
void Unit::collect_functions(Dwarf_Die& parent, int depth) {
    constexpr int deepest = 256;
    Dwarf_Die die;
    if (depth > deepest || dwarf_child(&parent, &die) != 0) return;
    do {
        const int tag = dwarf_tag(&die);
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            dwarf_hasattr(&die, DW_AT_declaration) == 0) {
            Dwarf_Addr base = 0;
            Dwarf_Addr begin = 0;
            Dwarf_Addr end = 0;
            for (ptrdiff_t next = 0; (next = dwarf_ranges(&die, next, &base, &begin, &end)) > 0;)
                ranges_.push_back({begin, end, functions_.size()});
            functions_.push_back(die);
        }
        if (is_fortran_ && dwarf_hasattr(&die, DW_AT_main_subprogram) != 0)
            fortran_program_ = source_name(text_of(die, DW_AT_name), false);
        collect_functions(die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

Dwarf_Line* Unit::first_row_at(uint64_t address) {
    Dwarf_Lines* rows = nullptr;
    size_t count = 0;
    if (dwarf_getsrclines(&die_, &rows, &count) != 0) return nullptr;
    for (size_t i = 0; i < count; ++i) {
        Dwarf_Line* row = dwarf_onesrcline(rows, i);
        Dwarf_Addr begin = 0;
        bool is_end = false;
        if (dwarf_lineaddr(row, &begin) == 0 && begin == address &&
            dwarf_lineendsequence(row, &is_end) == 0 && !is_end)
            return row;
    }
    return nullptr;
}

Symbol Unit::place_in(const char* file, uint64_t line) {
    if (file == nullptr) return {};
    return {{},
            (std::filesystem::path(text_of(die_, DW_AT_comp_dir)) / file).lexically_normal(),
            static_cast<uint32_t>(line)};
}

Symbol Unit::call_site_of(Dwarf_Die& inlined) {
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(&die_, &files, nullptr) != 0) return {};
    return place_in(dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr),
                    number_of(inlined, DW_AT_call_line));
}

std::string Unit::name_of(std::string_view symbol, const Symbol& place) {
    const std::string name = source_name(symbol, is_fortran_);
    if (name == "main" && !fortran_program_.empty()) return fortran_program_;
    return name.empty() ? function_declared_before(place) : name;
}

/// Clang's task bodies say nothing of the function that they were written in.
std::string Unit::function_declared_before(const Symbol& place) {
    const auto file_name = [](const char* path) {
        return base::base_name(path != nullptr ? path : "");
    };
    std::string best;
    int best_line = 0;
    for (Dwarf_Die& function : functions_) {
        int line = 0;
        if (dwarf_decl_line(&function, &line) != 0 || line <= best_line ||
            static_cast<uint32_t>(line) > place.line ||
            file_name(dwarf_decl_file(&function)) != file_name(place.file.c_str()))
            continue;
        std::string name = source_name(symbol_of(function), is_fortran_);
        if (name.empty()) continue;
        best = std::move(name);
        best_line = line;
    }
    return best;
}

std::vector<Symbol> Unit::functions_at(uint64_t address, std::string_view elf_symbol,
                                       bool is_entry) {
    std::vector<Dwarf_Die*> inlined;  // the outermost first
    std::string_view outermost = elf_symbol;
    for (const Range& range : ranges_) {
        if (address < range.begin || address >= range.end) continue;
        Dwarf_Die& function = functions_[range.function];
        if (dwarf_tag(&function) != DW_TAG_subprogram) {
            inlined.push_back(&function);
            continue;
        }
        inlined.clear();
        // GCC describes a static C++ function by its bare name only.
        outermost = elf_symbol.starts_with("_Z") ? elf_symbol : symbol_of(function);
    }
    Dwarf_Line* row = is_entry ? first_row_at(address) : dwarf_getsrc_die(&die_, address);
    Symbol place =
        place_in(dwarf_linesrc(row, nullptr, nullptr), static_cast<uint64_t>(line_of(row)));
    std::vector<Symbol> functions;
    for (; !inlined.empty(); inlined.pop_back()) {
        const std::string_view symbol = symbol_of(*inlined.back());
        place.function = name_of(symbol, place);
        // Clang inlines the body of a region into a wrapper, which the programmer never wrote.
        if (inlined.size() == 1 && symbol.find("omp_outlined") != std::string_view::npos) {
            outermost = symbol;
            break;
        }
        functions.push_back(std::exchange(place, call_site_of(*inlined.back())));
    }
    place.function = name_of(outermost, place);
    functions.push_back(place);
    return functions;
}

}  // namespace keel::trace
