// Instructions are found by their bytes rather than decoded in order. A chance match does no harm,
// as each must also lead to a function, an import or data of the expected kind.
#include "symbols_code.hpp"

#include <gelf.h>

#include <cstring>

namespace keel::trace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view call_relative = "\xe8";
constexpr std::string_view jump_relative = "\xe9";
constexpr std::string_view call_through_slot = "\xff\x15";
constexpr std::string_view jump_through_slot = "\xff\x25";
constexpr uint64_t displacement_bytes = 4;

template <class T>
T read(std::string_view bytes) {
    T value{};
    if (bytes.size() >= sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

bool is_runtime_entry(std::string_view name) {
    return name.starts_with("__kmpc_") || name.starts_with("GOMP_");
}

}  // namespace

MachineCode::MachineCode(Dwfl_Module* module) : module_(module) {
    GElf_Addr bias = 0;
    GElf_Ehdr header;
    Elf* elf = dwfl_module_getelf(module, &bias);
    if (gelf_getehdr(elf, &header) != nullptr && header.e_machine == EM_X86_64) elf_ = elf;
}

std::string_view MachineCode::bytes_from(uint64_t address) const {
    size_t size = 0;
    const char* image = elf_rawfile(elf_, &size);
    GElf_Phdr segment;
    for (int i = 0; image != nullptr && gelf_getphdr(elf_, i, &segment) != nullptr; ++i) {
        const uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && offset < segment.p_filesz &&
            segment.p_offset + offset < size)
            return std::string_view(image, size)
                .substr(segment.p_offset + offset, segment.p_filesz - offset);
    }
    return {};
}

MachineCode::Function MachineCode::function_around(uint64_t address) const {
    GElf_Off offset = 0;
    GElf_Sym symbol;
    if (dwfl_module_addrinfo(module_, address, &offset, &symbol, nullptr, nullptr, nullptr) ==
            nullptr ||
        GELF_ST_TYPE(symbol.st_info) != STT_FUNC || offset >= symbol.st_size)
        return {};
    return {address - offset, bytes_from(address - offset).substr(0, symbol.st_size)};
}

uint64_t MachineCode::relative_target(uint64_t displacement_address) const {
    return displacement_address + displacement_bytes +
           static_cast<uint64_t>(read<int32_t>(bytes_from(displacement_address)));
}

void MachineCode::read_relocations() {
    if (relocations_read_) return;
    relocations_read_ = true;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf_, section)) != nullptr;) {
        GElf_Shdr header;
        GElf_Shdr symbols_header;
        if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_RELA) continue;
        Elf_Scn* symbols = elf_getscn(elf_, header.sh_link);
        if (gelf_getshdr(symbols, &symbols_header) == nullptr) continue;
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(elf_getdata(section, nullptr), i, &entry) != nullptr; ++i) {
            GElf_Sym symbol;
            if (GELF_R_TYPE(entry.r_info) == R_X86_64_RELATIVE)
                pointers_[entry.r_offset] = static_cast<uint64_t>(entry.r_addend);
            else if (gelf_getsym(elf_getdata(symbols, nullptr),
                                 static_cast<int>(GELF_R_SYM(entry.r_info)), &symbol) != nullptr)
                if (const char* name = elf_strptr(elf_, symbols_header.sh_link, symbol.st_name))
                    imports_[entry.r_offset] = name;
        }
    }
}

std::string_view MachineCode::import_through(uint64_t slot) {
    read_relocations();
    const auto found = imports_.find(slot);
    return found != imports_.end() ? found->second : "";
}

std::string_view MachineCode::import_at(uint64_t stub) {
    for (const std::string_view prefix : {"\xf3\x0f\x1e\xfa"sv, "\xf2"sv})  // endbr64, bnd
        if (bytes_from(stub).starts_with(prefix)) stub += prefix.size();
    return bytes_from(stub).starts_with(jump_through_slot)
               ? import_through(relative_target(stub + jump_through_slot.size()))
               : "";
}

std::vector<MachineCode::Call> MachineCode::runtime_jumps(uint64_t function_address, int depth) {
    const Function function = function_around(function_address);
    std::vector<Call> jumps;
    if (function.begin != function_address) return jumps;
    for (size_t i = 0; i < function.code.size(); ++i) {
        const uint64_t address = function.begin + i;
        std::string_view import;
        if (function.code.substr(i).starts_with(jump_through_slot)) {
            import = import_through(relative_target(address + jump_through_slot.size()));
        } else if (function.code.substr(i).starts_with(jump_relative)) {
            const uint64_t target = relative_target(address + jump_relative.size());
            if (target - function.begin < function.code.size()) continue;
            import = import_at(target);
            if (import.empty() && depth > 0 && !bytes_from(target).empty())
                for (const Call& jump : runtime_jumps(target, depth - 1)) jumps.push_back(jump);
        }
        if (is_runtime_entry(import)) jumps.push_back({address, import});
    }
    return jumps;
}

std::string_view MachineCode::import_called_before(uint64_t address) {
    const uint64_t displacement = address - displacement_bytes;
    const uint64_t target = relative_target(displacement);
    if (bytes_from(displacement - call_through_slot.size()).starts_with(call_through_slot))
        return import_through(target);
    return bytes_from(displacement - call_relative.size()).starts_with(call_relative)
               ? import_at(target)
               : "";
}

MachineCode::Call MachineCode::call_returning_to(uint64_t address) {
    constexpr int most_tail_calls = 3;
    const uint64_t displacement = address - displacement_bytes;
    const uint64_t target = relative_target(displacement);
    if (const std::string_view import = import_called_before(address);
        !import.empty() ||
        !bytes_from(displacement - call_relative.size()).starts_with(call_relative))
        return {address - 1, import};
    const std::vector<Call> jumps = runtime_jumps(target, most_tail_calls);
    return jumps.size() == 1 ? jumps[0] : Call{jumps.empty() ? address - 1 : target};
}

// Goes back from the call through the moves between registers, to the load of a constant.
uint64_t MachineCode::first_argument(uint64_t call,
                                     const std::function<bool(uint64_t)>& is_plausible) {
    constexpr unsigned rdi = 7;
    const Function function = function_around(call);
    unsigned wanted = rdi;
    for (size_t i = function.code.empty() ? 0 : call - function.begin; i-- > 0;) {
        if (i + 3 > function.code.size()) continue;
        const auto byte = [&](size_t at) { return static_cast<uint8_t>(function.code[at]); };
        const uint8_t modrm = byte(i + 2);
        const bool is_wide = (byte(i) & 0xfa) == 0x48;  // REX.W, with REX.R and REX.B free
        const unsigned reg = (byte(i) & 4) << 1 | (modrm >> 3 & 7);
        const unsigned rm = (byte(i) & 1) << 3 | (modrm & 7);
        if (is_wide && byte(i + 1) == 0x89 && modrm >> 6 == 3 && rm == wanted) {  // mov reg, rm
            wanted = reg;
        } else if (is_wide && byte(i + 1) == 0x8d && (modrm & 0xc7) == 5 && reg == wanted) {
            const uint64_t value = relative_target(function.begin + i + 3);  // lea x(%rip), reg
            return is_plausible(value) ? value : 0;
        } else if (byte(i) == 0xb8 + wanted % 8) {  // mov $x, reg: code that is not relocatable
            const uint64_t value = read<uint32_t>(function.code.substr(i + 1));
            if (is_plausible(value)) return value;
        }
    }
    return 0;
}

std::string_view MachineCode::string_behind(uint64_t address) {
    read_relocations();
    const auto found = pointers_.find(address);
    const std::string_view bytes =
        bytes_from(found != pointers_.end() ? found->second : read<uint64_t>(bytes_from(address)));
    return bytes.substr(0, bytes.find('\0'));
}

}  // namespace keel::trace
