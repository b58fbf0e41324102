#include "program.hpp"

#include <link.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace keel::cli {
namespace {

template <class T>
bool read_at(std::ifstream& file, uint64_t offset, T& item) {
    return file.seekg(static_cast<std::streamoff>(offset))
        .read(reinterpret_cast<char*>(&item), sizeof item)
        .good();
}

}  // namespace

std::string find_program(const std::string& name) {
    std::error_code ignored;
    if (name.find('/') != std::string::npos)
        return std::filesystem::exists(name, ignored) ? name : "";
    const char* path = getenv("PATH");
    std::istringstream folders(path != nullptr ? path + std::string(":") : "/bin:/usr/bin");
    std::string not_executable;  // a shell tries it if there is no better, and exits with 126
    for (std::string folder; std::getline(folders, folder, ':');) {
        std::string file = (folder.empty() ? "." : folder) + "/" + name;
        if (!std::filesystem::is_regular_file(file, ignored)) continue;
        if (access(file.c_str(), X_OK) == 0) return file;
        if (not_executable.empty()) not_executable = file;
    }
    return not_executable;
}

std::string preload_obstacle(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    ElfW(Ehdr) header{};
    if (!read_at(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return "is a 32-bit program";

    struct stat status{};
    stat(path.c_str(), &status);
    if (((status.st_mode & S_ISUID) != 0 && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) != 0 && status.st_gid != getgid()) ||
        (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0))
        return "gains privileges when it starts (setuid, setgid or capabilities)";

    ElfW(Phdr) segment{};
    for (size_t i = 0;
         i < header.e_phnum && read_at(file, header.e_phoff + i * sizeof segment, segment); ++i)
        if (segment.p_type == PT_INTERP) return {};
    return "is linked statically";
}

}  // namespace keel::cli
