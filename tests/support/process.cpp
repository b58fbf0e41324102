#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <testing/testing.hpp>
#include <thread>

namespace testing {
namespace {

template <class Condition>
bool poll_until(std::chrono::seconds limit, Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

void redirect(int target, const fs::path& path, int flags) {
    const int fd = open(path.c_str(), flags, 0600);
    dup2(fd, target);
    close(fd);
}

}  // namespace

Process::Process(const Arguments& arguments, const Environment& env, const fs::path& directory) {
    std::vector<char*> argv;
    for (const std::string& argument : arguments)
        argv.push_back(const_cast<char*>(argument.c_str()));
    argv.push_back(nullptr);
    pid_ = fork();
    if (pid_ == 0) {
        setpgid(0, 0);
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
        redirect(STDOUT_FILENO, outputs_ / "out", O_WRONLY | O_CREAT | O_APPEND);
        redirect(STDERR_FILENO, outputs_ / "err", O_WRONLY | O_CREAT | O_APPEND);
        closefrom(STDERR_FILENO + 1);
        // Open MPI's jobs otherwise share a folder, and one that ends can remove it just as another
        // test's job starts in it.
        setenv("OMPI_MCA_orte_tmpdir_base", outputs_.path().c_str(), 1);
        for (const auto& [name, value] : env) {
            // A sanitizer's runtime has to stay.
            const char* kept = name == "LD_PRELOAD" ? getenv("LD_PRELOAD") : nullptr;
            setenv(name.c_str(), (kept != nullptr ? kept + (":" + value) : value).c_str(), 1);
        }
        if (chdir(directory.empty() ? outputs_.path().c_str() : directory.c_str()) == 0)
            execvp(argv[0], argv.data());
        perror(argv[0]);
        _exit(127);
    }
    REQUIRE(pid_ > 0);
}

Process::~Process() {
    if (pid_ <= 0) return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
}

bool Process::wait_for_output(const std::string& text) const {
    return poll_until(std::chrono::seconds(60),
                      [&] { return contains(read_file(outputs_ / "out"), text); });
}

Result Process::wait() {
    int status = 0;
    const bool ended = poll_until(std::chrono::seconds(200),
                                  [&] { return waitpid(pid_, &status, WNOHANG) == pid_; });
    REQUIRE_MESSAGE(ended, "the program hangs; it wrote:\n", read_file(outputs_ / "err"));
    pid_ = 0;
    return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
            read_file(outputs_ / "out"), read_file(outputs_ / "err")};
}

Result run(const Arguments& arguments, const Environment& env, const fs::path& directory) {
    return Process(arguments, env, directory).wait();
}

Result keel(const Arguments& arguments, const Environment& env, const fs::path& directory) {
    Arguments command{build_dir() / "bin/keel"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return run(command, env, directory);
}

}  // namespace testing
