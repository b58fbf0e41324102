#include "writers.hpp"

#include <support/shared_map.hpp>
#include <utility>

namespace keel::hsa_queues {
namespace {

/// Of all queues. It holds a packet or two for each thread, and grows only while a thread that was
/// interrupted in mid-launch holds up the packets behind its own.
constinit support::SharedMap<Writer> pending;

}  // namespace

void Writers::add(uint64_t first_index, uint64_t count, const Writer& writer) {
    uint64_t added = 0;
    while (added < count && pending.add(first_key_ + first_index + added, writer)) ++added;
    added_.fetch_add(added, std::memory_order_relaxed);
}

const std::optional<Writer>& Writers::take(uint64_t index) {
    if (std::exchange(last_index_, index) == index) return last_;
    last_ = pending.take(first_key_ + index);
    if (last_) ++taken_;
    return last_;
}

}  // namespace keel::hsa_queues
