// An exporter's output: whole or not at all.
#pragma once

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <future>
#include <stdexcept>
#include <support/export/text.hpp>
#include <utility>

namespace keel::support {

[[noreturn]] inline void fail_to_write(const std::string& path, const char* cause) {
    throw std::runtime_error("cannot write " + (path == "-" ? "standard output" : path) + ": " +
                             cause);
}

/// A name that hides what is still being written, and that no other export has.
inline std::string staging_name() {
    uint64_t random = 0;
    if (getentropy(&random, sizeof random) != 0) throw std::runtime_error(std::strerror(errno));
    return ".keel-" + std::to_string(random);
}

/// False, with errno set, on failure.
inline bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written < 0 && errno != EINTR) return false;
        if (written > 0) bytes.remove_prefix(static_cast<size_t>(written));
    }
    return true;
}

/// A file that is written under another name and takes its place on `commit`, so that a failed
/// export leaves the earlier one as it was. A pipe or a device is written directly.
class StagedFile {
public:
    explicit StagedFile(std::string path) : path_(std::move(path)) {
        struct stat status{};
        if (path_ == "-") {
            descriptor_ = dup(STDOUT_FILENO);
        } else if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
            descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
        } else {
            char resolved[PATH_MAX];  // a link stays a link
            target_ = realpath(path_.c_str(), resolved) != nullptr ? resolved : path_;
            staged_ = target_.substr(0, target_.rfind('/') + 1) + staging_name();
            const mode_t mode = status.st_mode != 0 ? status.st_mode & 0777 : 0666;
            descriptor_ = open(staged_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        }
        if (descriptor_ < 0) fail();
    }
    ~StagedFile() {
        if (descriptor_ >= 0) close(descriptor_);
        if (!staged_.empty()) unlink(staged_.c_str());
    }
    StagedFile(const StagedFile&) = delete;
    StagedFile& operator=(const StagedFile&) = delete;

    /// For a library that writes the file itself. Empty for a pipe or a device.
    [[nodiscard]] const std::string& staged_path() const { return staged_; }

    void write(std::string_view bytes) const {
        if (!write_all(descriptor_, bytes)) fail();
    }
    void commit() {
        // A network file system may report a full disk only here.
        if (close(std::exchange(descriptor_, -1)) != 0) fail();
        if (!staged_.empty() && rename(staged_.c_str(), target_.c_str()) != 0) fail();
        staged_.clear();
    }

private:
    [[noreturn]] void fail() const { fail_to_write(path_, std::strerror(errno)); }

    std::string path_;
    std::string target_;
    std::string staged_;
    int descriptor_ = -1;
};

/// Text on its way to a file. Call `drain` after each record, and `commit` at the end.
class Output : public Text {
public:
    explicit Output(const std::string& path) : file_(path) {}

    void drain() {
        constexpr size_t batch_bytes = 1 << 20;
        if (size() >= batch_bytes) hand_over();
    }
    void commit() {
        if (writing_.valid()) writing_.get();
        file_.write(view());
        file_.commit();
    }

private:
    /// The kernel's part is a third of an export's work, so another core does it meanwhile.
    void hand_over() {
        if (writing_.valid()) writing_.get();
        std::swap<Text>(*this, batch_);
        clear();
        writing_ = std::async([this] { file_.write(batch_.view()); });
    }

    StagedFile file_;
    Text batch_;
    std::future<void> writing_;
};

}  // namespace keel::support
