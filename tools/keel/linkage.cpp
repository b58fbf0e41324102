#include "linkage.hpp"

#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

#include <cstring>

#include "command.hpp"

namespace keel::cli {

Linkage linkage_of(const std::filesystem::path& library) {
    elf_version(EV_CURRENT);
    const int fd = open(library.c_str(), O_RDONLY | O_CLOEXEC);
    if (fd < 0) throw UsageError(library.string() + ": " + std::strerror(errno));
    Elf* elf = elf_begin(fd, ELF_C_READ, nullptr);
    Linkage linkage;
    GElf_Ehdr file{};
    linkage.is_shared_library = gelf_getehdr(elf, &file) != nullptr && file.e_type == ET_DYN;
    GElf_Shdr header{};
    for (Elf_Scn* section = nullptr;
         (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const auto add = [&](std::vector<std::string>& names, size_t offset) {
            if (const char* name = elf_strptr(elf, header.sh_link, offset))
                names.emplace_back(name);
        };
        Elf_Data* data = elf_getdata(section, nullptr);
        GElf_Sym symbol{};
        for (int i = 0; header.sh_type == SHT_DYNSYM && gelf_getsym(data, i, &symbol); ++i)
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                GELF_ST_TYPE(symbol.st_info) != STT_NOTYPE &&
                GELF_ST_BIND(symbol.st_info) != STB_LOCAL)
                add(linkage.exports, symbol.st_name);
        GElf_Dyn entry{};
        for (int i = 0; header.sh_type == SHT_DYNAMIC && gelf_getdyn(data, i, &entry); ++i)
            if (entry.d_tag == DT_NEEDED) add(linkage.needs, entry.d_un.d_val);
    }
    elf_end(elf);
    close(fd);
    for (const char* added : {"_init", "_fini"}) std::erase(linkage.exports, added);
    return linkage;
}

}  // namespace keel::cli
