// With FAULTS_EARLY set, this library uses the GPU before main and after it, in every way that a
// library can. The last of those shuts the runtime down if the variable is "shut down".
#include "work.hpp"

#include <cstdlib>

using namespace hsa_program;

void Gpu::step() const {
    char* device = machine.allocate<char>(machine.gpus[0], 4096);
    const hsa_signal_t done = make_signal(2);
    submit(queue, code.kernel("idle", 64));
    submit(queue, code.kernel("idle", 64, done));
    HSA_OK(hsa_amd_memory_async_copy(device, machine.gpus[0].handle, host, machine.cpu.handle, 4096,
                                     0, nullptr, done));
    await(done);
    HSA_OK(hsa_signal_destroy(done));
    HSA_OK(hsa_amd_memory_pool_free(device));
}

void Gpu::get_stuck() const {
    const hsa_signal_t never = make_signal();
    auto endless = code.kernel("idle", 4'000'000'000, never);
    endless.grid_size_y = 900;
    for (const auto& packet : {endless, code.kernel("idle", 64), code.kernel("idle", 64)})
        submit(queue, packet);
    HSA_OK(hsa_amd_memory_async_copy(machine.allocate(machine.gpus[0]), machine.gpus[0].handle,
                                     host, machine.cpu.handle, 4, 1, &never, make_signal()));
}

const Gpu& gpu() {
    static const Gpu* const started = new Gpu;
    return *started;
}

void step_in(const char* when) {
    gpu().step();
    dprintf(STDOUT_FILENO, "%s\n", when);
}

namespace {

const char* const early = getenv("FAULTS_EARLY");

/// Their order depends on how the library was loaded.
void late_step(const char* when) {
    static int left = 3;
    if (early == nullptr) return;
    step_in(when);
    if (--left == 0 && strcmp(early, "shut down") == 0) HSA_OK(hsa_shut_down());
}

const struct Life {
    Life() {
        if (early != nullptr) step_in("library constructor");
        atexit([] { late_step("library atexit"); });
    }
    ~Life() { late_step("library static destructor"); }
} life;

[[gnu::destructor]] void last() { late_step("library destructor"); }

}  // namespace

extern "C" int run_library() {
    step_in("library call");
    return 0;
}
