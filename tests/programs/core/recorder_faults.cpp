// The ways in which real programs end, multiply and tidy up after their libraries.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <latch>

#include "recorder.hpp"

namespace {

void say(const char* text) {
    puts(text);
    fflush(stdout);
}

/// Ends, as argument 1 says, inside a span and after argument 0 steps.
void ending() {
    Outer::begin();
    steps(number_at(0));
    const std::string& how = arguments.at(1);
    if (how == "kill") raise(SIGKILL);
    if (how == "segv") raise(SIGSEGV);
    if (how == "_exit") _exit(3);
    if (how == "exit") exit(4);
    if (how == "exec") execl("/proc/self/exe", "recorder", "steps", "1", "7", nullptr);
    if (how == "pthread_exit") pthread_exit(nullptr);
    if (how == "abort") {
        std::signal(SIGABRT, [](int) { say("handled"), _exit(5); });
        abort();
    }
    say("waiting");
    for (;;) pause();
}

void count_signals() {
    static std::atomic<int> received = 0;
    std::signal(SIGUSR1, [](int) { ++received; });
    steps(1);
    say("waiting");
    while (received == 0) usleep(1000);
    for (int i = 0; i < 300; ++i) usleep(1000);
    printf("received %d\n", received.load());
}

/// Each thread forks while the others record. A child makes 10 marks.
void forks() {
    on_threads(number_at(0), [](uint64_t) {
        for (uint64_t i = 0; i < number_at(1); ++i) {
            const keel::Scope<outer> scope;
            steps(2000);
            const pid_t child =
                arguments.at(2) == "raw" ? static_cast<pid_t>(syscall(SYS_fork)) : fork();
            if (child == 0) {
                for (uint64_t number = 0; number < 10; ++number) Mark::instant(number);
                Outer::end(scope.id());
                _exit(0);
            }
            int status = 0;
            if (waitpid(child, &status, 0) != child || status != 0) exit(1);
        }
    });
}

/// Closes every descriptor, fills the whole table with its own file, and moves away.
void daemonise() {
    steps(20000);
    printf("first descriptor %d\n", open("/dev/null", O_RDONLY));
    closefrom(3);
    const int own = memfd_create("own", 0);
    for (int fd = 10; fd < 1000; ++fd) dup2(own, fd);
    if (chdir("/") != 0) exit(1);
    errno = EDOM;
    steps(200000);
    printf("errno kept %d\n", errno == EDOM);
    if (host.get() != nullptr) {
        const auto& contexts = *host.service<keel_contexts>(KEEL_CONTEXTS_SERVICE);
        contexts.flush(contexts.main());
    }
    printf("own file has %ld bytes\n", lseek(own, 0, SEEK_END));
}

void short_threads() {
    for (uint64_t i = 0; i < number_at(0); ++i) on_threads(1, [](uint64_t) { steps(2); });
}

void crowd() {
    std::latch everyone(static_cast<ptrdiff_t>(number_at(0)));
    on_threads(number_at(0), [&](uint64_t) {
        steps(2);
        everyone.arrive_and_wait();
    });
}

void limit_file_size() {
    const rlimit limit{number_at(0), number_at(0)};
    setrlimit(RLIMIT_FSIZE, &limit);
    for (uint64_t i = 0; i < number_at(1); ++i) Mark::instant(i);
}

/// Records until it is killed, keeping the count of what it has committed in the file that
/// argument 0 names.
void tally() {
    const int fd = open(arguments.at(0).c_str(), O_RDWR);
    auto* committed =
        static_cast<volatile uint64_t*>(mmap(nullptr, 8, PROT_WRITE, MAP_SHARED, fd, 0));
    for (uint64_t i = 0; i < 300000; ++i) {
        Mark::instant(i);
        *committed = i + 1;
    }
    for (;;) pause();
}

}  // namespace

Scenarios fault_scenarios() {
    return {{"ending", ending},
            {"signals", count_signals},
            {"forks", forks},
            {"daemon", daemonise},
            {"short-threads", short_threads},
            {"crowd", crowd},
            {"limit", limit_file_size},
            {"tally", tally}};
}
