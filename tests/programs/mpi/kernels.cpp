// A rank of a training job, as a GPU tracer would record it. In each of ten steps of 10 ms it
// computes for 4 ms, or 8 ms if it is rank 1, and an all-reduce runs from 3 ms to the step's end.
// With an argument, it ends by _exit.
#include <dlfcn.h>
#include <unistd.h>

#include <keel/keel.hpp>

constexpr keel_field fields[] = {keel::text("kernel").label(), keel::agent("agent").track()};
constexpr auto kernel = keel::async_span("kernel", fields);
constexpr keel_plugin plugin = keel::describe({.name = "test-gpu",
                                               .version = "1",
                                               .help = "Kernels with known times",
                                               .prefix = "cuda",
                                               .events = keel::events<kernel>});

int main(int argc, char** /*argv*/) {
    auto* attach = reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"));
    if (attach == nullptr) return 3;
    constexpr uint64_t ms = 1'000'000;
    const uint64_t work_ns = std::string(getenv("RANK")) == "1" ? 8 * ms : 4 * ms;
    uint64_t step_ns = attach(&plugin)->now_ns();
    for (int step = 0; step < 10; ++step, step_ns += 10 * ms) {
        keel::Event<kernel>::emit({.begin_ns = step_ns, .end_ns = step_ns + work_ns}, "gemm", 1);
        keel::Event<kernel>::emit({.begin_ns = step_ns + 3 * ms, .end_ns = step_ns + 10 * ms},
                                  step % 2 == 0 ? "ncclDevKernel_AllReduce_Sum_f32_RING_LL(args)"
                                                : "void rccl_main_kernel<4>(ncclDevComm*)",
                                  1);
    }
    if (argc > 1) _exit(0);
}
