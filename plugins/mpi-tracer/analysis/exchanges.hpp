// Turns one process's calls into its sides of messages and collectives, for Keel to match.
#pragma once

#include <map>

#include "calls.hpp"

namespace keel::ranks {

inline bool is_message(const keel_exchange& side) {
    return side.kind == KEEL_EXCHANGE_SEND || side.kind == KEEL_EXCHANGE_RECEIVE;
}

/// Events are those of keel_moment.whole.
class Exchanges {
public:
    /// A call that never returned, or polls that never found anything.
    struct Stuck {
        std::string name;
        const keel_stack* stack;
        uint64_t begin_ns;
        std::vector<keel_exchange> awaited;  ///< what is not known in them is KEEL_NONE
    };

    explicit Exchanges(Analysis analysis) : analysis_(analysis) {}

    void add_request(const keel_event& event, const Layout& layout);
    void add_polling(const keel_event& event, const Function& function);
    /// One that never returned lasts until `now_ns`.
    void add_call(const keel_event& event, const Layout& layout, const Function& function,
                  uint64_t now_ns);
    /// Returns what the threads were in when the trace ended, at `end_ns`.
    std::vector<Stuck> finish(uint64_t end_ns);

    /// For each communicator that it has used, how many collective calls it has entered there.
    std::map<uint64_t, uint64_t> collectives_entered;

private:
    /// An mpi.request event. It comes before its call's.
    struct Detail {
        uint64_t request;
        uint64_t comm;
        uint64_t peer;
        uint64_t tag;
        uint64_t bytes;
    };
    struct Wait {
        uint64_t begin_ns = 0;
        uint64_t end_ns = 0;
        uint32_t tid = 0;
        uint32_t stack = 0;
        const char* name = nullptr;
    };
    struct Thread {
        std::vector<Detail> details;
        Wait polling;
        keel_exchange probed{};  ///< the latest probe, which did the waiting for the next receive
    };
    /// A call that sends and receives has two sides.
    struct Request {
        keel_exchange side{};
        std::optional<keel_exchange> other_side;
        bool is_persistent = false;
        bool is_active = true;
        bool is_local = false;  ///< it needs no other rank
        uint64_t starts = 0;
    };

    Thread& thread_of(uint32_t tid);
    Wait wait_of(Thread& thread, const keel_event& call, const Function& function);
    void end_polling(Thread& thread);
    static Request request_of(const keel_event& event, const Layout& layout,
                              const Function& function);
    void post(Thread& thread, uint64_t handle, Request request);
    void start(Thread& thread, const keel_event& call);
    void complete(Thread& thread, const Wait& wait);
    void pass_on(Request& request, const Detail* got, const Wait& wait);
    void pass_on(keel_exchange side, const Wait& wait) const;
    void take_over_probe(Thread& thread, keel_exchange& receive, Wait& wait) const;
    [[nodiscard]] std::vector<keel_exchange> active_sides() const;

    Analysis analysis_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::pair<uint32_t, Thread*> last_thread_{};
    std::unordered_map<uint64_t, Request> requests_;  // by handle; MPI uses each again and again
    std::vector<Stuck> stuck_;
    std::vector<size_t> stuck_on_requests_;
};

}  // namespace keel::ranks
