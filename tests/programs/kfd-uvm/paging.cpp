// Scenarios for the kfd-uvm plugin, on keel-gpusim.
#include <keel/gpusim_paging.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <testing/hsa_program.hpp>

using namespace hsa_program;

namespace {

constexpr size_t mib = 1 << 20;
enum Event { vm_fault = 1, throttle = 2, migrate_start = 5, migrate_end = 6 };

uint64_t now_ns() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

/// Reports that `page` starts or ends a move to the first GPU. Returns 1 if the line was dropped.
uint32_t migration(Event event, uint64_t page, int pid = getpid()) {
    char payload[96];
    snprintf(payload, sizeof payload, "%lu -%d @%lx(200) 0->1001 %s1", now_ns(), pid, page,
             event == migrate_start ? "1001:ffffffff " : "");
    return keel_gpusim_smi_event(event, pid, payload);
}

uint32_t whole_migration(uint64_t page, int pid = getpid()) {
    const uint32_t dropped = migration(migrate_start, page, pid);
    return dropped + migration(migrate_end, page, pid);
}

void prefetch(void* memory, size_t bytes, const Agent& to) {
    const hsa_signal_t done = make_signal();
    HSA_OK(hsa_amd_svm_prefetch_async(memory, bytes, to.handle, 0, nullptr, done));
    await(done);
}

/// Waits until a reader listens and has read every line. The runtime's own reader may start after
/// hsa_init has returned, and hsa_shut_down stops it even if it has lines left to read.
void await_reader() {
    for (int ms = 0; ms < 60'000 && keel_gpusim_smi_idle_readers(migrate_start) == 0; ++ms)
        usleep(1000);
    EXPECT(keel_gpusim_smi_idle_readers(migrate_start) == 1);
}

/// The plugin marks its descriptors, and numbers them above the simulator's.
std::vector<int> plugin_descriptors() {
    std::vector<int> found;
    for (int fd = 768; fd < 1024; ++fd)
        if (fcntl(fd, F_GETSIG) == SIGSTOP) found.push_back(fd);
    return found;
}

/// The blocked signals of each of the plugin's threads.
std::vector<uint64_t> plugin_threads() {
    std::vector<uint64_t> masks;
    for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
        std::ifstream status(task.path() / "status");
        std::string line;
        if (!std::getline(status, line) || line.find("keel-kfd") == std::string::npos) continue;
        while (std::getline(status, line))
            if (line.starts_with("SigBlk:")) masks.push_back(strtoull(&line[7], nullptr, 16));
    }
    return masks;
}

/// Every kind of event. Prints the address of its 4 MiB, and exits with the runtime running.
void everything(char** /*arguments*/) {
    const Machine machine;
    auto* memory = static_cast<char*>(aligned_alloc(2 * mib, 4 * mib));
    printf("%p", static_cast<void*>(memory));
    prefetch(memory, 4 * mib, machine.gpus[0]);
    prefetch(memory, 2 * mib, machine.gpus[1]);
    keel_gpusim_cpu_touch(memory, 1 * mib);
    keel_gpusim_cpu_unmap(memory + 2 * mib, 2 * mib);
    keel_gpusim_evict_queues(1, 2);
    migration(migrate_start, 0x200);
    keel_gpusim_smi_event(vm_fault, 0, "4d2:my solver");
    keel_gpusim_smi_event(throttle, 0, "8:3");
    keel_gpusim_reset("HWS hang");
}

/// CODE_OBJECT: of 4 MiB, half is prefetched to the GPU and half faults there. Then the host takes
/// half back, and the rest is unmapped. Prints the address.
void round_trip(char** arguments) {
    const Machine machine;
    await_reader();
    auto* memory = static_cast<char*>(aligned_alloc(2 * mib, 4 * mib));
    printf("%p", static_cast<void*>(memory));
    prefetch(memory, 2 * mib, machine.gpus[0]);

    auto* pointer = machine.allocate<char*>(machine.cpu);
    *pointer = memory;
    hsa_queue_t* queue = make_queue(machine.gpus[0]);
    submit(queue, Executable(machine.gpus[0], arguments[0]).kernel("idle", 64, {}, pointer));
    drain(queue);
    HSA_OK(hsa_queue_destroy(queue));

    keel_gpusim_cpu_touch(memory, 2 * mib);
    keel_gpusim_cpu_unmap(memory, 4 * mib);
    await_reader();
    HSA_OK(hsa_shut_down());  // Unlike exit, this lets the reader log the line that it has read.
}

/// 200 lines while the reader cannot run. Prints how many were dropped.
void overflow(char** /*arguments*/) {
    const Machine machine;
    keel_gpusim_smi_stall(1);
    uint32_t dropped = 0;
    for (uint64_t i = 0; i < 100; ++i) dropped += whole_migration(0x7f0000000 + 512 * i);
    keel_gpusim_smi_stall(0);
    printf("%u", dropped);
}

void garbled(char** /*arguments*/) {
    const Machine machine;
    keel_gpusim_smi_event(migrate_start, 0, "in a format of the future");
    whole_migration(0x200);
}

void neighbour(char** /*arguments*/) {
    const Machine machine;
    whole_migration(0x200);
    whole_migration(0x400, getpid() + 1);
}

void good_guest(char** /*arguments*/) {
    EXPECT(plugin_threads().empty() && plugin_descriptors().empty());
    const Machine machine;
    for (int ms = 0; ms < 60'000 && plugin_threads().size() < 2; ++ms) usleep(1000);
    EXPECT(plugin_threads().size() == 2);
    for (const uint64_t mask : plugin_threads())
        for (const int signal : {SIGINT, SIGALRM, SIGCHLD, SIGRTMAX})
            EXPECT((mask >> (signal - 1) & 1) != 0);
    EXPECT(plugin_descriptors().size() == machine.gpus.size() + 1);
    for (const int fd : plugin_descriptors()) EXPECT(fcntl(fd, F_GETFD) == FD_CLOEXEC);

    whole_migration(0x200);
    const pid_t child = fork();
    if (child == 0) exit(plugin_descriptors().empty() ? 0 : 1);
    int status = 1;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    whole_migration(0x400);
}

/// Puts a pipe of its own in the place of each of the plugin's descriptors.
void takeover(char** /*arguments*/) {
    const Machine machine;
    int ends[2];
    EXPECT(pipe2(ends, O_NONBLOCK) == 0);
    const std::vector<int> taken = plugin_descriptors();
    for (const int fd : taken) EXPECT(dup2(ends[0], fd) == fd);
    EXPECT(write(ends[1], "mine\n", 5) == 5);
    whole_migration(0x200);
    HSA_OK(hsa_shut_down());
    char text[16];
    EXPECT(read(taken.at(0), text, sizeof text) == 5);
    for (const int fd : taken) EXPECT(fcntl(fd, F_GETFD) == 0);
}

/// Ends only if no thread is left.
void restart(char** /*arguments*/) {
    for (const uint64_t page : {0x200, 0x400}) {
        HSA_OK(hsa_init());
        whole_migration(page);
        HSA_OK(hsa_shut_down());
        EXPECT(plugin_descriptors().empty());
    }
    pthread_exit(nullptr);
}

void move_to_core(const char* number) {
    cpu_set_t cores{};
    CPU_SET(atoi(number), &cores);
    EXPECT(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

/// LINES_PER_SECOND SECONDS READER_CORE DRIVER_CORE: evenly spaced migration lines.
void storm(char** arguments) {
    move_to_core(arguments[2]);  // the reader inherits it
    const Machine machine;
    move_to_core(arguments[3]);
    await_reader();
    usleep(20'000);  // time for the reader to finish starting
    const double gap_ns = 1e9 / atof(arguments[0]);
    const auto lines = static_cast<uint64_t>(atof(arguments[0]) * atof(arguments[1])) / 2 * 2;
    uint64_t dropped = 0;
    const uint64_t begin_ns = now_ns();
    for (uint64_t i = 0, due_ns = 0, ns = 0; i < lines; ++i) {
        while ((ns = now_ns()) < due_ns) continue;
        due_ns = ns + static_cast<uint64_t>(gap_ns);  // no burst to catch up after a delay
        dropped += migration(i % 2 == 0 ? migrate_start : migrate_end, 0x7f0000000 + i / 2 * 512);
    }
    printf("result lines=%lu dropped=%lu lines_per_second=%f\n", lines, dropped,
           static_cast<double>(lines) * 1e9 / static_cast<double>(now_ns() - begin_ns));
}

}  // namespace

KEEL_GPUSIM_KERNEL(idle, launch) {
    keel_gpusim_gpu_touch(launch, *static_cast<char* const*>(launch->arguments), 4 * mib, 1);
}

int main(int argc, char** argv) {
    return run_scenario(argc, argv,
                        {{"everything", everything},
                         {"round-trip", round_trip},
                         {"overflow", overflow},
                         {"garbled", garbled},
                         {"neighbour", neighbour},
                         {"good-guest", good_guest},
                         {"takeover", takeover},
                         {"restart", restart},
                         {"storm", storm}});
}
