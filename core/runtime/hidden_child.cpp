// A child that is cloned without an exit signal is hidden from wait, but exec gives it that signal
// back. So the helper is a grandchild. The child shares our memory, and has a copy of the
// descriptors in which to open the pipe. It makes bare system calls, since a shim may wrap libc's.
#include "hidden_child.hpp"

#include <sched.h>
#include <spawn.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <memory>

// Sanitizers take the public name for a fork.
extern "C" decltype(clone) __clone;  // NOLINT(*-reserved-identifier,cert-dcl*,*-naming)

namespace keel::runtime {
namespace {

struct SpawnRequest {
    char* const* arguments;
    char output[64 << 10];
    size_t output_bytes;
    alignas(16) char stack[256 << 10];
};

__attribute__((no_sanitize("address", "thread"))) int spawn_and_read(void* user) {
    SpawnRequest& request = *static_cast<SpawnRequest*>(user);
    constexpr long close_range = 436;  // on every architecture; older headers lack the name
    syscall(close_range, STDERR_FILENO + 1, UINT_MAX, 0);
    for (int fd = 0; fd <= STDERR_FILENO; ++fd) syscall(SYS_close, fd);
    int ends[2];  // they get the numbers of standard input and output
    pid_t helper = 0;
    char* const no_variables[] = {nullptr};
    if (syscall(SYS_pipe2, ends, 0) != 0 ||
        posix_spawn(&helper, request.arguments[0], nullptr, nullptr, request.arguments,
                    no_variables) != 0)
        return 1;
    syscall(SYS_close, ends[1]);
    size_t& bytes = request.output_bytes;
    for (long got = 0; (got = syscall(SYS_read, ends[0], request.output + bytes,
                                      sizeof request.output - bytes)) > 0;)
        bytes += static_cast<size_t>(got);
    if (bytes == sizeof request.output) syscall(SYS_kill, helper, SIGKILL);
    syscall(SYS_wait4, helper, nullptr, 0, nullptr);
    return 0;
}

}  // namespace

std::string output_of_hidden_child(std::vector<std::string> command) {
    std::vector<char*> arguments;
    arguments.reserve(command.size() + 1);
    for (std::string& word : command) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    const auto request = std::make_unique_for_overwrite<SpawnRequest>();
    request->arguments = arguments.data();
    request->output_bytes = 0;
    const int child =
        __clone(spawn_and_read, std::end(request->stack), CLONE_VM | CLONE_VFORK, request.get());
    if (child > 0) syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr);
    return {request->output, request->output_bytes};
}

}  // namespace keel::runtime
