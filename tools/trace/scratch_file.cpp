#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <trace/scratch_file.hpp>

namespace keel::trace {
namespace {

/// -1, with errno set, on failure.
int open_unnamed(const std::filesystem::path& directory) {
    int descriptor = open(directory.c_str(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor >= 0) return descriptor;

    // NFS and others lack O_TMPFILE. There the file has a name for a moment, while signals wait.
    std::string name = directory / ".keel-sort-XXXXXX";
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    descriptor = mkostemp(name.data(), O_CLOEXEC);
    if (descriptor >= 0) unlink(name.c_str());
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    return descriptor;
}

}  // namespace

ScratchFile::ScratchFile(std::filesystem::path directory)
    : directory_(std::move(directory)), descriptor_(open_unnamed(directory_)) {
    if (descriptor_ >= 0) return;
    const char* chosen = std::getenv("TMPDIR");
    directory_ = chosen != nullptr && *chosen != '\0' ? chosen : "/tmp";
    descriptor_ = open_unnamed(directory_);
    if (descriptor_ < 0) fail("create", errno);
}

ScratchFile::~ScratchFile() { close(descriptor_); }

void ScratchFile::append(std::span<const uint8_t> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) fail("write", errno);
        if (written > 0) bytes = bytes.subspan(static_cast<size_t>(written));
    }
}

void ScratchFile::read(std::span<uint8_t> bytes, uint64_t position) const {
    while (!bytes.empty()) {
        const ssize_t got =
            pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) fail("read", got == 0 ? EIO : errno);
        bytes = bytes.subspan(static_cast<size_t>(got));
        position += static_cast<uint64_t>(got);
    }
}

void ScratchFile::fail(const char* action, int error) const {
    const bool is_full = error == ENOSPC || error == EDQUOT || error == EFBIG;
    throw std::runtime_error(fmt::format(
        "cannot {} the temporary file for sorting events in {}: {}{}", action, directory_.string(),
        std::strerror(error),
        is_full ? "; make room there, or choose a part of the trace with --from and --to" : ""));
}

}  // namespace keel::trace
