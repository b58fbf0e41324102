// How the ranks of a launch find one run. They meet only in its directory, by creating files
// exclusively, and each does a fixed amount of work there.
#pragma once

#include <config/job.hpp>
#include <filesystem>
#include <functional>

namespace keel::config {

struct RunPlace {
    std::string run;
    std::filesystem::path directory;
    /// The directory that was asked for holds a run that may be this rank's or may not.
    bool is_doubtful = false;
};

struct Rendezvous {
    Job job;
    /// The same in all processes that share this rank's part of one run, and in no others.
    std::string token;
    /// The directory that the settings give a run with this ID.
    std::function<std::filesystem::path(const std::string& run)> directory_for;
    /// Makes the directory that run's. False if another run has it.
    std::function<bool(const std::string& directory, const std::string& run)> claim;

    /// Takes this rank's place in the first run that it can belong to. If `directory_for` names one
    /// directory for all runs and another run has it, the place is in DIRECTORY-RUN; or, unless
    /// `may_move` or the case is doubtful, there is none and `run` is empty. Throws if a directory
    /// cannot be written.
    [[nodiscard]] RunPlace join(bool may_move) const;
};

/// The run of a process that starts with no `keel run`. Such a process makes no file before its
/// first event, so where the launch has no unique ID this is provisional: "FIRST-RUN.RANK.TOKEN".
/// Its children inherit that, and so come to the same place.
std::string provisional_run(const Job& job, const std::string& token);

/// At a process's first event, turns a provisional run and its directory into the real ones. Any
/// other stays as it is. Throws if it finds no place.
RunPlace settle_run(const RunPlace& given, Job job, const decltype(Rendezvous::claim)& claim);

/// Makes the folder launchers/NAME of a trace. Throws if it cannot, or if a link is there.
std::filesystem::path meeting_folder(const std::filesystem::path& trace, const std::string& name);

/// Creates a file with this text. False if it was there already.
bool leave_mark(const std::filesystem::path& path, const std::string& text = {});

}  // namespace keel::config
