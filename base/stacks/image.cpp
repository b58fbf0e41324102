#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stacks/image.hpp>

namespace keel::stacks {
namespace {

// Limits that end the reading of damaged headers.
constexpr size_t most_segments = 64;
constexpr uint64_t most_table_bytes = 16 << 10;
constexpr uint32_t longest_build_id = 64;
constexpr uint32_t longest_hash_chain = 1024;

uint32_t gnu_hash_of(std::string_view name) {
    uint32_t hash = 5381;
    for (const unsigned char c : name) hash = hash * 33 + c;
    return hash;
}

uint32_t elf_hash_of(std::string_view name) {
    uint32_t hash = 0;
    for (const unsigned char c : name) {
        hash = (hash << 4) + c;
        hash = (hash ^ (hash & 0xf0000000) >> 24) & 0x0fffffff;
    }
    return hash;
}

}  // namespace

std::optional<Image> Image::at(const Memory& memory, uint64_t address) {
    Elf64_Ehdr header;
    if (!memory.get(address, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_phnum == 0 ||
        header.e_phnum > most_segments)
        return {};
    std::vector<Elf64_Phdr> segments(header.e_phnum);
    if (!memory.read(address + header.e_phoff, segments.data(),
                     segments.size() * sizeof(Elf64_Phdr)))
        return {};
    const auto first = std::ranges::find(segments, Elf64_Word{PT_LOAD}, &Elf64_Phdr::p_type);
    if (first == segments.end()) return {};

    Image image;
    image.bias = address - (first->p_vaddr - first->p_offset);
    for (const Elf64_Phdr& segment : segments) {
        const uint64_t begin = image.bias + segment.p_vaddr;
        const AddressRange table{begin, begin + std::min(segment.p_memsz, most_table_bytes)};
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_R) != 0)
            image.readable_.push_back({begin, begin + segment.p_memsz});
        if (segment.p_type == PT_GNU_EH_FRAME) image.unwind_index = begin;
        if (segment.p_type == PT_NOTE)
            image.read_notes(memory, table, segment.p_align == 8 ? 8 : 4);
        if (segment.p_type == PT_DYNAMIC) image.read_dynamic(memory, table, address);
    }
    return image;
}

void Image::read_notes(const Memory& memory, AddressRange notes, uint64_t alignment) {
    const auto padded = [alignment](uint64_t at) { return (at + alignment - 1) & -alignment; };
    Elf64_Nhdr note;
    for (uint64_t at = notes.begin; notes.holds(at, sizeof note) && memory.get(at, note);) {
        const uint64_t data = padded(at + sizeof note + note.n_namesz);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" && build_id.empty() &&
            note.n_descsz <= longest_build_id) {
            std::string bytes(note.n_descsz, '\0');
            if (!memory.read(data, bytes.data(), bytes.size())) return;
            build_id = bytes;
            build_id_address = data;
        }
        at = padded(data + note.n_descsz);
    }
}

void Image::read_dynamic(const Memory& memory, AddressRange entries, uint64_t lowest_address) {
    Elf64_Dyn entry;
    for (uint64_t at = entries.begin;
         entries.holds(at, sizeof entry) && memory.get(at, entry) && entry.d_tag != DT_NULL;
         at += sizeof entry) {
        // The loader adds the bias, unless the section is read-only or it has not got there yet.
        const uint64_t value = entry.d_un.d_ptr + (entry.d_un.d_ptr < lowest_address ? bias : 0);
        if (entry.d_tag == DT_SYMTAB) symbols_ = value;
        if (entry.d_tag == DT_STRTAB) names_ = value;
        if (entry.d_tag == DT_GNU_HASH) gnu_hash_ = value;
        if (entry.d_tag == DT_HASH) hash_ = value;
    }
}

bool Image::is_readable(uint64_t address, uint64_t bytes) const {
    return std::ranges::any_of(
        readable_, [&](const AddressRange& range) { return range.holds(address, bytes); });
}

AddressRange Image::symbol_if_named(const Memory& memory, uint32_t index,
                                    std::string_view name) const {
    Elf64_Sym symbol;
    std::string text(name.size() + 1, '\0');
    if (!memory.get(symbols_ + index * sizeof symbol, symbol) || symbol.st_shndx == SHN_UNDEF ||
        !memory.read(names_ + symbol.st_name, text.data(), text.size()) || text.back() != '\0' ||
        !text.starts_with(name))
        return {};
    return {bias + symbol.st_value, bias + symbol.st_value + symbol.st_size};
}

AddressRange Image::symbol(const Memory& memory, std::string_view name) const {
    const auto entry = [&](uint64_t table, uint64_t index) {
        uint32_t value = 0;
        return memory.get(table + index * sizeof value, value) ? value : 0;
    };
    const uint64_t table = gnu_hash_ != 0 ? gnu_hash_ : hash_;
    const uint32_t bucket_count = table != 0 ? entry(table, 0) : 0;
    if (bucket_count == 0) return {};

    // GNU's table has four words, a Bloom filter, the buckets, and for each symbol a hash whose low
    // bit ends the bucket. The older one has two words, the buckets, and each symbol's successor.
    const bool is_gnu = table == gnu_hash_;
    const uint64_t buckets = is_gnu ? table + 16 + uint64_t{entry(table, 2)} * 8 : table + 8;
    const uint32_t first_hashed = is_gnu ? entry(table, 1) : 0;
    const uint32_t hash = is_gnu ? gnu_hash_of(name) : elf_hash_of(name);
    uint32_t index = entry(buckets, hash % bucket_count);
    for (uint32_t step = 0; index != 0 && step < longest_hash_chain; ++step) {
        const uint32_t link = entry(buckets, uint64_t{bucket_count} + index - first_hashed);
        if (!is_gnu || (link | 1) == (hash | 1))
            if (const AddressRange found = symbol_if_named(memory, index, name); found.begin != 0)
                return found;
        index = !is_gnu ? link : (link & 1) != 0 ? 0 : index + 1;
    }
    return {};
}

}  // namespace keel::stacks
