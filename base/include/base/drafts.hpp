// The one way in which an output reaches its place: it is written as a draft that nobody sees, and
// published once it is whole. Everything here throws std::system_error, without a file's name.
#pragma once

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <base/hidden_folder.hpp>
#include <optional>
#include <utility>
#include <vector>

namespace keel::base {

/// False, with errno set, on failure.
inline bool write_all(int descriptor, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = write(descriptor, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<size_t>(written));
        } else if (errno == EAGAIN) {  // an inherited pipe may be non-blocking
            pollfd room{descriptor, POLLOUT, 0};
            poll(&room, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

class OpenFile {
public:
    /// Takes over `descriptor`, or throws errno if that is negative.
    explicit OpenFile(int descriptor) : descriptor_(descriptor) {
        if (descriptor < 0) throw_errno();
    }
    OpenFile(const std::filesystem::path& path, int flags)
        : OpenFile(open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, 0666)) {}
    OpenFile(OpenFile&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
    ~OpenFile() {
        if (descriptor_ >= 0) ::close(descriptor_);
    }

    [[nodiscard]] int descriptor() const { return descriptor_; }
    void write(std::string_view bytes) const {
        if (!write_all(descriptor_, bytes)) throw_errno();
    }
    /// The next bytes; none at the end of the file.
    [[nodiscard]] std::string read(size_t most_bytes) const {
        std::string bytes(most_bytes, '\0');
        const ssize_t count = ::read(descriptor_, bytes.data(), bytes.size());
        if (count < 0) throw_errno();
        return bytes.erase(static_cast<size_t>(count));
    }
    void write_contents_of(const std::filesystem::path& path) const {
        const OpenFile source(path, O_RDONLY);
        for (std::string bytes; !(bytes = source.read(1 << 20)).empty();) write(bytes);
    }
    /// A network file system may report a full disk only here.
    void close() {
        if (::close(std::exchange(descriptor_, -1)) != 0) throw_errno();
    }

private:
    int descriptor_;
};

/// What a path that the user gave stands for.
class Destination {
public:
    explicit Destination(const std::string& given) : path_(given) {
        namespace fs = std::filesystem;
        if (given == "-") {
            own_descriptor_ = STDOUT_FILENO;
            return;
        }
        struct stat status{};  // the kernel also refuses loops, and links that it may not follow
        if (stat(given.c_str(), &status) != 0 && errno != ENOENT) throw_errno();
        type_ = status.st_mode & S_IFMT;
        // One link at a time, because those in /proc stand for an open file and not for a name.
        for (path_ = fs::absolute(path_); fs::is_symlink(path_);) {
            const fs::path folder = path_.parent_path();
            struct statfs system{};
            if (statfs(folder.c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
                is_open_file_ = true;
                if (fs::canonical(folder) == fs::canonical("/proc/self/fd"))
                    own_descriptor_ = std::stoi(path_.filename());
                break;
            }
            path_ = folder / fs::read_symlink(path_);
        }
    }

    /// Where the user's links lead. Nothing need be there yet.
    [[nodiscard]] const std::filesystem::path& path() const { return path_; }
    [[nodiscard]] bool is_folder() const { return type_ == S_IFDIR; }
    [[nodiscard]] bool is_device() const { return type_ == S_IFCHR || type_ == S_IFBLK; }
    /// A pipe, a device, or an open file such as /dev/stdout: it is added to, and never replaced.
    [[nodiscard]] bool is_stream() const {
        return own_descriptor_ >= 0 || is_open_file_ || (type_ != 0 && type_ != S_IFREG);
    }
    /// Our own descriptor is shared and not opened again, so the next writer goes on after us.
    [[nodiscard]] OpenFile open_stream() const {
        if (own_descriptor_ < 0) return {path_, O_WRONLY | O_APPEND};
        OpenFile shared(fcntl(own_descriptor_, F_DUPFD_CLOEXEC, 0));
        lseek(shared.descriptor(), 0, SEEK_END);
        return shared;
    }
    /// Where to keep the draft of a file. Throws if the user has protected the file from writing.
    [[nodiscard]] std::filesystem::path folder_for_draft() const {
        if (is_stream()) return std::filesystem::temp_directory_path();
        if (type_ == 0) return path_.parent_path();
        if (access(path_.c_str(), W_OK) != 0) throw_errno();
        return access(path_.parent_path().c_str(), W_OK) == 0
                   ? path_.parent_path()
                   : std::filesystem::temp_directory_path();
    }

private:
    std::filesystem::path path_;
    mode_t type_ = 0;  // 0 if nothing is there
    bool is_open_file_ = false;
    int own_descriptor_ = -1;
};

/// Unfinished files on one file system. Those that were not published go when this does, or when
/// the process ends.
class Drafts {
public:
    static constexpr std::string_view unnamed_prefix = "/proc/self/fd/";

    explicit Drafts(std::filesystem::path folder) : folder_(std::move(folder)) {}

    /// Makes an empty file, and returns a path by which this process can open it.
    std::filesystem::path add() {
        // A file with no name needs no cleaning up. But not every file system has them, and a large
        // job's folder has more files than a process may keep open.
        rlimit limit{};
        getrlimit(RLIMIT_NOFILE, &limit);
        if (unnamed_.size() < limit.rlim_cur / 2) {
            const int descriptor = open(folder_.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
            if (descriptor >= 0) {
                unnamed_.emplace_back(descriptor);
                return std::string(unnamed_prefix) + std::to_string(descriptor);
            }
        }
        if (!hidden_) hidden_.emplace(folder_);
        std::filesystem::path path = hidden_->path() / std::to_string(named_count_++);
        OpenFile(path, O_WRONLY | O_CREAT | O_EXCL).close();
        return path;
    }

private:
    std::filesystem::path folder_;
    std::vector<OpenFile> unnamed_;
    std::optional<HiddenFolder> hidden_;
    size_t named_count_ = 0;
};

namespace publishing {

inline constexpr const char* stamp_attribute = "user.keel.output";

inline std::string attribute_of(const std::filesystem::path& file, const char* name) {
    std::string value(4096, '\0');
    const ssize_t size = getxattr(file.c_str(), name, value.data(), value.size());
    return value.erase(size > 0 ? static_cast<size_t>(size) : 0);
}

/// It changes if anyone else writes the file.
inline std::string stamp_for(const std::filesystem::path& file) {
    struct stat status{};
    stat(file.c_str(), &status);
    return std::to_string(status.st_size) + " " + std::to_string(status.st_mtim.tv_sec) + "." +
           std::to_string(status.st_mtim.tv_nsec);
}

/// As far as we are allowed to, and the file system can.
inline void copy_permissions(const std::filesystem::path& from, const std::filesystem::path& to) {
    struct stat status{};
    if (lstat(from.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    constexpr const char* acl_attribute = "system.posix_acl_access";
    if (const std::string acl = attribute_of(from, acl_attribute); !acl.empty())
        setxattr(to.c_str(), acl_attribute, acl.data(), acl.size(), 0);
    chmod(to.c_str(), status.st_mode & ACCESSPERMS);
    constexpr auto same_owner = static_cast<uid_t>(-1);
    for (const uid_t owner : {status.st_uid, same_owner})
        if (chown(to.c_str(), owner, status.st_gid) == 0) return;
}

/// Returns 0 or an errno.
inline int move_into_place(const std::filesystem::path& draft,
                           const std::filesystem::path& target) {
    if (!draft.string().starts_with(Drafts::unnamed_prefix))
        return rename(draft.c_str(), target.c_str()) == 0 ? 0 : errno;
    const auto link_as = [&](const std::filesystem::path& name) {
        return linkat(AT_FDCWD, draft.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    };
    if (link_as(target)) return 0;
    if (errno != EEXIST) return errno;
    // Only rename can replace a file, and it needs a name to start from.
    const std::filesystem::path name = target.parent_path() / staging_name();
    if (!link_as(name)) return errno;
    if (rename(name.c_str(), target.c_str()) == 0) return 0;
    const int cause = errno;
    unlink(name.c_str());
    return cause;
}

/// For a file that may be written but not replaced: it is mounted into a container, or its folder
/// is not ours. The room is reserved first, so that a full disk leaves the old contents.
inline void overwrite(const std::filesystem::path& draft, const std::filesystem::path& target) {
    OpenFile file(target, O_WRONLY | O_CREAT | O_NOFOLLOW);
    const auto size = static_cast<off_t>(std::filesystem::file_size(draft));
    if (size > 0 && fallocate(file.descriptor(), FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
        errno != EOPNOTSUPP)
        throw_errno();
    file.write_contents_of(draft);
    if (ftruncate(file.descriptor(), size) != 0) throw_errno();
    file.close();
}

}  // namespace publishing

/// Gives a whole draft the name `target`, and the permissions of the file that it replaces.
inline void publish(const std::filesystem::path& draft, const std::filesystem::path& target) {
    using namespace publishing;
    const DelayedSignals delayed;
    const std::string stamp = stamp_for(draft);
    setxattr(draft.c_str(), stamp_attribute, stamp.data(), stamp.size(), 0);
    copy_permissions(target, draft);
    const int error = move_into_place(draft, target);
    if (error == EBUSY || error == EXDEV || error == EACCES || error == EPERM || error == EROFS)
        overwrite(draft, target);
    else if (error != 0)
        throw std::system_error(error, std::generic_category());
}

/// Whether `publish` made this file, and nobody has written it since. A copy, or a file system
/// without extended attributes, does not keep the evidence.
inline bool was_published(const std::filesystem::path& file) {
    using namespace publishing;
    return attribute_of(file, stamp_attribute) == stamp_for(file);
}

}  // namespace keel::base
