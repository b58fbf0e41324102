#include "symbols.hpp"

#include <cxxabi.h>
#include <elfutils/libdwfl.h>

#include <stdexcept>

namespace keel::trace {
namespace {

std::string demangled(const char* name) {
    if (!std::string_view(name).starts_with("_Z")) return name;
    const std::unique_ptr<char, decltype(&free)> text(
        abi::__cxa_demangle(name, nullptr, nullptr, nullptr), free);
    return text ? text.get() : name;
}

constexpr Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                   dwfl_offline_section_address, nullptr};

}  // namespace

struct SymbolFile::State {
    std::unique_ptr<Dwfl, decltype(&dwfl_end)> session{dwfl_begin(&callbacks), dwfl_end};
    Dwfl_Module* module = nullptr;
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
}

SymbolFile::~SymbolFile() = default;

Symbol SymbolFile::resolve_return(uint64_t address) {
    Symbol symbol;
    if (const char* name = dwfl_module_addrname(state_->module, address - 1))
        symbol.function = demangled(name);
    if (Dwfl_Line* line = dwfl_module_getsrc(state_->module, address - 1)) {
        int number = 0;
        if (const char* file = dwfl_lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr))
            symbol.file = file;
        symbol.line = static_cast<uint32_t>(number);
    }
    return symbol;
}

}  // namespace keel::trace
