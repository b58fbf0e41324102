// The intercepted queues of one life of the runtime, and the thread that completes their work.
//
// The runtime's own handler thread is no use for this: registering with it costs a system call for
// each packet, and it runs the program's callbacks, which may wait for the very signals that we
// have to pass on.
#pragma once

#include <unistd.h>

#include <base/threads.hpp>

#include "queue.hpp"

namespace keel::hsa_queues {

/// Any thread may call any function. Never destroyed, since clients keep pointers into it.
class Session {
public:
    Session(Host host, const Clients& clients, const void* live_api);

    [[nodiscard]] Host host() const { return shared_.host; }
    [[nodiscard]] const Runtime& runtime() const { return shared_.runtime; }
    [[nodiscard]] const support::SlowSteps& slow() const { return shared_.slow; }
    [[nodiscard]] Kernels& kernels() { return shared_.kernels; }
    /// False in a forked child, which has neither our thread nor the parent's GPU work.
    [[nodiscard]] bool is_ours() const { return getpid() == pid_; }

    /// Starts to follow a queue of a GPU. False if it is not an intercept queue.
    bool attach(hsa_queue_t* handle, const keel_hsa_agent& agent);
    [[nodiscard]] bool follows(const hsa_queue_t* handle);
    /// Null if it is not followed. It takes no lock, so the program must be using that queue.
    [[nodiscard]] Queue* queue_of(const hsa_queue_t* handle) const {
        Queue* const* queue = by_handle_.find(reinterpret_cast<uintptr_t>(handle));
        return queue != nullptr ? *queue : nullptr;
    }
    /// hsa_queue_destroy, for any queue.
    hsa_status_t destroy(hsa_queue_t* handle);

    /// Completes the packets without a signal that the program may know to have finished. Where
    /// there are none, it costs a few loads for each queue.
    void catch_up() {
        for (const Lanes* lanes = newest_lanes_; lanes != nullptr; lanes = lanes->older)
            if (lanes->quiet.may_have_completed()) return sweep_for_program();
    }
    /// For the shutdown, and for a forked child, in which the lock may be held for good.
    void stop_catching_up() { newest_lanes_ = nullptr; }

    void flush();
    /// Clients get their last completions. The program's signals are still passed on.
    void finish();
    /// Before the runtime goes.
    void shut_down();

private:
    using Lock = std::unique_lock<std::mutex>;
    struct Swept {
        size_t quiet = 0;
        size_t prompt = 0;
    };

    Lanes& take_lanes();
    Queue* find(const hsa_queue_t* handle);
    void forget(Queue& queue);
    Swept sweep();
    size_t sweep_from_outside();
    void sweep_for_program();
    void complete_packets();

    Shared shared_;
    const pid_t pid_ = getpid();
    support::SharedMap<Queue*> by_handle_;
    std::atomic<Lanes*> newest_lanes_ = nullptr;

    std::mutex mutex_;  ///< for the rest, and the consumer's side of every queue
    std::vector<std::unique_ptr<Queue>> queues_;
    std::deque<Lanes> lanes_;
    std::vector<Lanes*> spare_lanes_;
    hsa_signal_t alarm_{};
    base::Thread thread_;
};

}  // namespace keel::hsa_queues
