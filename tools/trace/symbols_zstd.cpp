#include "symbols_zstd.hpp"

#include <gelf.h>
#include <sys/mman.h>
#include <zstd.h>

#include <base/drafts.hpp>
#include <map>

namespace keel::trace {
namespace {

constexpr Elf64_Word zstd_compression = 2;  // ELFCOMPRESS_ZSTD
constexpr uint64_t largest_section_bytes = uint64_t{4} << 30;

/// The headers of the sections that need unpacking, by their indices.
std::map<size_t, Elf64_Shdr> packed_sections(Elf* elf) {
    std::map<size_t, Elf64_Shdr> found;
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
        const Elf64_Shdr* header = elf64_getshdr(section);
        const Elf64_Chdr* packing = header != nullptr && (header->sh_flags & SHF_COMPRESSED) != 0
                                        ? elf64_getchdr(section)
                                        : nullptr;
        if (packing != nullptr && packing->ch_type == zstd_compression)
            found[elf_ndxscn(section)] = *header;
    }
    return found;
}

/// Appends the section's bytes to the copy, and points its header there.
void decompress_section(std::string_view file, Elf64_Shdr& header, const base::OpenFile& copy) {
    Elf64_Chdr packing{};
    std::string_view packed = file.substr(header.sh_offset, header.sh_size);
    packed.remove_prefix(packed.copy(reinterpret_cast<char*>(&packing), sizeof packing));
    std::string bytes(std::min(packing.ch_size, largest_section_bytes), '\0');
    if (ZSTD_decompress(bytes.data(), bytes.size(), packed.data(), packed.size()) !=
        packing.ch_size)
        throw std::runtime_error("a section of its debug information is damaged");
    header.sh_offset = static_cast<uint64_t>(lseek(copy.descriptor(), 0, SEEK_END));
    header.sh_size = bytes.size();
    header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
    header.sh_addralign = 1;
    copy.write(bytes);
}

}  // namespace

int with_zstd_sections_unpacked(int descriptor) {
    if (descriptor < 0) return descriptor;
    const std::unique_ptr<Elf, decltype(&elf_end)> elf(
        elf_begin(descriptor, ELF_C_READ_MMAP, nullptr), elf_end);
    std::map<size_t, Elf64_Shdr> sections = packed_sections(elf.get());
    if (sections.empty()) return descriptor;
    try {
        size_t bytes = 0;
        const char* start = elf_rawfile(elf.get(), &bytes);
        const base::OpenFile copy(memfd_create("debug information", MFD_CLOEXEC));
        copy.write({start, bytes});
        for (auto& [index, header] : sections) {
            decompress_section({start, bytes}, header, copy);
            lseek(copy.descriptor(),
                  static_cast<off_t>(elf64_getehdr(elf.get())->e_shoff + index * sizeof header),
                  SEEK_SET);
            copy.write({reinterpret_cast<const char*>(&header), sizeof header});
        }
        dup3(copy.descriptor(), descriptor, O_CLOEXEC);
    } catch (const std::exception&) {  // the file still has the names of its functions
    }
    return descriptor;
}

}  // namespace keel::trace
