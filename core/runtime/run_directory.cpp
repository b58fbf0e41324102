// A trace directory belongs to one run, whose processes race to create it.
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <format/files.hpp>
#include <runtime/runtime.hpp>

#include "clock.hpp"
#include "file.hpp"

namespace keel::runtime {
namespace {

/// Throws if another user has put a link on the way, in a folder like /tmp. The kernel has the same
/// rule, fs.protected_symlinks, but it may be off.
void refuse_planted_links(const std::filesystem::path& directory) {
    for (auto path = directory; path.has_relative_path(); path = path.parent_path()) {
        struct stat link{};
        struct stat folder{};
        constexpr mode_t shared = S_ISVTX | S_IWOTH;
        if (lstat(path.c_str(), &link) == 0 && S_ISLNK(link.st_mode) && link.st_uid != geteuid() &&
            stat(path.parent_path().c_str(), &folder) == 0 && (folder.st_mode & shared) == shared &&
            link.st_uid != folder.st_uid)
            throw std::runtime_error(path.string() + " is a link that user " +
                                     std::to_string(link.st_uid) + " put in a shared folder");
    }
}

}  // namespace

std::string random_hex(int digits) {
    uint64_t bits = 0;
    if (getrandom(&bits, sizeof bits, GRND_NONBLOCK) != sizeof bits) bits = clock::now_ns();
    std::string text;
    for (; digits > 0; --digits, bits >>= 4) text += "0123456789abcdef"[bits & 15];
    return text;
}

bool claim_directory(const std::string& directory, const std::string& run) {
    refuse_planted_links(directory);
    std::error_code error;
    std::filesystem::create_directories(directory, error);
    if (error) throw std::system_error(error, directory);

    const std::string path = directory + "/" + format::run_file;
    const std::string line = run + "\n";
    if (!within_file_size_limit(line.size()))
        throw std::system_error(EFBIG, std::generic_category(), directory);
    const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) {
        const bool written = write(fd, line.data(), line.size()) == std::ssize(line);
        const int cause = errno;
        close(fd);
        if (written) return true;
        unlink(path.c_str());
        errno = cause;
    }
    if (errno != EEXIST) throw std::system_error(errno, std::generic_category(), directory);

    // The winner may not have written its ID yet.
    std::string owner = read_small_file(path);
    for (int attempt = 0; owner.empty() && attempt < 200; ++attempt) {
        usleep(10'000);
        owner = read_small_file(path);
    }
    return owner == line;
}

}  // namespace keel::runtime
