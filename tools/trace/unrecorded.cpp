#include "unrecorded.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/shm.h>
#include <unistd.h>

#include <atomic>
#include <base/replace_file.hpp>
#include <cstring>
#include <format/unrecorded.hpp>
#include <fstream>

namespace keel::trace {
namespace {

namespace fs = std::filesystem;

std::string read_first_line(const fs::path& file) {
    std::array<char, 4096> line{};
    if (std::error_code ignored; fs::is_regular_file(file, ignored))
        std::ifstream(file).getline(line.data(), line.size());
    return line.data();
}

template <size_t Size>
std::string field_text(const std::array<char, Size>& field) {
    return {field.data(), strnlen(field.data(), Size)};
}

struct Notice {
    std::string key;
    fs::path directory;
    std::string text;
};

/// The shared memory of a trace's run, if there is any.
class Notices {
public:
    explicit Notices(const fs::path& directory)
        : run_(read_first_line(directory / format::run_file)),
          id_(shmget(format::unrecorded_key(run_), sizeof(format::UnrecordedNotices), 0)) {
        const void* memory = id_ >= 0 ? shmat(id_, nullptr, SHM_RDONLY) : nullptr;
        if (reinterpret_cast<intptr_t>(memory) != -1)
            shared_ = static_cast<const format::UnrecordedNotices*>(memory);
    }
    ~Notices() {
        if (shared_ != nullptr) shmdt(shared_);
    }
    Notices(const Notices&) = delete;
    Notices& operator=(const Notices&) = delete;

    [[nodiscard]] std::vector<Notice> read() const {
        std::vector<Notice> found;
        const uint64_t count =
            shared_ != nullptr ? __atomic_load_n(&shared_->count, __ATOMIC_ACQUIRE) : 0;
        for (size_t i = 0; i < count && i < shared_->notices.size(); ++i) {
            const format::UnrecordedNotice& notice = shared_->notices[i];
            if (__atomic_load_n(&notice.is_written, __ATOMIC_ACQUIRE) != 0 &&
                field_text(notice.run) == run_ && is_process_key(field_text(notice.key)))
                found.push_back({field_text(notice.key), field_text(notice.directory),
                                 field_text(notice.text)});
        }
        if (!found.empty() && count > shared_->notices.size())
            found.back().text +=
                fmt::format("; so did {} more processes", count - shared_->notices.size());
        if (count == 0) add_maker(found);
        return found;
    }
    void remove() const { shmctl(id_, IPC_RMID, nullptr); }

private:
    /// A process with no address space left can make the memory, but cannot write in it.
    void add_maker(std::vector<Notice>& found) const {
        shmid_ds status{};
        if (shared_ == nullptr || shmctl(id_, IPC_STAT, &status) != 0 ||
            status.shm_segsz != sizeof *shared_)
            return;
        found.push_back({fmt::format("unknown-{}-00000000", status.shm_cpid),
                         {},
                         fmt::format("pid {} could not open its trace, so its events are missing: "
                                     "it had no memory left",
                                     status.shm_cpid)});
    }

    std::string run_;
    int id_;
    const format::UnrecordedNotices* shared_ = nullptr;
};

void add_to_rank_index(const fs::path& directory, const std::string& key) {
    long rank = 0;
    if (std::sscanf(key.c_str(), "rank%ld-", &rank) != 1) return;
    const fs::path index = directory / format::rank_index_folder / std::to_string(rank);
    if (fs::is_symlink(index.parent_path())) return;
    const int fd = open(index.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return;
    dprintf(fd, "%s\n", key.c_str());
    close(fd);
}

/// Returns whether there are notices, and all are now files of the directory.
bool store(const Notices& notices, const fs::path& directory) {
    const std::vector<Notice> all = notices.read();
    for (const Notice& notice : all) {
        std::error_code ignored;
        const bool is_copy = !notice.directory.empty() &&
                             fs::exists(notice.directory / format::run_file, ignored) &&
                             !fs::equivalent(notice.directory, directory, ignored);
        if (is_copy) return false;
        base::replace_file(directory / (notice.key + format::unrecorded_suffix),
                           notice.text + "\n");
        add_to_rank_index(directory, notice.key);
    }
    return !all.empty();
}

}  // namespace

void collect_unrecorded(const fs::path& directory) {
    const Notices notices(directory);
    try {
        if (!store(notices, directory)) return;
        notices.remove();
        store(notices, directory);        // those that came meanwhile
    } catch (const std::system_error&) {  // they read the same where they are
    }
}

std::set<std::string> unrecorded_processes(const fs::path& directory, const Listing& listing,
                                           std::optional<int64_t> rank) {
    std::set<std::string> sentences;
    for (const Notice& notice : Notices(directory).read())
        if (!rank || notice.key.starts_with(format::key_prefix(*rank)))
            sentences.insert(notice.text.substr(0, notice.text.find('\n')));
    for (const fs::path& file : listing.unrecorded) {
        const std::string line = read_first_line(file);
        sentences.insert(!line.empty() ? line : file.stem().string() + " could not open its trace");
    }
    return sentences;
}

}  // namespace keel::trace
