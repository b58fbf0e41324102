#include "symbols.hpp"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <cstring>
#include <map>
#include <optional>
#include <stdexcept>
#include <utility>

#include "symbols_code.hpp"
#include "symbols_index.hpp"
#include "symbols_names.hpp"
#include "symbols_unit.hpp"
#include "symbols_zstd.hpp"

namespace keel::trace {
namespace {

constexpr Dwfl_Callbacks callbacks{
    dwfl_build_id_find_elf,
    [](auto... arguments) {
        return with_zstd_sections_unpacked(dwfl_standard_find_debuginfo(arguments...));
    },
    dwfl_offline_section_address, nullptr};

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
        if (!std::exchange(has_indexed_units, true)) index_units();
        auto range = ranges.upper_bound(address);
        if (range == ranges.begin() || address >= (--range)->second.end) return nullptr;
        return &units.try_emplace(range->second.unit.addr, range->second.unit).first->second;
    }

    [[nodiscard]] std::string_view elf_symbol(uint64_t address, GElf_Off& offset) const {
        const SymbolIndex::Entry symbol = index->at(address);
        offset = address - symbol.begin;
        const std::string_view name = symbol.name;
        return name.substr(0, name.find('@'));  // less its version
    }

    Symbol describe(uint64_t address) {
        Symbol symbol;
        GElf_Off offset = 0;
        const std::string_view name = elf_symbol(address, offset);
        if (Unit* unit = unit_at(address)) {
            symbol = unit->functions_at(address, name, !name.empty() && offset == 0).front();
        } else {
            symbol.function = source_name(name, false);
        }
        return symbol;
    }

    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{dwfl_begin(&callbacks), dwfl_end};
    Dwfl_Module* module = nullptr;
    std::optional<MachineCode> code;
    std::optional<SymbolIndex> index;
    bool has_indexed_units = false;
    std::map<uint64_t, Range> ranges;  // by their first address
    std::map<const void*, Unit> units;
};

SymbolFile::SymbolFile(const std::string& path, const std::string& build_id) : state_(new State) {
    const int file = with_zstd_sections_unpacked(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file < 0) throw std::runtime_error(std::strerror(errno));
    state_->module =
        dwfl_report_elf(state_->session.get(), path.c_str(), path.c_str(), file, 0, true);
    if (state_->module == nullptr) {
        close(file);
        throw std::runtime_error(dwfl_errmsg(-1));
    }
    dwfl_report_end(state_->session.get(), nullptr, nullptr);

    const unsigned char* bits = nullptr;
    GElf_Addr unused = 0;
    const int bytes = dwfl_module_build_id(state_->module, &bits, &unused);
    if (!build_id.empty() && (bytes <= 0 || build_id != std::string(bits, bits + bytes)))
        throw std::runtime_error("it was rebuilt after the run");
    state_->code.emplace(state_->module);
    state_->index.emplace(state_->module);
}

SymbolFile::~SymbolFile() = default;

std::string SymbolFile::name_at(uint64_t address) {
    GElf_Off offset = 0;
    return source_name(state_->elf_symbol(address, offset), false);
}

std::vector<Symbol> SymbolFile::functions_at(uint64_t address, bool is_return) {
    const uint64_t inside = address - is_return;
    Unit* unit = state_->unit_at(inside);
    if (unit == nullptr) return {{name_at(inside)}};
    GElf_Off offset = 0;
    std::vector<Symbol> functions = unit->functions_at(inside, state_->elf_symbol(inside, offset));
    // The line table often misplaces a call of an OpenMP runtime.
    const std::string_view import = is_return ? state_->code->import_called_before(address) : "";
    if (import.starts_with("GOMP_") || import.starts_with("__kmpc_") ||
        import.starts_with("__tgt_"))
        if (const Symbol call = resolve_return(address);
            call.line != 0 && call.file == functions[0].file)
            functions[0].line = call.line;
    return functions;
}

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
