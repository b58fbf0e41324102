// The writer's side of format/unrecorded.hpp.
#include <sys/shm.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <filesystem>
#include <format/unrecorded.hpp>

#include "run_directory.hpp"

namespace keel::runtime {
namespace {

template <size_t Size>
void set_text(std::array<char, Size>& field, const std::string& text) {
    text.copy(field.data(), Size - 1);
}

/// False if a reader took the notices away meanwhile.
bool post(const std::string& run, const format::UnrecordedNotice& notice) {
    const int id =
        shmget(format::unrecorded_key(run), sizeof(format::UnrecordedNotices), IPC_CREAT | 0600);
    if (id < 0) return true;
    void* memory = shmat(id, nullptr, 0);
    if (reinterpret_cast<intptr_t>(memory) == -1) return false;
    auto& all = *static_cast<format::UnrecordedNotices*>(memory);
    if (const uint64_t index = std::atomic_ref(all.count)++; index < all.notices.size()) {
        all.notices[index] = notice;
        std::atomic_ref(all.notices[index].is_written) = 1;
    }
    shmid_ds status{};
    shmctl(id, IPC_STAT, &status);
    shmdt(memory);
    return (status.shm_perm.mode & SHM_DEST) == 0;
}

}  // namespace

void report_unrecorded(const TraceOptions& options, const std::string& cause) {
    // If the run plainly has no directory, it has no report either, and nobody would collect this.
    const std::string run_file = options.directory + "/" + format::run_file;
    const bool absent = access(run_file.c_str(), F_OK) != 0 && errno != EACCES;
    if (options.run.empty() || (absent && !root_has_changed())) return;

    const std::string pid = "pid " + std::to_string(getpid());
    const std::string process =
        options.rank >= 0
            ? "rank " + std::to_string(options.rank) + " (" + pid + " on " + host_name() + ")"
            : program_invocation_short_name + (" (" + pid + ")");
    format::UnrecordedNotice notice{};
    set_text(notice.run, options.run);
    set_text(notice.key, new_key(options.rank));
    set_text(notice.directory, options.directory);
    set_text(notice.text,
             process + " could not open its trace, so its events are missing: " + cause);
    for (int attempt = 0; attempt < 3 && !post(options.run, notice);) ++attempt;
}

}  // namespace keel::runtime
