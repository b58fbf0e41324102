// The layout and the numbers are those of LLVM's AMDGPUUsage. A test compares each chip's flags,
// code and kernel descriptor with what clang makes of an empty kernel.
#include "code_object.hpp"

#include <elf.h>

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

namespace keel::self_test {
namespace {

constexpr uint32_t any_xnack = 0x100, any_sramecc = 0x400, any_both = any_xnack | any_sramecc;
/// Older chips are told of their scratch memory in four registers. Two of gfx11 must be given 15,
/// or they set up the others wrongly.
constexpr uint32_t for_scratch = 4, padded = 15;

constexpr Chip chips[] = {
    {"gfx900", 0x2c | any_xnack, 9, for_scratch},
    {"gfx902", 0x2d | any_xnack, 9, for_scratch},
    {"gfx906", 0x2f | any_both, 9, for_scratch},
    {"gfx908", 0x30 | any_both, 9, for_scratch},
    {"gfx90a", 0x3f | any_both, 9, for_scratch},
    {"gfx90c", 0x32 | any_xnack, 9, for_scratch},
    {"gfx942", 0x4c | any_both, 9, 0},
    {"gfx950", 0x4f | any_both, 9, 0},
    {"gfx1010", 0x33 | any_xnack, 10, for_scratch},
    {"gfx1011", 0x34 | any_xnack, 10, for_scratch},
    {"gfx1012", 0x35 | any_xnack, 10, for_scratch},
    {"gfx1030", 0x36, 10, for_scratch},
    {"gfx1031", 0x37, 10, for_scratch},
    {"gfx1032", 0x38, 10, for_scratch},
    {"gfx1033", 0x39, 10, for_scratch},
    {"gfx1034", 0x3e, 10, for_scratch},
    {"gfx1035", 0x3d, 10, for_scratch},
    {"gfx1036", 0x45, 10, for_scratch},
    {"gfx1100", 0x41, 11, padded},
    {"gfx1101", 0x46, 11, 0},
    {"gfx1102", 0x47, 11, padded},
    {"gfx1103", 0x44, 11, 0},
    {"gfx1150", 0x43, 11, 0},
    {"gfx1151", 0x4a, 11, 0},
    {"gfx1152", 0x55, 11, 0},
    {"gfx1153", 0x58, 11, 0},
    {"gfx1200", 0x48, 12, 0},
    {"gfx1201", 0x4e, 12, 0},
};

struct alignas(64) KernelDescriptor {
    uint32_t segment_sizes[4];
    int64_t entry_offset;
    uint32_t reserved[6];
    uint32_t resources1;
    uint32_t resources2;
    uint16_t properties;
    uint16_t kernarg_preload;
    uint32_t reserved_tail;
};
static_assert(std::has_unique_object_representations_v<KernelDescriptor>, "the GPU reads it all");

KernelDescriptor descriptor_for(const Chip& chip, int64_t entry_offset) {
    constexpr uint32_t keep_denormals = 0xf << 16, dx10_clamp = 1 << 21, ieee_mode = 1 << 23;
    constexpr uint32_t wgp_mode = 1 << 29, memory_ordered = 1 << 30, workgroup_id_x = 1 << 7;
    constexpr uint16_t private_segment_buffer = 1, wave32 = 1 << 10;
    KernelDescriptor descriptor{.entry_offset = entry_offset,
                                .resources1 = keep_denormals,
                                .resources2 = workgroup_id_x | chip.user_sgprs << 1};
    if (chip.generation < 12) descriptor.resources1 |= dx10_clamp | ieee_mode;
    if (chip.generation > 9) descriptor.resources1 |= wgp_mode | memory_ordered;
    if (chip.wave_items() == 32) descriptor.properties |= wave32;
    if (chip.user_sgprs == for_scratch) descriptor.properties |= private_segment_buffer;
    return descriptor;
}

/// What HIP needs to launch the kernels.
std::vector<uint8_t> metadata_for(const Chip& chip) {
    using Json = nlohmann::json;
    Json kernels = Json::array();
    for (const std::string name : kernel_names)
        kernels.push_back({{".name", name},
                           {".symbol", name + ".kd"},
                           {".args", Json::array()},
                           {".kernarg_segment_size", 0},
                           {".kernarg_segment_align", 4},
                           {".group_segment_fixed_size", 0},
                           {".private_segment_fixed_size", 0},
                           {".max_flat_workgroup_size", workgroup_items},
                           {".wavefront_size", chip.wave_items()},
                           {".sgpr_count", chip.user_sgprs},
                           {".vgpr_count", 0}});
    return Json::to_msgpack({{"amdhsa.version", {1, 1}},
                             {"amdhsa.target", "amdgcn-amd-amdhsa--" + std::string(chip.name)},
                             {"amdhsa.kernels", kernels}});
}

constexpr uint32_t kernel_count = kernel_names.size();
constexpr uint32_t symbol_count = 1 + 2 * kernel_count;
enum Section : uint16_t {
    none,
    note,
    dynsym,
    hash,
    dynstr,
    dynamic,
    rodata,
    text,
    symtab,
    shstrtab,
    strtab,
    count
};

/// The whole file. It is loaded as one segment, so each part's address is its offset.
struct Image {
    Elf64_Ehdr header;
    Elf64_Phdr segments[3];
    struct {
        Elf64_Nhdr header;
        char owner[8];
        uint8_t metadata[1024];
    } note;
    Elf64_Sym symbols[symbol_count];
    struct {
        uint32_t bucket_count, chain_count, bucket, chains[symbol_count];
    } hash;
    char strings[256];
    Elf64_Dyn dynamic[6];
    KernelDescriptor descriptors[kernel_count];
    /// A GPU fetches up to 1 KiB ahead of the instruction that it runs.
    alignas(256) uint32_t code[kernel_count][512];
    Elf64_Shdr sections[Section::count];
};

class Builder {
public:
    explicit Builder(const Chip& chip) : chip_(chip) {
        add_header();
        add_note();
        for (uint32_t kernel = 0; kernel < kernel_count; ++kernel) add_kernel(kernel);
        add_tables();
    }

    [[nodiscard]] std::vector<char> bytes() const {
        const auto* first = reinterpret_cast<const char*>(&image_);
        return {first, first + sizeof image_};
    }

private:
    [[nodiscard]] uint64_t offset_of(const void* part) const {
        return static_cast<const char*>(part) - reinterpret_cast<const char*>(&image_);
    }

    uint32_t add_string(const std::string& string) {
        const uint32_t offset = string_bytes_;
        string_bytes_ += string.copy(image_.strings + offset, string.size()) + 1;
        return offset;
    }

    Elf64_Shdr& add_section(Section section, const char* name, uint32_t type, const void* part,
                            uint64_t bytes, uint64_t alignment) {
        const uint64_t at = offset_of(part);
        return image_.sections[section] = {add_string(name), type, SHF_ALLOC, at, at, bytes, 0, 0,
                                           alignment};
    }

    void add_header() {
        constexpr uint8_t amdgpu_hsa_abi = 64, version_4 = 2;
        image_.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                     EV_CURRENT, amdgpu_hsa_abi, version_4},
                         .e_type = ET_DYN,
                         .e_machine = EM_AMDGPU,
                         .e_version = EV_CURRENT,
                         .e_phoff = offset_of(image_.segments),
                         .e_shoff = offset_of(image_.sections),
                         .e_flags = chip_.elf_flags,
                         .e_ehsize = sizeof(Elf64_Ehdr),
                         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = static_cast<uint16_t>(std::size(image_.segments)),
                         .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = Section::count,
                         .e_shstrndx = shstrtab};
        const uint64_t loaded_bytes = image_.header.e_shoff;
        image_.segments[0] = {PT_LOAD, PF_R | PF_X, 0, 0, 0, loaded_bytes, loaded_bytes, 4096};
    }

    static Elf64_Phdr segment_of(uint32_t type, const Elf64_Shdr& section) {
        const uint64_t at = section.sh_offset;
        return {type, PF_R, at, at, at, section.sh_size, section.sh_size, section.sh_addralign};
    }

    void add_note() {
        constexpr uint32_t amdgpu_metadata = 32;
        const std::vector<uint8_t> metadata = metadata_for(chip_);
        const auto bytes = static_cast<uint32_t>(metadata.size());
        if (bytes > sizeof image_.note.metadata) throw std::logic_error("too much metadata");
        image_.note = {{sizeof "AMDGPU", bytes, amdgpu_metadata}, "AMDGPU"};
        std::ranges::copy(metadata, image_.note.metadata);
        const uint64_t note_bytes = offsetof(decltype(image_.note), metadata) + (bytes + 3) / 4 * 4;
        image_.segments[1] =
            segment_of(PT_NOTE, add_section(note, ".note", SHT_NOTE, &image_.note, note_bytes, 4));
    }

    void add_kernel(uint32_t kernel) {
        const uint32_t s_endpgm = chip_.generation < 11 ? 0xbf810000 : 0xbfb00000;
        std::ranges::fill(image_.code[kernel], s_endpgm);
        const uint64_t code = offset_of(image_.code[kernel]);
        const uint64_t descriptor = offset_of(&image_.descriptors[kernel]);
        image_.descriptors[kernel] = descriptor_for(chip_, static_cast<int64_t>(code - descriptor));
        const std::string name = kernel_names[kernel];
        image_.symbols[1 + 2 * kernel] = {
            add_string(name), ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), STV_PROTECTED, text, code,
            sizeof s_endpgm};
        image_.symbols[2 + 2 * kernel] = {add_string(name + ".kd"),
                                          ELF64_ST_INFO(STB_GLOBAL, STT_OBJECT),
                                          STV_PROTECTED,
                                          rodata,
                                          descriptor,
                                          sizeof(KernelDescriptor)};
    }

    void add_symbols(Section section, const char* name, uint32_t type, Section names) {
        Elf64_Shdr& table =
            add_section(section, name, type, image_.symbols, sizeof image_.symbols, 8);
        table.sh_link = names;
        table.sh_info = 1;
        table.sh_entsize = sizeof(Elf64_Sym);
    }

    void add_tables() {
        Image& image = image_;
        // One bucket, whose chain has every symbol.
        image.hash = {1, symbol_count, symbol_count - 1};
        for (uint32_t symbol = 1; symbol < symbol_count; ++symbol)
            image.hash.chains[symbol] = symbol - 1;
        add_section(hash, ".hash", SHT_HASH, &image.hash, sizeof image.hash, 4).sh_link = dynsym;
        add_section(rodata, ".rodata", SHT_PROGBITS, image.descriptors, sizeof image.descriptors,
                    alignof(KernelDescriptor));
        add_section(text, ".text", SHT_PROGBITS, image.code, sizeof image.code, 256).sh_flags |=
            SHF_EXECINSTR;
        // The runtimes look for each of these by its name, but they can share their bytes.
        for (const auto& [section, name] :
             {std::pair(dynstr, ".dynstr"), {shstrtab, ".shstrtab"}, {strtab, ".strtab"}})
            add_section(section, name, SHT_STRTAB, image.strings, sizeof image.strings, 1);
        add_symbols(dynsym, ".dynsym", SHT_DYNSYM, dynstr);
        add_symbols(symtab, ".symtab", SHT_SYMTAB, strtab);

        const Elf64_Dyn entries[] = {{DT_SYMTAB, {offset_of(image.symbols)}},
                                     {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                     {DT_STRTAB, {offset_of(image.strings)}},
                                     {DT_STRSZ, {sizeof image.strings}},
                                     {DT_HASH, {offset_of(&image.hash)}}};
        std::ranges::copy(entries, image.dynamic);
        Elf64_Shdr& section =
            add_section(dynamic, ".dynamic", SHT_DYNAMIC, image.dynamic, sizeof image.dynamic, 8);
        section.sh_link = dynstr;
        section.sh_entsize = sizeof(Elf64_Dyn);
        image.segments[2] = segment_of(PT_DYNAMIC, section);
    }

    const Chip& chip_;
    Image image_{};
    uint32_t string_bytes_ = 1;
};

}  // namespace

std::span<const Chip> known_chips() { return chips; }

const Chip* find_chip(std::string_view name) {
    const Chip* found = std::ranges::find(chips, name, &Chip::name);
    return found != std::end(chips) ? found : nullptr;
}

std::vector<char> code_object_for(const Chip& chip) { return Builder(chip).bytes(); }

}  // namespace keel::self_test
