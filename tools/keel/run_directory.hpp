// A run's trace directory, as one launcher uses it. Under `mpirun keel run` there is a launcher for
// each rank, and they meet only in the trace directory.
#pragma once

#include <config/job.hpp>
#include <config/settings.hpp>

namespace keel::cli {

class RunDirectory {
public:
    /// Makes or joins the run's directory. Throws UsageError if another run has it, or if it
    /// cannot be made.
    RunDirectory(const config::Settings& settings, const std::string& program);

    [[nodiscard]] const std::string& run() const { return run_; }
    [[nodiscard]] const std::filesystem::path& directory() const { return directory_; }
    /// The rank whose processes are this launcher's; none if all are.
    [[nodiscard]] std::optional<int64_t> rank() const;
    [[nodiscard]] bool knows_rank_count() const;

    /// Makes a folder in which the launchers meet. Throws if it cannot, or if a link is there.
    [[nodiscard]] std::filesystem::path folder(const std::string& name) const;
    /// Says that this launcher's processes are closed. True for exactly one launcher, the last. If
    /// the number of ranks is not known, true for each that leaves none running.
    [[nodiscard]] bool leave() const;
    /// Removes the directory, if nothing was ever put in it.
    void abandon() const;

private:
    /// These two return false if another run has the directory.
    bool start_alone(const config::Settings& settings, const std::string& program);
    bool join_ranks(const config::Settings& settings, const std::string& program);
    void mark_running() const;

    config::Job job_ = config::current_job();
    std::string run_;
    std::filesystem::path directory_;
    bool made_directory_ = false;
};

}  // namespace keel::cli
