// Files that a plugin keeps in the trace directory.
#pragma once

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <system_error>

namespace keel::base {

/// A reader finds the old text or the new, never a mix, even if the caller is killed. A link that
/// someone has left under the name is replaced, not followed. Throws std::system_error.
inline void replace_file(const std::string& path, const std::string& text) {
    const auto fail = [&](int error) {
        throw std::system_error(error, std::generic_category(), path);
    };
    rlimit limit{};  // to write past it would kill the program
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() > limit.rlim_cur) fail(EFBIG);

    std::string draft = path + ".XXXXXX";
    const int fd = mkostemp(draft.data(), O_CLOEXEC);
    if (fd < 0) fail(errno);
    // Whoever may read the directory's other files may read this one; only its owner may write.
    struct stat folder{};
    stat(path.substr(0, path.rfind('/') + 1).c_str(), &folder);
    fchmod(fd, S_IRUSR | S_IWUSR | (folder.st_mode & (S_IRGRP | S_IROTH)));

    errno = ENOSPC;  // what a short write means
    int error = write(fd, text.data(), text.size()) == std::ssize(text) ? 0 : errno;
    if (close(fd) != 0 && error == 0) error = errno;
    if (error == 0 && rename(draft.c_str(), path.c_str()) != 0) error = errno;
    if (error == 0) return;
    unlink(draft.c_str());
    fail(error);
}

}  // namespace keel::base
