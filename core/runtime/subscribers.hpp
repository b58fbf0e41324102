// Passing events to callback and batch contexts. `sinks` is an enable word.
#pragma once

#include <keel/event.h>

#include <vector>

#include "async_spans.hpp"
#include "values.hpp"

namespace keel::runtime {

struct Thread;

/// Set while a subscriber's function runs: what it records goes to the trace alone.
extern constinit thread_local bool inside_subscriber;

/// A thread's open spans that subscribers saw begin, with what their ends must repeat.
struct SubscribedSpans {
    struct Span {
        const Type* type;
        uint32_t sinks;
        keel_event event;
        size_t first_word;  ///< in `words`: its begin values, then two words for each subscriber
        size_t value_words;
    };
    std::vector<Span> spans;
    std::vector<uint64_t> words;
    std::vector<uint64_t> scratch;
    AsyncSpans::Begin async_begin{};  ///< on its way into or out of the process's table
    // The event that a callback is being given. The program's stack may have no room for these.
    std::vector<keel_value> values;
    std::vector<keel_list> lists;
};

struct Lineage {
    keel_id id;
    keel_id parent;  ///< as the plugin gave it
    keel_id enclosing;
};

void notify_begin(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                  const Lineage& lineage, keel_ticks ticks);
/// For the innermost such span. `values`, if any, are of `type`.
void notify_end(Thread& thread, const Type& type, const Values* values, keel_ticks ticks);
void notify_instant(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                    const Lineage& lineage, keel_ticks ticks);
void notify_emit(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                 const keel_occurrence& what);

using format::StoredEvent;

/// Completes `stored.event` with values and a name. Both arrays need a place for each field.
keel_event unpack(const StoredEvent& stored, keel_value* values, keel_list* lists);

}  // namespace keel::runtime
