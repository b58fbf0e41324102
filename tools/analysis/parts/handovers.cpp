// Links of the critical path for a thread that hands work to another and waits until it is done, as
// for PyTorch's backward pass. It takes any wait for a thread that has the field "for_thread".
#include "parts/part.hpp"

namespace keel::parts::handovers {
namespace {

constexpr std::span<const keel_table> tables;

class Handovers {
public:
    static uint32_t wants(const keel_schema& schema) {
        return schema.meaning == KEEL_MEANING_THREAD_WAIT && number_field(schema, "for_thread") >= 0
                   ? KEEL_WANT_EVENTS | KEEL_WANT_OUTSIDE
                   : 0;
    }

    explicit Handovers(Analysis analysis) : analysis_(analysis) {}

    void on_event(const keel_event& event, const keel_moment& moment) {
        analysis_->waited(analysis_.get(), event.tid, event.id, KEEL_NONE);
        ends_.push_back({static_cast<uint32_t>(number_of(event, "for_thread")), event.id,
                         moment.whole->end_ns});
    }

    /// Until now, the other thread may not have been met.
    void end_process() const {
        for (const End& end : ends_) analysis_->signal(analysis_.get(), end.tid, end.wait, end.ns);
    }

private:
    struct End {
        uint32_t tid;
        keel_id wait;
        uint64_t ns;
    };

    Analysis analysis_;
    std::vector<End> ends_;
};

}  // namespace
}  // namespace keel::parts::handovers

KEEL_PART_OF_REPORT(handovers, Handovers, 0)
