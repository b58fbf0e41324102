// The BEGINs of async spans, kept for subscribers until their ENDs come on any thread.
//
// The table takes no lock. An ID has one bucket in each level, and a level is only made when an
// ID's buckets in the smaller ones are full. A thread owns a slot while its key is `busy`. Slots
// keep their memory, so a steady flow of spans allocates nothing.
#pragma once

#include <keel/ext/contexts.h>

#include <array>
#include <atomic>
#include <format/values.hpp>
#include <memory>
#include <vector>

namespace keel::runtime {

class AsyncSpans {
public:
    struct Begin {
        keel_event event;
        uint32_t sinks;  ///< the subscribers that it is kept for
        std::array<uint64_t, KEEL_MAX_CONTEXTS> external_ids;
        std::vector<uint64_t> words;
    };

    /// Both exchange `begin` with what the slot holds. If the table is full, `put` gives up an
    /// older span, and returns that one's subscribers; else 0.
    uint32_t put(Begin& begin);
    /// False if that span is not here.
    bool take(keel_id id, Begin& begin);

private:
    static constexpr keel_id busy = UINT64_MAX;
    static constexpr size_t bucket_size = 16;
    static constexpr size_t level_count = 6;  // of 1,024 to 1,048,576 slots

    struct Bucket {
        std::array<std::atomic<keel_id>, bucket_size> keys{};  // 0 is free
        std::array<std::unique_ptr<Begin>, bucket_size> begins;
    };

    /// Null if there is no such level, unless `grows`.
    Bucket* bucket_of(keel_id id, size_t level, bool grows);
    /// If the slot's key is `expected`, exchanges its span with `begin` and gives it `key`.
    static bool exchange(Bucket& bucket, size_t slot, keel_id expected, keel_id key, Begin& begin);

    std::array<std::atomic<Bucket*>, level_count> levels_{};
};

}  // namespace keel::runtime
