// The intercepted queues of one session of the runtime, and the thread that completes their work.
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

    [[nodiscard]] Host host() const { return state_.host; }
    [[nodiscard]] const Runtime& runtime() const { return state_.runtime; }
    [[nodiscard]] const support::SlowSteps& slow() const { return state_.slow; }
    [[nodiscard]] Kernels& kernels() { return state_.kernels; }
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
        for (const SlotRings* slot_rings = newest_slot_rings_; slot_rings != nullptr;
             slot_rings = slot_rings->older)
            if (slot_rings->polled.may_have_completed()) return sweep_for_program();
    }
    /// For the shutdown, and for a forked child, in which the lock may be held forever.
    void stop_catching_up() { newest_slot_rings_ = nullptr; }

    void flush();
    /// Clients get their last completions. The program's signals are still passed on.
    void finish();
    /// Before the runtime goes.
    void shut_down();

private:
    using Lock = std::unique_lock<std::mutex>;
    struct Swept {
        size_t polled = 0;
        size_t interrupting = 0;
    };

    SlotRings& take_slot_rings();
    Queue* find(const hsa_queue_t* handle);
    void forget(Queue& queue);
    Swept sweep();
    size_t sweep_from_outside();
    void sweep_for_program();
    void complete_packets();

    SessionState state_;
    const pid_t pid_ = getpid();
    support::SharedMap<Queue*> by_handle_;
    std::atomic<SlotRings*> newest_slot_rings_ = nullptr;

    std::mutex mutex_;  ///< for the rest, and the consumer's side of every queue
    std::vector<std::unique_ptr<Queue>> queues_;
    std::deque<SlotRings> slot_rings_;
    std::vector<SlotRings*> spare_slot_rings_;
    hsa_signal_t alarm_{};
    base::Thread thread_;
};

}  // namespace keel::hsa_queues
