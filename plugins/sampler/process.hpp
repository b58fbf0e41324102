// One process of the program: its threads, and the image that it runs now.
#pragma once

#include <poll.h>

#include "signal_ring.hpp"
#include "thread.hpp"

namespace keel::sampler {

class Process {
public:
    /// `parent` is the number that the trace has for the image which made it, or 0.
    Process(Context& context, uint32_t pid, uint32_t parent, uint64_t begin_ns);

    /// Samples its threads. With `finds_threads` it also looks for new ones. Returns false once the
    /// process is gone.
    bool look(uint64_t now_ns, bool finds_threads);
    /// Takes in the samples that are waiting, without a look.
    void take_waiting_samples();
    void add_urgent_descriptors(std::vector<pollfd>& descriptors) const;
    std::vector<uint32_t> new_children();
    /// Of its image; or its parent's while it has none.
    [[nodiscard]] uint32_t number() const { return number_; }

private:
    void find_threads();
    void follow_image(uint32_t reader, uint64_t now_ns);
    void begin_image(const ImageMark& mark, uint64_t now_ns);
    void take_signal_samples(const Thread::Owner& owner, uint32_t reader);
    [[nodiscard]] std::string folder() const { return "/proc/" + std::to_string(pid_); }

    Context& context_;
    const uint32_t pid_;
    uint32_t number_;
    uint64_t last_look_ns_;
    std::optional<ImageMark> mark_;
    std::optional<AddressSpace> space_;  // with `mark_`, unless the image is still the launcher's
    SignalRing signal_ring_;
    std::map<uint32_t, Thread> threads_;  // they point into `space_`
    uint32_t refusals_ = 0;
    bool has_named_python_ = false;
};

}  // namespace keel::sampler
