#include "run_directory.hpp"

#include <unistd.h>

#include <config/rendezvous.hpp>
#include <format/files.hpp>
#include <runtime/runtime.hpp>

#include "command.hpp"
#include "messages.hpp"

namespace keel::cli {
namespace fs = std::filesystem;

RunDirectory::RunDirectory(const config::Settings& settings, const std::string& program) {
    try {
        if (rank() ? join_ranks(settings, program) : start_alone(settings, program)) return;
    } catch (const std::runtime_error& error) {
        throw UsageError(std::string("cannot write a trace: ") + error.what());
    }
    throw UsageError(directory_.string() +
                     " holds another run, which would be mixed with this one; "
                     "remove it, or choose another directory");
}

bool RunDirectory::start_alone(const config::Settings& settings, const std::string& program) {
    run_ = runtime::random_hex(8);
    directory_ = settings.directory_for(program, run_);
    made_directory_ = !fs::exists(directory_);
    return runtime::claim_directory(directory_, run_);
}

bool RunDirectory::join_ranks(const config::Settings& settings, const std::string& program) {
    const config::Rendezvous rendezvous{
        .job = job_,
        .token = runtime::random_hex(16),
        .directory_for =
            [&](const std::string& run) { return settings.directory_for(program, run); },
        .claim = runtime::claim_directory};
    const config::RunPlace place = rendezvous.join(false);
    run_ = place.run;
    directory_ = place.directory;
    if (run_.empty()) return false;
    if (place.is_doubtful)
        say("rank " + std::to_string(job_.rank) + " writes to " + directory_.string() +
            ": its launcher does not say whether it belongs to the run that started earlier");
    if (!knows_rank_count()) mark_running();
    return true;
}

std::optional<int64_t> RunDirectory::rank() const {
    return job_.first_run.empty() ? std::nullopt : std::optional(job_.rank);
}

fs::path RunDirectory::folder(const std::string& name) const {
    return config::meeting_folder(directory_, name);
}

bool RunDirectory::knows_rank_count() const {
    return static_cast<uint64_t>(job_.rank) < job_.rank_count;
}

void RunDirectory::mark_running() const {
    // A rank that leaves may remove the folder between its making and the mark's.
    for (int attempt = 1;; ++attempt) {
        try {
            config::leave_mark(folder("running") / std::to_string(job_.rank));
            return;
        } catch (const std::system_error& error) {
            const bool was_removed = error.code() == std::errc::no_such_file_or_directory ||
                                     error.code() == std::errc::file_exists;
            if (!was_removed || attempt == 100) throw;
        }
    }
}

bool RunDirectory::leave() const {
    if (!rank()) return true;
    if (!knows_rank_count()) {
        const fs::path running = folder("running");
        fs::remove(running / std::to_string(job_.rank));
        return rmdir(running.c_str()) == 0;  // only if it is empty
    }
    // The ranks are the leaves of a binary tree. At each node, the first of two to arrive leaves a
    // mark and stops, and the second goes on. So one reaches the root, once all have left, and a
    // job of N ranks tries 2N marks and lists no folder.
    const fs::path done = folder("done");
    for (uint64_t node = job_.rank_count + static_cast<uint64_t>(job_.rank); node > 1; node /= 2)
        if (config::leave_mark(done / std::to_string(node / 2))) return false;
    return true;
}

void RunDirectory::abandon() const {
    std::error_code ignored;
    if (rank()) return;
    fs::remove(directory_ / format::run_file, ignored);
    if (made_directory_) fs::remove(directory_, ignored);
}

}  // namespace keel::cli
