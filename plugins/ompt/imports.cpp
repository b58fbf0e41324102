#include "imports.hpp"

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>
#include <map>
#include <stdexcept>

namespace keel::ompt {
namespace {

/// Reading past the end of the file or of a section throws std::out_of_range.
class File {
public:
    explicit File(const char* path) : fd_(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        struct stat status = {};
        if (fd_ >= 0 && fstat(fd_, &status) == 0) size_ = static_cast<uint64_t>(status.st_size);
    }
    ~File() {
        if (fd_ >= 0) close(fd_);
    }
    File(const File&) = delete;
    File& operator=(const File&) = delete;

    [[nodiscard]] std::string read(uint64_t offset, uint64_t size) const {
        if (offset > size_ || size > size_ - offset) throw std::out_of_range("past the file");
        std::string bytes(size, '\0');
        if (pread(fd_, bytes.data(), size, static_cast<off_t>(offset)) !=
            static_cast<ssize_t>(size))
            throw std::out_of_range("short read");
        return bytes;
    }
    [[nodiscard]] std::string read(const Elf64_Shdr& section) const {
        return read(section.sh_offset, section.sh_size);
    }

private:
    int fd_;
    uint64_t size_ = 0;
};

template <class T>
T at(const std::string& bytes, uint64_t offset) {
    if (offset + sizeof(T) > bytes.size()) throw std::out_of_range("past the section");
    T value;
    memcpy(&value, bytes.data() + offset, sizeof(T));
    return value;
}

/// Cut short, since any number of symbols may share one name as long as the file.
std::string name_at(const std::string& strings, uint64_t offset) {
    const char* name = &strings.at(offset);
    return {name, strnlen(name, most_import_name_bytes)};
}

/// By the index that .gnu.version gives each symbol; their names are left empty.
std::map<unsigned, Import> needed_versions(const std::string& needs, const std::string& strings) {
    std::map<unsigned, Import> versions;
    size_t room = needs.size() / sizeof(Elf64_Vernaux);
    for (uint64_t offset = 0;;) {
        const auto need = at<Elf64_Verneed>(needs, offset);
        for (uint64_t item = offset + need.vn_aux;;) {
            if (room-- == 0) throw std::out_of_range("lists of versions overlap");
            const auto version = at<Elf64_Vernaux>(needs, item);
            versions[version.vna_other] = {"", name_at(strings, version.vna_name),
                                           name_at(strings, need.vn_file)};
            if (version.vna_next == 0) break;
            item += version.vna_next;
        }
        if (need.vn_next == 0) return versions;
        offset += need.vn_next;
    }
}

std::vector<Import> read_imports(const File& file) {
    const auto header = at<Elf64_Ehdr>(file.read(0, sizeof(Elf64_Ehdr)), 0);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return {};
    const std::string table = file.read(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto section = [&](uint64_t i) { return at<Elf64_Shdr>(table, i * sizeof(Elf64_Shdr)); };
    std::map<uint32_t, Elf64_Shdr> by_type;
    for (unsigned i = 0; i < header.e_shnum; ++i) by_type[section(i).sh_type] = section(i);

    const std::string symbols = file.read(by_type.at(SHT_DYNSYM));
    const std::string strings = file.read(section(by_type.at(SHT_DYNSYM).sh_link));
    const std::string indices = file.read(by_type.at(SHT_GNU_versym));
    const auto versions = needed_versions(file.read(by_type.at(SHT_GNU_verneed)), strings);

    std::vector<Import> imports;
    for (size_t i = 0; i < symbols.size() / sizeof(Elf64_Sym); ++i) {
        const auto symbol = at<Elf64_Sym>(symbols, i * sizeof(Elf64_Sym));
        const auto version = versions.find(at<Elf64_Versym>(indices, i * sizeof(Elf64_Versym)));
        if (symbol.st_shndx == SHN_UNDEF && version != versions.end())
            imports.emplace_back(version->second).name = name_at(strings, symbol.st_name);
    }
    return imports;
}

}  // namespace

std::vector<Import> versioned_imports(const char* path) {
    try {
        return read_imports(File(path));
    } catch (const std::out_of_range&) {
        return {};
    }
}

}  // namespace keel::ompt
