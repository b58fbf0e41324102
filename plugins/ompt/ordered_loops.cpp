// The runtime reports a source just before it lets others go on, and a sink only once its wait is
// over. So a thread has waited if it passes a sink soon after another thread passed the matching
// source. The wait is taken to begin at the thread's previous event, which is exact if the sink
// comes first in the loop's body.
#include "ordered_loops.hpp"

#include "thread.hpp"

namespace keel::ompt {
namespace {

constexpr unsigned slot_bits = 12;

/// When the latest iterations passed their sources, by the hash of their numbers. A collision
/// misjudges one wait.
std::atomic<keel_ticks> source_ticks[1U << slot_bits];

std::atomic<keel_ticks>& slot_of(std::span<const ompt_dependence_t> iteration) {
    uint64_t hash = 0;
    for (const ompt_dependence_t& index : iteration)
        hash = (hash + index.variable.value + 1) * golden_ratio;
    return source_ticks[hash >> (64 - slot_bits)];
}

}  // namespace

void follow_ordered_loop(std::span<const ompt_dependence_t> dependences) {
    const ompt_dependence_type_t type = dependences.front().dependence_type;
    Thread* thread = self();
    if (thread == nullptr) return;
    const keel_ticks now = host->ticks();
    const keel_ticks previous = std::exchange(thread->ordered_ticks, now);
    if (type == ompt_dependence_type_source)
        return slot_of(dependences).store(now, std::memory_order_relaxed);

    const keel_ticks source = slot_of(dependences).load(std::memory_order_relaxed);
    if (source <= previous || now - std::min(source, now) > source - previous) return;
    using Wait = Event<schema::dependence_wait>;
    Wait::end_at(Wait::begin(At{.ticks = at_previous_event}, schema::DependenceWait::ordered,
                             thread->place(nullptr)),
                 now);
}

}  // namespace keel::ompt
