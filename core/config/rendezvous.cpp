// A launch's runs are called ID, ID-2, ID-3 and so on. A rank takes the first in which its number
// is free, so ranks whose script starts Keel twice agree on both runs.
//
// Where the launcher gives no unique ID, a free number is not enough: it may be that of a rank
// which an earlier launch never started. So the first rank to arrive, the founder, says who and
// when it is. A rank that cannot show that it was started with the founder waits a moment first. If
// it is of a later launch, one of its siblings finds its own number taken meanwhile, and closes the
// run.
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <base/numbers.hpp>
#include <base/read_file.hpp>
#include <chrono>
#include <config/rendezvous.hpp>
#include <thread>
#include <vector>

namespace keel::config {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto wait_for_siblings = 1s;
/// Ranks on different hosts that start within this time are taken for one launch at once.
constexpr auto start_together = 3s;
/// How long after its founder's start a run takes ranks, if the founder has ended, and if that
/// cannot be seen. The latter is how long PyTorch waits for ranks that are started by hand.
constexpr auto open_after_end = 1min;
constexpr auto open_on_other_hosts = 30min;

std::chrono::seconds wall_time() { return std::chrono::seconds(time(nullptr)); }

std::string host_identity() {
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    const std::string boot = base::read_file("/proc/sys/kernel/random/boot_id", 64).text;
    return name.data() + (" " + boot.substr(0, boot.find('\n')));
}

/// The first `count` lines of a mark, which its maker may still be writing. Empty if it never does.
std::vector<std::string> lines_of(const fs::path& mark, size_t count) {
    for (int attempt = 0; attempt < 200; ++attempt) {
        const std::string text = base::read_file(mark, 4096).text;
        std::vector<std::string> lines;
        for (size_t at = 0, end = 0; (end = text.find('\n', at)) != std::string::npos; at = end + 1)
            lines.push_back(text.substr(at, end - at));
        if (lines.size() >= count) return lines;
        std::this_thread::sleep_for(10ms);
    }
    return std::vector<std::string>(count);
}

enum class Kinship { sibling, unproven, too_late };

Kinship kinship_with_founder(const Job& job, const fs::path& folder) {
    const std::string host = host_identity();
    if (leave_mark(folder / "founder", host + "\n" + job.starter + "\n" + job.rank_root + "\n" +
                                           std::to_string(wall_time().count()) + "\n"))
        return Kinship::sibling;
    enum Line { host_line, starter_line, root_line, time_line, line_count };
    const std::vector<std::string> founder = lines_of(folder / "founder", line_count);
    const auto age =
        wall_time() -
        std::chrono::seconds(base::parse_number<uint32_t>(founder[time_line]).value_or(0));
    if (founder[host_line] != host) {
        if (age <= start_together) return Kinship::sibling;
        return age <= open_on_other_hosts ? Kinship::unproven : Kinship::too_late;
    }
    const std::string& root = founder[root_line];
    if (process_identity(root.substr(0, root.find('@'))) != root)
        return age <= open_after_end ? Kinship::unproven : Kinship::too_late;
    return founder[starter_line] == job.starter ? Kinship::sibling : Kinship::unproven;
}

enum class Admission { joined, other_run, doubtful };

Admission enter(const Job& job, const std::string& token, const fs::path& trace) {
    const fs::path place = meeting_folder(trace, "started") / std::to_string(job.rank);
    if (job.launch_is_unique) return leave_mark(place) ? Admission::joined : Admission::other_run;

    const fs::path folder = meeting_folder(trace, ".");
    const std::string root = host_identity() + " " + job.rank_root;
    if (!fs::exists(place)) {
        const Kinship kinship = kinship_with_founder(job, folder);
        if (kinship == Kinship::unproven) std::this_thread::sleep_for(wait_for_siblings);
        // The founder's own ranks still join when a launch beside theirs has closed the run.
        const bool is_closed = kinship != Kinship::sibling && fs::exists(folder / "closed");
        if (!is_closed && kinship == Kinship::too_late) return Admission::doubtful;
        if (is_closed && !fs::exists(place)) return Admission::other_run;
        if (leave_mark(place, root + "\n" + token + "\n")) return Admission::joined;
    }
    enum Line { root_line, token_line, line_count };
    const std::vector<std::string> holder = lines_of(place, line_count);
    if (holder[token_line] == token) return Admission::joined;
    if (holder[root_line] != root) leave_mark(folder / "closed");
    return Admission::other_run;
}

}  // namespace

RunPlace Rendezvous::join(bool may_move) const {
    const auto run_number = [this](int number) {
        return job.first_run + (number > 1 ? "-" + std::to_string(number) : "");
    };
    const bool is_fixed = directory_for(run_number(1)) == directory_for(run_number(2));
    bool is_doubtful = false;
    for (int number = 1;; ++number) {
        const std::string run = run_number(number);
        fs::path directory = directory_for(run);
        if (!claim(directory, run)) {
            if (!may_move && !is_doubtful) return {{}, directory};
            directory += "-" + run;
            if (!claim(directory, run)) return {{}, directory};
        }
        const Admission admission = enter(job, token, directory);
        if (admission == Admission::joined) return {run, directory, is_doubtful && is_fixed};
        is_doubtful |= admission == Admission::doubtful;
    }
}

std::string provisional_run(const Job& job, const std::string& token) {
    if (job.first_run.empty()) return token;
    return job.launch_is_unique ? job.first_run
                                : job.first_run + "." + std::to_string(job.rank) + "." + token;
}

RunPlace settle_run(const RunPlace& given, Job job, const decltype(Rendezvous::claim)& claim) {
    const size_t first_dot = given.run.find('.');
    const size_t last_dot = given.run.rfind('.');
    if (first_dot == last_dot) return given;
    const auto rank =
        base::parse_number<uint32_t>(given.run.substr(first_dot + 1, last_dot - first_dot - 1));
    if (!rank) return given;
    // This process may have a rank of an inner launcher. The place is that of the outer one.
    job.rank = *rank;
    job.first_run = given.run.substr(0, first_dot);
    job.launch_is_unique = false;
    const auto directory_for = [&](const std::string& run) {
        std::string path = given.directory;
        for (size_t at = 0; (at = path.find(given.run, at)) != std::string::npos; at += run.size())
            path.replace(at, given.run.size(), run);
        return fs::path(path);
    };
    RunPlace place =
        Rendezvous{job, given.run.substr(last_dot + 1), directory_for, claim}.join(true);
    if (place.run.empty())
        throw std::runtime_error(place.directory.string() + " holds another run");
    return place;
}

fs::path meeting_folder(const fs::path& trace, const std::string& name) {
    fs::path path = trace;
    for (const std::string& part : {std::string("launchers"), name}) {
        fs::create_directory(path /= part);
        if (fs::is_symlink(path)) throw std::runtime_error(path.string() + " is a link");
    }
    return path;
}

bool leave_mark(const fs::path& path, const std::string& text) {
    // Writing past the limit would raise SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() > limit.rlim_cur)
        throw std::system_error(EFBIG, std::generic_category(), path);
    const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno == EEXIST) return false;
    if (fd < 0) throw std::system_error(errno, std::generic_category(), path);
    const bool written = text.empty() || write(fd, text.data(), text.size()) == std::ssize(text);
    const int cause = errno;
    close(fd);
    if (!written) throw std::system_error(cause, std::generic_category(), path);
    return true;
}

}  // namespace keel::config
