// faults-hsa SCENARIO [ARG]: lives and ends in ways that upset a tracer.
#include <keel/gpusim_paging.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <climits>
#include <csignal>
#include <thread>

#include "work.hpp"

using namespace hsa_program;

/// Of malloc.c.
extern "C" [[gnu::weak]] __thread long* tracer_allocations;

namespace {

void steps(int count) {
    for (int i = 0; i < count; ++i) gpu().step();
}

void take_steps(char** arguments) { steps(atoi(arguments[0])); }

void destructors(char** /*arguments*/) {
    static const struct Late {
        ~Late() { step_in("program static destructor"); }
    } late;
    atexit([] { step_in("program atexit"); });
    step_in("main");
}

/// Ten steps, and then an ending with work in flight.
void end_by(char** arguments) {
    const std::string_view ending = arguments[0];
    steps(10);
    gpu().get_stuck();
    if (ending == "exit") exit(3);
    if (ending == "exit-in-handler") {
        const auto leave = [](hsa_signal_value_t, void*) -> bool { exit(4); };
        HSA_OK(hsa_amd_signal_async_handler(make_signal(0), HSA_SIGNAL_CONDITION_EQ, 0, leave, {}));
    } else if (ending == "abort") {
        signal(SIGABRT, [](int) { EXPECT(write(STDOUT_FILENO, "handler\n", 8) == 8); });
        abort();
    } else {
        kill(getpid(), ending == "term" ? SIGTERM : SIGKILL);
    }
    for (;;) pause();
}

/// The process lasts until its last thread has gone, so none of the tracer's may stay.
void main_leaves(char** /*arguments*/) {
    steps(5);
    std::thread([] {
        steps(5);
        step_in("worker");
        HSA_OK(hsa_queue_destroy(gpu().queue));
        HSA_OK(hsa_shut_down());
    }).detach();
    pthread_exit(nullptr);
}

/// Another thread is still launching as the process ends.
void exit_beside_launches(char** /*arguments*/) {
    steps(1);
    gpu().get_stuck();                           // so that the ending takes a while
    const Agent& other = gpu().machine.gpus[1];  // whose counters the stuck kernel does not hold
    const auto packet = Executable(other, getenv("FAULTS_KERNELS")).kernel("idle", 64);
    std::thread([queue = make_queue(other), packet] {
        for (;; usleep(1000)) submit(queue, packet);
    }).detach();
}

void expect_success(pid_t child) {
    int status = -1;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

/// Each of three threads makes five children in its own way, while two others take 50 steps each.
/// A child that runs the program anew takes one step.
void children(char** /*arguments*/) {
    static const char* const again[] = {"/proc/self/exe", "steps", "1", nullptr};
    static char* const* const words = const_cast<char* const*>(again);
    const auto by_fork = +[] {
        const pid_t child = fork();
        if (child == 0) exit(0);
        return child;
    };
    const auto by_vfork = +[] {
        const pid_t child = vfork();  // NOLINT(*vfork)
        if (child == 0) _exit(execv(words[0], words));
        return child;
    };
    const auto by_spawn = +[] {
        pid_t child = -1;
        posix_spawn(&child, words[0], nullptr, nullptr, words, environ);
        return child;
    };
    gpu();
    std::vector<std::jthread> threads;
    for (int i = 0; i < 2; ++i) threads.emplace_back(steps, 50);
    for (const auto make : {by_fork, by_vfork, by_spawn})
        threads.emplace_back([make] {
            for (int i = 0; i < 5; ++i) expect_success(make());
        });
}

/// Closes every descriptor while paging is reported, and puts an empty file in their place.
void close_all(char** /*arguments*/) {
    steps(10);
    // A thread of the tracer's may hold a number for a moment, so both of these are done again.
    int next = INT_MAX;
    for (int round = 0; round < 20; ++round, usleep(2000)) {
        const int fd = dup(STDOUT_FILENO);
        next = std::min(next, fd);
        close(fd);
    }
    printf("the next descriptor is %d\n", next);
    keel_gpusim_evict_queues(0, 0);
    const int file = fcntl(fileno(tmpfile()), F_DUPFD, 1000);
    for (int round = 0; round < 2; ++round, usleep(300'000))
        for (int fd = 3; fd < 1000; ++fd) dup2(file, fd);
    for (int fd = 3; fd < 1000; ++fd) {
        struct stat status{};
        EXPECT(fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 0);
    }
}

void own_malloc(char** /*arguments*/) {
    long count = 0;
    tracer_allocations = &count;
    steps(20);
    make_queue(gpu().machine.gpus[0], 16384);  // allocates, which shows that the count works
    if (std::exchange(count, 0) != 0) fputs("the tracers allocated at first\n", stderr);
    steps(100);
    tracer_allocations = nullptr;
    if (count > 20) printf("the tracers allocated %ld times in 100 steps\n", count);
}

void burst(char** arguments) {
    const auto packet = gpu().code.kernel("idle", 64);
    for (int i = atoi(arguments[0]); i > 0; --i) submit(gpu().queue, packet);
    drain(gpu().queue);
}

}  // namespace

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"steps", take_steps},
                         {"destructors", destructors},
                         {"end-by", end_by},
                         {"main-leaves", main_leaves},
                         {"exit-beside-launches", exit_beside_launches},
                         {"children", children},
                         {"close-all", close_all},
                         {"own-malloc", own_malloc},
                         {"burst", burst}});
}
