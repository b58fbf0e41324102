#include "run_share.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <format/files.hpp>
#include <runtime/runtime.hpp>

#include "command.hpp"

namespace keel::cli {
namespace fs = std::filesystem;

RunShare::RunShare(const config::Settings& settings, const std::string& program) {
    // A rank's script may call keel run several times. Each rank counts its own calls, so they
    // agree on which run each belongs to.
    for (int call = 1;; ++call) {
        run_ = job_.launch_id.empty()
                   ? runtime::random_hex(8)
                   : job_.launch_id + (call > 1 ? "-" + std::to_string(call) : "");
        directory_ = settings.directory_for(program, run_);
        try {
            made_directory_ = !fs::exists(directory_);
            if (!runtime::claim_directory(directory_, run_)) break;
            if (!rank() || mark("started", std::to_string(job_.rank))) return;
        } catch (const std::runtime_error& error) {
            throw UsageError(std::string("cannot write a trace: ") + error.what());
        }
    }
    throw UsageError(directory_.string() +
                     " holds another run, which would be mixed with this one; "
                     "remove it, or choose another directory");
}

std::optional<int64_t> RunShare::rank() const {
    return job_.launch_id.empty() ? std::nullopt : std::optional(job_.rank);
}

fs::path RunShare::folder(const std::string& name) const {
    fs::path path = directory_;
    for (const std::string& part : {std::string("launchers"), name}) {
        fs::create_directory(path /= part);
        if (fs::is_symlink(path)) throw std::runtime_error(path.string() + " is a link");
    }
    return path;
}

/// False if that mark was there already.
bool RunShare::mark(const std::string& kind, const std::string& name) const {
    const fs::path path = folder(kind) / name;
    const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0 && errno != EEXIST) throw std::system_error(errno, std::generic_category(), path);
    return fd >= 0 && close(fd) == 0;
}

bool RunShare::leave() const {
    if (!rank()) return true;
    if (!mark("done", std::to_string(job_.rank))) return false;
    const auto count = [this](const char* kind) {
        return static_cast<uint64_t>(std::distance(fs::directory_iterator(folder(kind)), {}));
    };
    return count("done") >= std::max(job_.rank_count, count("started")) && mark(".", "last");
}

void RunShare::abandon() const {
    std::error_code ignored;
    if (rank()) return;
    fs::remove(directory_ / format::run_file, ignored);
    if (made_directory_) fs::remove(directory_, ignored);
}

}  // namespace keel::cli
