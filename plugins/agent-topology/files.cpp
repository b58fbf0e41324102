#include "files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <keel/schema.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <base/numbers.hpp>
#include <cerrno>
#include <memory>

namespace keel::topology {

File read_file(const std::string& path) {
    constexpr size_t sysfs_page_bytes = 4096;
    File file{std::string(sysfs_page_bytes, '\0')};
    // A user's folder may hold a pipe where a file should be.
    const int fd = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return {{}, errno};
    // A node that the device cgroup denies opens, and fails here.
    const ssize_t length = read(fd, file.text.data(), file.text.size());
    if (length < 0) file.error = errno;
    close(fd);
    file.text.resize(length < 0 ? 0 : static_cast<size_t>(length));
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (file.text.starts_with(byte_order_mark)) file.text.erase(0, byte_order_mark.size());
    return file;
}

int open_error(const std::string& path, int flags) {
    const int fd = open(path.c_str(), flags | O_CLOEXEC);
    if (fd < 0) return errno;
    close(fd);
    return 0;
}

// Not opendir: it calls malloc, for which glibc reserves 64 MB on each thread that has not yet.
Listing list_numbered(const std::string& folder, std::string_view prefix) {
    const int fd = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return {{}, errno};
    const std::unique_ptr<const int, void (*)(const int*)> closer(
        &fd, [](const int* it) { close(*it); });
    Listing listing;
    alignas(dirent64) char block[4096];
    for (long bytes = 0; (bytes = syscall(SYS_getdents64, fd, block, sizeof block)) > 0;)
        for (const char* next = block; next < block + bytes;) {
            const auto* entry = reinterpret_cast<const dirent64*>(next);
            next += entry->d_reclen;
            const std::string_view name = entry->d_name;
            if (!name.starts_with(prefix)) continue;
            const std::string_view digits = name.substr(prefix.size());
            const uint64_t number = parse_number(digits);
            if (number != KEEL_NONE && digits == std::to_string(number))
                listing.numbers.push_back(number);
        }
    std::sort(listing.numbers.begin(), listing.numbers.end());
    return listing;
}

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\n\v\f\r";
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

uint64_t parse_number(std::string_view text) {
    return base::parse_number(text).value_or(KEEL_NONE);
}

}  // namespace keel::topology
