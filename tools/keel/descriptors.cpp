#include "descriptors.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace keel::cli {
namespace {

namespace fs = std::filesystem;

/// A standard stream's number stays taken, so that nothing else is written into it by mistake.
void give_up(int descriptor) {
    const int null = descriptor <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null < 0) {
        close(descriptor);
        return reserve_closed_streams();
    }
    dup3(null, descriptor, O_CLOEXEC);
    close(null);
}

/// A lock of fcntl or lockf survives exec but not fork, so the launcher holds it for the program.
bool holds_process_lock(int descriptor) {
    std::ifstream details("/proc/self/fdinfo/" + std::to_string(descriptor));
    for (std::string line; std::getline(details, line);)
        if (line.starts_with("lock:") && line.find("POSIX") != std::string::npos) return true;
    return false;
}

/// When a failed rank's PMI socket closes, mpirun kills the job. That would kill this launcher
/// before it has closed the trace, and mpirun would report the kill as the rank's status.
bool is_pmi_socket(int descriptor) {
    const char* number = getenv("PMI_FD");
    return number != nullptr && number == std::to_string(descriptor);
}

/// False if in doubt, as for a program that is ending or that we may not inspect.
bool runs_without(pid_t program, int our_descriptor) {
    const fs::path process = "/proc/" + std::to_string(program);
    std::error_code error;
    const fs::path pipe =
        fs::read_symlink("/proc/self/fd/" + std::to_string(our_descriptor), error);
    if (error) return false;
    for (fs::directory_iterator entry(process / "fd", error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
        std::error_code closed_meanwhile;
        if (fs::read_symlink(entry->path(), closed_meanwhile) == pipe) return false;
    }
    // An exiting process loses this link before its descriptors.
    return !error && !fs::read_symlink(process / "exe", error).empty();
}

}  // namespace

void reserve_closed_streams() {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream)
        if (fcntl(stream, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);  // takes the lowest number
}

InheritedDescriptors::InheritedDescriptors() {
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd"))
        if (const int descriptor = std::stoi(entry.path().filename());
            fcntl(descriptor, F_GETFD) == 0)
            descriptors_.push_back(descriptor);
}

void InheritedDescriptors::release() {
    std::erase_if(descriptors_, [](int descriptor) {
        if (descriptor == STDERR_FILENO || holds_process_lock(descriptor) ||
            is_pmi_socket(descriptor))
            return false;
        give_up(descriptor);
        return true;
    });
}

void InheritedDescriptors::close_all() const { std::ranges::for_each(descriptors_, give_up); }

bool InheritedDescriptors::holds_error_pipe() const {
    struct stat status{};
    return fstat(STDERR_FILENO, &status) == 0 &&
           (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void InheritedDescriptors::release_error_pipe_after(pid_t program) {
    const auto now = std::chrono::steady_clock::now();
    if (now < next_look_) return;
    next_look_ = now + look_interval;
    // It takes two looks, because many programs close their streams just before they exit, and
    // Keel may have an error to report after that.
    const bool has_closed = runs_without(program, STDERR_FILENO);
    if (has_closed && program_had_closed_) give_up(STDERR_FILENO);
    program_had_closed_ = has_closed;
}

}  // namespace keel::cli
