#include "symbols.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <base/text.hpp>
#include <charconv>
#include <filesystem>
#include <map>
#include <optional>
#include <stdexcept>

#include "symbols_code.hpp"
#include "symbols_names.hpp"

namespace keel::trace {
namespace {

constexpr Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                   dwfl_offline_section_address, nullptr};

/// Follows an inlined or out-of-line instance to its declaration.
std::string_view text_of(Dwarf_Die& die, unsigned name) {
    Dwarf_Attribute attribute;
    const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
    return text != nullptr ? text : "";
}

std::string_view symbol_of(Dwarf_Die& function) {
    const std::string_view linkage = text_of(function, DW_AT_linkage_name);
    return linkage.empty() ? text_of(function, DW_AT_name) : linkage;
}

/// A compilation unit.
class Unit {
public:
    explicit Unit(const Dwarf_Die& die) : die_(die) {
        const int language = dwarf_srclang(&die_);
        is_fortran_ = language == DW_LANG_Fortran77 || language == DW_LANG_Fortran90 ||
                      language == DW_LANG_Fortran95 || language == DW_LANG_Fortran03 ||
                      language == DW_LANG_Fortran08;
        collect_functions(die_, 0);
    }

    [[nodiscard]] bool is_fortran() const { return is_fortran_; }

    /// `is_entry` asks for the first of the lines at a function's first address, which is that of
    /// its heading or directive.
    void find_line(uint64_t address, bool is_entry, Symbol& symbol) {
        Dwarf_Line* row = is_entry ? first_row_at(address) : dwarf_getsrc_die(&die_, address);
        int line = 0;
        const char* file = dwarf_linesrc(row, nullptr, nullptr);
        if (file == nullptr || dwarf_lineno(row, &line) != 0) return;
        symbol.file =
            (std::filesystem::path(text_of(die_, DW_AT_comp_dir)) / file).lexically_normal();
        symbol.line = static_cast<uint32_t>(line);
    }

    /// The innermost function at `address`. `elf_symbol` is the name of the outermost.
    std::string function_at(uint64_t address, std::string_view elf_symbol, const Symbol& place) {
        std::string_view symbol = elf_symbol;
        for (Dwarf_Die& function : functions_) {
            if (dwarf_haspc(&function, address) <= 0) continue;
            // GCC describes a static C++ function by its bare name only.
            const bool keep =
                dwarf_tag(&function) == DW_TAG_subprogram && elf_symbol.starts_with("_Z");
            symbol = keep ? elf_symbol : symbol_of(function);
        }
        const std::string name = source_name(symbol, is_fortran_);
        if (name == "main" && !fortran_program_.empty()) return fortran_program_;
        return name.empty() ? function_declared_before(place) : name;
    }

private:
    /// Outer ones come first. GCC puts an outlined body inside a function that does not cover its
    /// addresses, so libdw's own search by address misses it.
    void collect_functions(Dwarf_Die& parent, int depth) {
        constexpr int deepest = 256;
        Dwarf_Die die;
        if (depth > deepest || dwarf_child(&parent, &die) != 0) return;
        do {
            const int tag = dwarf_tag(&die);
            if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
                dwarf_hasattr(&die, DW_AT_declaration) == 0)
                functions_.push_back(die);
            if (is_fortran_ && dwarf_hasattr(&die, DW_AT_main_subprogram) != 0)
                fortran_program_ = source_name(text_of(die, DW_AT_name), false);
            collect_functions(die, depth + 1);
        } while (dwarf_siblingof(&die, &die) == 0);
    }

    Dwarf_Line* first_row_at(uint64_t address) {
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

    /// Clang's task bodies say nothing of the function that they were written in.
    std::string function_declared_before(const Symbol& place) {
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

    Dwarf_Die die_;
    bool is_fortran_;
    std::string fortran_program_;
    std::vector<Dwarf_Die> functions_;
};

/// The line in the text of an ident_t, ";file;function;line;column;;", or 0.
uint32_t line_in_ident(std::string_view text) {
    if (!text.starts_with(';') || !text.ends_with(";;")) return 0;
    text.remove_suffix(2);
    text = text.substr(0, text.rfind(';'));
    text.remove_prefix(text.rfind(';') + 1);
    uint32_t line = 0;
    std::from_chars(text.data(), text.data() + text.size(), line);
    return line;
}

}  // namespace

struct SymbolFile::State {
    struct Range {
        uint64_t end;
        Dwarf_Die unit;
    };

    /// Clang writes no .debug_aranges, on which libdw's own search relies.
    void index_units() {
        Dwarf_Addr bias = 0;
        for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias));) {
            Dwarf_Addr base = 0;
            Dwarf_Addr begin = 0;
            Dwarf_Addr end = 0;
            for (ptrdiff_t next = 0; (next = dwarf_ranges(unit, next, &base, &begin, &end)) > 0;)
                if (begin != 0 && begin < end) ranges[begin] = {end, *unit};
        }
    }

    Unit* unit_at(uint64_t address) {
        auto range = ranges.upper_bound(address);
        if (range == ranges.begin() || address >= (--range)->second.end) return nullptr;
        return &units.try_emplace(range->second.unit.addr, range->second.unit).first->second;
    }

    [[nodiscard]] std::string_view elf_symbol(uint64_t address, GElf_Off& offset) const {
        GElf_Sym symbol;
        const char* name =
            dwfl_module_addrinfo(module, address, &offset, &symbol, nullptr, nullptr, nullptr);
        // In a stripped file, the nearest symbol may be far away and have no size.
        return name != nullptr && offset < symbol.st_size ? name : "";
    }

    Symbol describe(uint64_t address) {
        Symbol symbol;
        GElf_Off offset = 0;
        const std::string_view name = elf_symbol(address, offset);
        if (Unit* unit = unit_at(address)) {
            unit->find_line(address, !name.empty() && offset == 0, symbol);
            symbol.function = unit->function_at(address, name, symbol);
        } else {
            symbol.function = source_name(name, false);
        }
        return symbol;
    }

    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{dwfl_begin(&callbacks), dwfl_end};
    Dwfl_Module* module = nullptr;
    std::optional<MachineCode> code;
    std::map<uint64_t, Range> ranges;  // by their first address
    std::map<const void*, Unit> units;
};

SymbolFile::SymbolFile(const std::string& path, const std::string& build_id) : state_(new State) {
    state_->module =
        dwfl_report_elf(state_->session.get(), path.c_str(), path.c_str(), -1, 0, true);
    if (state_->module == nullptr) throw std::runtime_error(dwfl_errmsg(-1));
    dwfl_report_end(state_->session.get(), nullptr, nullptr);

    const unsigned char* bits = nullptr;
    GElf_Addr unused = 0;
    const int bytes = dwfl_module_build_id(state_->module, &bits, &unused);
    if (!build_id.empty() && (bytes <= 0 || build_id != std::string(bits, bits + bytes)))
        throw std::runtime_error("it was rebuilt after the run");
    state_->code.emplace(state_->module);
    state_->index_units();
}

SymbolFile::~SymbolFile() = default;

Symbol SymbolFile::resolve_return(uint64_t address) {
    MachineCode& code = *state_->code;
    const MachineCode::Call call = code.call_returning_to(address);

    // GCC gives the call the line of some statement nearby, but the body that it passes starts at
    // the directive.
    if (call.import.starts_with("GOMP_parallel") || call.import.starts_with("GOMP_task") ||
        call.import == "GOMP_teams_reg") {
        const uint64_t body = code.first_argument(call.address, [this](uint64_t value) {
            GElf_Off offset = 0;
            return state_->elf_symbol(value, offset).find("._omp_fn.") != std::string_view::npos &&
                   offset == 0;
        });
        if (body != 0) return state_->describe(body);
    }

    // So does Flang, and Clang gives some calls no line, but the ident_t that they pass has it.
    Symbol symbol = state_->describe(call.address);
    const Unit* unit = state_->unit_at(call.address);
    if ((call.import.starts_with("__kmpc_") || call.import.starts_with("__tgt_")) &&
        unit != nullptr && (unit->is_fortran() || symbol.line == 0)) {
        constexpr uint64_t text_offset = 16;
        const auto line_of = [&code](uint64_t ident) {
            return line_in_ident(code.string_behind(ident + text_offset));
        };
        if (const uint64_t ident = code.first_argument(call.address, line_of))
            symbol.line = line_of(ident);
    }
    return symbol;
}

}  // namespace keel::trace
