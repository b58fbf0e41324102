#include "writers.hpp"

#include <support/shared_map.hpp>

namespace keel::hsa_queues {
namespace {

/// Of all queues. It grows only with a long batch, or while a thread that was interrupted in
/// mid-launch holds up the packets behind its own.
constinit support::SharedMap<Writer> pending;

}  // namespace

Writers::Writers(uint32_t queue_number) : first_key_(uint64_t{queue_number} << index_bits) {
    for (size_t index = 0; index < entries_.size(); ++index) entries_[index].turn = index;
}

void Writers::add_to_map(uint64_t index, const Writer& writer) {
    if (pending.add(first_key_ + index, writer)) added_.fetch_add(1, std::memory_order_relaxed);
}

void Writers::take_from_map(uint64_t index) {
    last_ = pending.take(first_key_ + index);
    if (last_) ++taken_;
}

}  // namespace keel::hsa_queues
