// A trace directory belongs to one run, whose processes race to create it.
#include "run_directory.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <format/files.hpp>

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

using FileId = std::pair<dev_t, ino_t>;
constinit FileId first_root{};

FileId current_root() {
    struct stat status{};
    stat("/", &status);
    return {status.st_dev, status.st_ino};
}

}  // namespace

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string new_key(int64_t rank) {
    std::string key = format::key_prefix(rank) + host_name() + "-" + std::to_string(getpid()) +
                      "-" + random_hex(8);
    std::replace(key.begin(), key.end(), '/', '_');
    return key;
}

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
    const int failure = write_small_file(path, O_CREAT | O_EXCL, line);
    if (failure == 0) return true;
    if (failure != EEXIST) throw std::system_error(failure, std::generic_category(), directory);
    if (faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0 && errno == EACCES)
        throw std::system_error(errno, std::generic_category(), directory);

    // The winner may not have written its ID yet.
    std::string owner = read_small_file(path);
    for (int attempt = 0; owner.empty() && attempt < 200; ++attempt) {
        usleep(10'000);
        owner = read_small_file(path);
    }
    return owner == line;
}

void remember_root() { first_root = current_root(); }
bool root_has_changed() { return first_root != FileId() && current_root() != first_root; }

// A second run never mixes with the first, and losing it would be worse than moving it.
std::string own_directory(const TraceOptions& options) {
    if (root_has_changed() &&
        read_small_file(options.directory + "/" + format::run_file) != options.run + "\n")
        throw std::runtime_error(options.directory + " is outside the process's new root");
    if (claim_directory(options.directory, options.run)) return options.directory;
    const std::string other = options.directory + "-" + options.run;
    if (!std::filesystem::exists(other))
        log(KEEL_LOG_WARNING, options.directory + " holds another run; writing to " + other);
    if (!claim_directory(other, options.run))
        throw std::runtime_error(other + " holds another run");
    return other;
}

void add_to_rank_index(const std::string& directory, int64_t rank, const std::string& key) {
    if (rank < 0) return;
    const std::string folder = directory + "/" + format::rank_index_folder;
    mkdir(folder.c_str(), 0777);
    if (std::error_code ignored; !std::filesystem::is_symlink(folder, ignored))
        write_small_file(folder + "/" + std::to_string(rank), O_CREAT, key + "\n");
}

FileOwner announce_file(const std::string& directory, int64_t rank) {
    FileOwner owner{new_key(rank), host_name(), read_small_file("/proc/sys/kernel/random/boot_id"),
                    clock::now_ns(), clock::read_ns(CLOCK_REALTIME)};
    add_to_rank_index(directory, rank, owner.key);
    return owner;
}

}  // namespace keel::runtime
