// Records events shaped like those of tests/traces/h100-train: training-bench STEPS [DEPTH]
//
// In each step the main thread launches 128 kernels inside DEPTH nested ranges, and a second thread
// with no ranges launches 256 for the backward pass. Kernels have long names, and are recorded in
// batches after their launches, as CUPTI hands them over.
#include <dlfcn.h>
#include <semaphore.h>
#include <unistd.h>

#include <keel/keel.hpp>
#include <thread>

using namespace keel;

namespace {

constexpr keel_field call_fields[] = {string("function").label(), u64("result").at_end()};
constexpr keel_field kernel_fields[] = {string("kernel").label(),
                                        agent("agent").track(),
                                        u64("stream").as(KEEL_ROLE_STREAM).track(),
                                        u64("graph").optional(),
                                        u64("grid_x"),
                                        u64("grid_y"),
                                        u64("grid_z"),
                                        u64("workgroup_x"),
                                        u64("workgroup_y"),
                                        u64("workgroup_z"),
                                        u64("shared_bytes"),
                                        u64("local_bytes"),
                                        u64("registers")};
constexpr keel_field range_fields[] = {text("name").label()};
constexpr auto call = span("api", call_fields);
constexpr auto kernel = async_span("kernel", kernel_fields);
constexpr auto range = span("range", range_fields);
constexpr keel_plugin gpu_plugin =
    describe({.name = "bench-gpu", .prefix = "cuda", .events = events<call, kernel>});
constexpr keel_plugin range_plugin =
    describe({.name = "bench-ranges", .prefix = "marker", .events = events<range>});

class Training {
public:
    explicit Training(Host host) : host_(host), launch_(host.intern("cudaLaunchKernel")) {
        for (int i = 0; i < 41; ++i)
            names_.push_back(host.intern("void at::native::kernel<" + std::string(200, 'x') +
                                         std::to_string(i) + ">(float*)"));
    }

    void launch(int count) {
        const auto tid = static_cast<uint32_t>(gettid());
        for (int i = 0; i < count; ++i) {
            const keel_id id = Event<call>::begin(launch_);
            Event<call>::end(id, 0);
            // Here a launch takes tens of nanoseconds, so a kernel must too, or the GPU never
            // idles.
            const uint64_t begin_ns = std::max(host_->now_ns(), gpu_free_ns_);
            gpu_free_ns_ = begin_ns + 10 + id % 20;
            launched_.push_back(
                {.parent = id, .begin_ns = begin_ns, .end_ns = gpu_free_ns_, .tid = tid});
        }
    }

    void hand_over() {
        for (const Occurrence& when : launched_)
            Event<kernel>::emit(when, names_[when.parent * 7 % names_.size()], 1000, 7, none, 1024,
                                1, 1, 128, 1, 1, 0, 0, 32);
        launched_.clear();
    }

private:
    Host host_;
    keel_string launch_;
    std::vector<keel_string> names_;
    std::vector<Occurrence> launched_;
    uint64_t gpu_free_ns_ = 0;
};

void forward(Training& training, int depth) {
    const Scope<range> scope("layer");
    depth > 1 ? forward(training, depth - 1) : training.launch(128);
}

}  // namespace

int main(int argc, char** argv) {
    auto* attach = reinterpret_cast<decltype(&keel_attach)>(dlsym(RTLD_DEFAULT, "keel_attach"));
    if (argc < 2 || attach == nullptr) return 2;
    const long steps = atol(argv[1]);
    attach(&range_plugin);
    Training training(attach(&gpu_plugin));
    sem_t start;
    sem_t done;
    sem_init(&start, 0, 0);
    sem_init(&done, 0, 0);
    const std::jthread backward([&] {
        for (long step = 0; step < steps; ++step, sem_post(&done)) {
            sem_wait(&start);
            training.launch(256);
        }
    });
    for (long step = 0; step < steps; ++step) {
        const Scope<range> scope("step");
        forward(training, argc > 2 ? atoi(argv[2]) : 3);
        sem_post(&start);
        sem_wait(&done);
        if (step % 4 == 3) training.hand_over();
    }
    training.hand_over();
}
