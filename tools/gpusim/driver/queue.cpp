#include "queue.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <thread>

#include "truth.hpp"

namespace keel::gpusim {
namespace {

void serve(Queue* queue, bool is_compute) {
    prctl(PR_SET_NAME, is_compute ? "gpusim-compute" : "gpusim-copy");
    prctl(PR_SET_TIMERSLACK, 1000);
    try {
        is_compute ? run_compute_engine(*queue) : run_copy_engine(*queue);
    } catch (const QueueDestroyed&) {
        // What was in flight never completes, as on a GPU.
    }
}

class ServedQueue {
public:
    ServedQueue(const Node& gpu, uint32_t number, const kfd_ioctl_create_queue_args& arguments)
        : queue{gpu,
                number,
                host_address(arguments.ring_base_address),
                arguments.ring_size,
                at<uint64_t>(arguments.read_pointer_address),
                at<uint64_t>(arguments.write_pointer_address)} {
        const bool is_compute = arguments.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
        Truth("queue")
            .add("node", gpu.node_id)
            .add("queue", number)
            .add("engine", is_compute ? "compute" : "sdma")
            .add("bytes", arguments.ring_size);
        // The program's signals must not land on a thread that it does not know of.
        sigset_t all;
        sigset_t previous;
        sigfillset(&all);
        sigdelset(&all, SIGSEGV);
        pthread_sigmask(SIG_SETMASK, &all, &previous);
        thread_ = std::thread(serve, &queue, is_compute);
        pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    }
    ~ServedQueue() {
        queue.destroyed = true;
        thread_.join();
    }

    Queue queue;

private:
    std::thread thread_;
};

struct Queues {
    std::mutex mutex;
    std::map<uint32_t, std::unique_ptr<ServedQueue>> by_id;
    uint32_t last_number = 0;
};

}  // namespace

int create_queue(kfd_ioctl_create_queue_args& arguments) {
    const Node* gpu = find_gpu(arguments.gpu_id);
    if (gpu == nullptr || arguments.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE) return -EINVAL;
    auto& queues = per_process<Queues>();
    const std::lock_guard lock(queues.mutex);
    uint32_t id = 0;  // the lowest that is free, since it picks a doorbell in a small page
    while (queues.by_id.contains(id)) ++id;
    arguments.queue_id = id;
    constexpr uint64_t doorbell_mapping = uint64_t{3} << 62;  // KFD_MMAP_TYPE_DOORBELL
    constexpr int gpu_id_shift = 46;
    arguments.doorbell_offset =
        doorbell_mapping | uint64_t{arguments.gpu_id} << gpu_id_shift | id * sizeof(uint64_t);
    queues.by_id[id] = std::make_unique<ServedQueue>(*gpu, ++queues.last_number, arguments);
    return 0;
}

int update_queue(kfd_ioctl_update_queue_args& arguments) {
    auto& queues = per_process<Queues>();
    const std::lock_guard lock(queues.mutex);
    const auto found = queues.by_id.find(arguments.queue_id);
    if (found == queues.by_id.end()) return -EINVAL;
    found->second->queue.active =
        arguments.queue_percentage != 0 && arguments.ring_base_address != 0;
    return 0;
}

int destroy_queue(kfd_ioctl_destroy_queue_args& arguments) {
    auto& queues = per_process<Queues>();
    const std::lock_guard lock(queues.mutex);
    return queues.by_id.erase(arguments.queue_id) != 0 ? 0 : -EINVAL;
}

uint64_t Transfer::record(const Queue& queue, CopyUnit unit, uint64_t begin_ns) const {
    const Node& source = from != 0 ? home_of(from, queue.gpu) : queue.gpu;
    const Node& target = home_of(to, queue.gpu);
    // From host to host, the bytes still pass through the GPU.
    const Node& near = source.gpu_id == 0 && target.gpu_id == 0 ? queue.gpu : source;
    const uint64_t end_ns =
        next_tick_ns(begin_ns + latency_ns + transfer_ns(near, target, bytes, unit));
    Truth(from != 0 ? "copy" : "fill")
        .add("node", queue.gpu.node_id)
        .add("queue", queue.number)
        .add("engine", unit == CopyUnit::kernel ? "compute" : "sdma")
        .add("from_node", source.node_id)
        .add("to_node", target.node_id)
        .add("bytes", bytes)
        .add("begin_ns", begin_ns)
        .add("end_ns", end_ns);
    return end_ns;
}

void copy_bytes(uint64_t to, uint64_t from, uint64_t bytes) {
    // Reading memory that was never written costs no RAM, so huge copies of it are cheap.
    char* target = host_address(to);
    const char* source = host_address(from);
    if (memcmp(target, source, bytes) != 0) memmove(target, source, bytes);
}

void fill_bytes(uint64_t to, uint64_t bytes, const void* pattern, uint64_t pattern_bytes) {
    char* target = host_address(to);
    memcpy(target, pattern, std::min(bytes, pattern_bytes));
    for (uint64_t done = pattern_bytes; done != 0 && done < bytes; done *= 2)
        memcpy(target + done, target, std::min(done, bytes - done));
}

}  // namespace keel::gpusim
