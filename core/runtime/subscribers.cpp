#include "subscribers.hpp"

#include "clock.hpp"
#include "contexts.hpp"
#include "process.hpp"
#include "thread.hpp"

namespace keel::runtime {
namespace {

using format::Part;

uint64_t ns_at(keel_ticks ticks) {
    return ticks != KEEL_NOW ? clock::to_ns(ticks) : clock::now_ns();
}

keel_event event_of(const Thread& thread, const Type& type, keel_phase phase,
                    const Lineage& lineage, uint64_t ns) {
    const bool implied = lineage.parent == KEEL_PARENT_CURRENT;
    const keel_id parent = implied ? lineage.enclosing : lineage.parent;
    const bool caused = parent != lineage.enclosing && parent != KEEL_PARENT_NONE;
    uint32_t flags = caused ? KEEL_EVENT_CAUSED : 0;
    if (phase == KEEL_PHASE_BEGIN) flags |= KEEL_EVENT_OPEN | KEEL_EVENT_NO_END_VALUES;
    return {.size = sizeof(keel_event),
            .phase = phase,
            .schema = &type.schema,
            .id = lineage.id,
            .parent = parent == KEEL_PARENT_NONE ? 0 : parent,
            .begin_ns = ns,
            .end_ns = ns,
            .tid = thread.cold().tid,
            .flags = flags,
            .type = type.index};
}

std::span<const uint64_t> encode(const Values& values, std::vector<uint64_t>& words) {
    words.resize(values.words());
    values.encode(words.data());
    return words;
}

void call_back(Thread& thread, const keel_context& context, const StoredEvent& stored,
               uint64_t* slot) {
    if (context.closed) return;
    SubscribedSpans& room = thread.cold().subscribed_spans;
    if (room.lists.empty()) {
        room.values.resize(KEEL_MAX_FIELDS);
        room.lists.resize(KEEL_MAX_FIELDS);
    }
    const keel_event event = unpack(stored, room.values.data(), room.lists.data());
    const int saved_errno = errno;
    const PluginCall call(context.config.on_event);
    inside_subscriber = true;
    context.config.on_event(context.config.user, &event, slot);
    inside_subscriber = false;
    errno = saved_errno;
}

void pass_on(Thread& thread, keel_context& context, const StoredEvent& stored) {
    uint64_t slot = 0;
    if (context.config.sink == KEEL_SINK_CALLBACK)
        call_back(thread, context, stored, &slot);
    else
        process().batches[context.index].add(context, thread, stored);
}

/// For an event that no thread span's end follows.
void notify_all(Thread& thread, uint32_t sinks, const keel_event& event, const Values& values) {
    if (sinks <= trace_bit) return;
    StoredEvent stored{event, values.part(),
                       encode(values, thread.cold().subscribed_spans.scratch)};
    for_each_subscriber(sinks, [&](keel_context& context) {
        stored.event.external_id = thread.cold().subscriber_ids[context.index].top();
        pass_on(thread, context, stored);
    });
}

/// The subscribers that an async span's BEGIN is kept for.
struct Pairing {
    explicit Pairing(uint32_t sinks) {
        for_each_subscriber(sinks, [this](const keel_context& context) {
            if (context.config.whole_async_spans != 0)
                whole |= subscriber_bit(context.index);
            else if (context.config.sink == KEEL_SINK_BATCH)
                halves |= subscriber_bit(context.index);
        });
    }
    uint32_t whole = 0;
    /// They get both halves, but have no slot in which to pair them, so the END gets its begin_ns.
    uint32_t halves = 0;
};

void notify_async_begin(Thread& thread, uint32_t sinks, const keel_event& event,
                        const Values& values) {
    const Pairing pairing(sinks);
    notify_all(thread, sinks & ~pairing.whole, event, values);
    if ((pairing.whole | pairing.halves) == 0) return;

    AsyncSpans::Begin& begin = thread.cold().subscribed_spans.async_begin;
    begin.event = event;
    begin.sinks = pairing.whole | pairing.halves;
    if (pairing.whole != 0) encode(values, begin.words);
    for_each_subscriber(pairing.whole, [&](const keel_context& context) {
        begin.external_ids[context.index] = thread.cold().subscriber_ids[context.index].top();
    });
    for_each_subscriber(Pairing(process().async_spans.put(begin)).whole, [](keel_context& context) {
        if (context.config.sink == KEEL_SINK_BATCH)
            process().batches[context.index].count_dropped();
        else if (!context.has_missed_spans.exchange(true))
            log(KEEL_LOG_WARNING, "a subscriber misses some async spans, since too many are open");
    });
}

/// An END replaces what its BEGIN said with whatever it states itself.
keel_event joined(keel_event whole, const keel_event& end, const keel_occurrence& what) {
    constexpr uint32_t timing = KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED;
    whole.phase = KEEL_PHASE_WHOLE;
    if (what.parent != KEEL_PARENT_CURRENT) {
        whole.parent = end.parent;
        whole.flags = end.flags;
    }
    whole.flags = (whole.flags & KEEL_EVENT_CAUSED) | (end.flags & timing);
    if (what.begin_ns != 0) whole.begin_ns = what.begin_ns;
    if (what.tid != 0) whole.tid = what.tid;
    whole.end_ns = std::max(end.end_ns, whole.begin_ns);
    return whole;
}

void notify_async_end(Thread& thread, uint32_t sinks, const keel_event& event, const Values& values,
                      const keel_occurrence& what) {
    const Pairing pairing(sinks);
    SubscribedSpans& room = thread.cold().subscribed_spans;
    AsyncSpans::Begin& begin = room.async_begin;
    const bool has_begin =
        (pairing.whole | pairing.halves) != 0 && process().async_spans.take(event.id, begin);
    const uint32_t paired = has_begin ? sinks & begin.sinks : 0;
    notify_all(thread, sinks & ~pairing.whole & ~paired, event, values);

    // A context that started after the BEGIN can still have a span whose END says it all.
    const bool has_values = values.part() == Part::all;
    if (has_values && what.begin_ns != 0)
        notify_all(thread, pairing.whole & ~paired, joined(event, event, what), values);
    if (paired == 0) return;

    StoredEvent whole{joined(begin.event, event, what), Part::begin, begin.words};
    keel_event half = event;
    half.begin_ns = whole.event.begin_ns;
    half.end_ns = whole.event.end_ns;
    notify_all(thread, paired & pairing.halves, half, values);
    if (has_values && event.type == begin.event.type)
        whole = {whole.event, Part::all, encode(values, room.scratch)};
    else
        whole.event.flags |= KEEL_EVENT_NO_END_VALUES;
    for_each_subscriber(paired & pairing.whole, [&](keel_context& context) {
        whole.event.external_id = begin.external_ids[context.index];
        pass_on(thread, context, whole);
    });
}

}  // namespace

constinit thread_local bool inside_subscriber = false;

keel_event unpack(const StoredEvent& stored, keel_value* values, keel_list* lists) {
    keel_event event = stored.event;
    format::unpack(type_at(event.type).layout, stored, event, values, lists, string_at);
    return event;
}

void notify_begin(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                  const Lineage& lineage, keel_ticks ticks) {
    SubscribedSpans& open = thread.cold().subscribed_spans;
    const size_t first = open.words.size();
    open.words.resize(first + values.words() + 2 * static_cast<size_t>(std::popcount(sinks >> 1)));
    values.encode(open.words.data() + first);
    StoredEvent stored{event_of(thread, type, KEEL_PHASE_BEGIN, lineage, ns_at(ticks)), Part::begin,
                       std::span(open.words).subspan(first, values.words())};
    open.spans.push_back({&type, sinks, stored.event, first, values.words()});

    uint64_t* kept = open.words.data() + first + values.words();
    for_each_subscriber(sinks, [&](keel_context& context) {
        stored.event.external_id = kept[0] = thread.cold().subscriber_ids[context.index].top();
        if (context.config.sink == KEEL_SINK_CALLBACK) call_back(thread, context, stored, &kept[1]);
        kept += 2;
    });
}

void notify_end(Thread& thread, const Type& type, const Values* values, keel_ticks ticks) {
    SubscribedSpans& open = thread.cold().subscribed_spans;
    const SubscribedSpans::Span span = open.spans.back();
    StoredEvent stored{span.event, Part::begin,
                       std::span(open.words).subspan(span.first_word, span.value_words)};
    stored.event.end_ns = std::max(ns_at(ticks), stored.event.begin_ns);
    stored.event.flags &= ~KEEL_EVENT_OPEN;
    if (values != nullptr && &type == span.type) {
        stored.end_words = encode(*values, open.scratch);
        stored.event.flags &= ~KEEL_EVENT_NO_END_VALUES;
    }

    uint64_t* kept = open.words.data() + span.first_word + span.value_words;
    for_each_subscriber(span.sinks, [&](keel_context& context) {
        const bool is_callback = context.config.sink == KEEL_SINK_CALLBACK;
        stored.event.external_id = kept[0];
        stored.event.phase = is_callback ? KEEL_PHASE_END : KEEL_PHASE_WHOLE;
        if (is_callback)
            call_back(thread, context, stored, &kept[1]);
        else
            process().batches[context.index].add(context, thread, stored);
        kept += 2;
    });
    open.words.resize(span.first_word);
    open.spans.pop_back();
}

void notify_instant(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                    const Lineage& lineage, keel_ticks ticks) {
    notify_all(thread, sinks, event_of(thread, type, KEEL_PHASE_WHOLE, lineage, ns_at(ticks)),
               values);
}

void notify_emit(Thread& thread, const Type& type, uint32_t sinks, const Values& values,
                 const keel_occurrence& what) {
    const auto phase = static_cast<keel_phase>(what.phase);
    const bool is_end = phase == KEEL_PHASE_END;
    const uint64_t now_ns = clock::now_ns();
    keel_event event =
        event_of(thread, type, phase, {what.id, what.parent, is_end ? 0 : thread.innermost()},
                 what.begin_ns != 0 || is_end ? what.begin_ns : now_ns);
    const bool is_async = type.schema.shape == KEEL_SHAPE_ASYNC;
    if (phase != KEEL_PHASE_BEGIN && is_async)
        event.end_ns = std::max(what.end_ns != 0 ? what.end_ns : now_ns, event.begin_ns);
    if (is_end && what.end_ns == KEEL_NONE) {
        event.end_ns = event.begin_ns;
        event.flags |= KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED;
    }
    if (what.tid != 0) event.tid = what.tid;
    if (values.part() == Part::none) event.flags |= KEEL_EVENT_NO_VALUES | KEEL_EVENT_NO_END_VALUES;
    if (!is_async || phase == KEEL_PHASE_WHOLE)
        notify_all(thread, sinks, event, values);
    else if (is_end)
        notify_async_end(thread, sinks, event, values, what);
    else
        notify_async_begin(thread, sinks, event, values);
}

}  // namespace keel::runtime
