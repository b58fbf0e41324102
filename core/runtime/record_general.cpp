// The general path, which can record any event. record_fast.cpp has the usual cases. On either path
// the thread is Inside::recording, so that a signal handler's events keep out of a half-written
// record.
#include "record_general.hpp"

#include "clock.hpp"
#include "contexts.hpp"
#include "critical_section.hpp"
#include "event_stack.hpp"
#include "process.hpp"
#include "reentry.hpp"
#include "thread.hpp"
#include "values.hpp"

namespace keel::runtime {
namespace {

using format::Op;
using format::Part;

[[gnu::always_inline]] inline uint32_t sinks_of(const keel_type* type) {
    uint32_t enabled = __atomic_load_n(&type->enabled, __ATOMIC_ACQUIRE);
    if (current_thread->trace == nullptr && (enabled & (trace_bit | wake_bit)) != 0) {
        this_thread().join_trace();  // whereupon a plugin may stop a context, or start one
        enabled = __atomic_load_n(&type->enabled, __ATOMIC_ACQUIRE);
    }
    if (__atomic_load_n(&current_thread->fast_sinks, __ATOMIC_RELAXED) == Thread::muted &&
        type_of(type).schema.shape != KEEL_SHAPE_DESCRIPTION)
        return 0;
    return enabled & (inside_subscriber ? trace_bit : ~wake_bit);
}

/// Surrounds each call of the general path. An exception is logged, except that an event for which
/// there is no memory is counted as lost.
template <class Body>
keel_id recording(const keel_type* handle, bool is_end, Body&& body) noexcept {
    if (inside != Inside::program && !may_reenter(type_of(handle), is_end)) return 0;
    const InsideScope scope(Inside::recording);
    return catch_and_log([&]() -> keel_id {
        try {
            const bool is_first = current_thread->trace == nullptr && !is_end;
            if (is_first && scope.outer() == Inside::program && !may_join_trace(type_of(handle)))
                return 0;
            return body();
        } catch (const std::bad_alloc&) {
            ++process().lost_for_memory;
            return 0;
        }
    });
}

uint64_t resolve(keel_ticks ticks) { return ticks != KEEL_NOW ? ticks : clock::ticks(); }

/// 0 unless the trace is to have one.
uint32_t stack_of(Thread& thread, const Type& type, uint32_t sinks, const keel_value* given) {
    return type.schema.stack != KEEL_STACK_NEVER && (sinks & trace_bit) != 0 &&
                   thread.trace != nullptr
               ? stack_for_event(thread, type, given).number
               : 0;
}

/// Writes a begin or an instant. Returns its ID, or 0 if it is lost.
keel_id write_opening(Thread& thread, const Type& type, bool is_span, const Values& values,
                      uint32_t stack, keel_id parent, keel_ticks ticks) {
    const bool caused = parent != KEEL_PARENT_CURRENT;
    const size_t words = caused + values.words() + (stack != 0);
    if (!thread.reserve(words, false)) return 0;
    const Op op =
        is_span ? (caused ? Op::begin_from : Op::begin) : (caused ? Op::instant_from : Op::instant);
    // The clock is read after any wait for a chunk, which is no part of the span.
    uint64_t* out = thread.start_record(op, words, type.index, resolve(ticks));
    values.encode(out + caused);
    if (caused) out[0] = parent;
    if (stack != 0) out[words - 1] = stack;
    thread.commit(out + words);
    return thread.next_traced_id++;
}

/// Ends the innermost span; with no `values`, it was abandoned.
void end_innermost(Thread& thread, const Type& type, const Values* values, uint64_t ticks) {
    const uint64_t span = thread.spans[thread.depth - 1];
    const size_t value_words = values != nullptr ? values->words() : 0;
    if ((span & Thread::untraced_mark) == 0 && thread.reserve(2 + value_words, true)) {
        const bool named = values == nullptr || thread.depth <= thread.stated_depth ||
                           thread.must_restate || !format::fits_delta(ticks - thread.last_ticks);
        const Op op = values == nullptr ? Op::abandon : named ? Op::end_named : Op::end;
        uint64_t* out = thread.start_record(op, (named ? 2 : 0) + value_words, type.index, ticks);
        if (named) {
            *out++ = Thread::id_of(span);
            *out++ = thread.innermost_traced(thread.depth - 1);
            thread.stated_depth = thread.depth - 1;
        }
        if (values != nullptr) values->encode(out);
        thread.commit(out + value_words);
    }
    --thread.depth;
    thread.stated_depth = std::min(thread.stated_depth, thread.depth);
    if ((span & Thread::subscribed_mark) != 0) notify_end(thread, type, values, ticks);
}

void write_description(Thread& thread, const Type& type, const Values& values, keel_id id) {
    in_critical_section([&] {
        Trace* trace = open_trace();
        if (trace == nullptr) return;
        format::DescriptionMeta meta{type.index, id, thread.cold().tid, clock::now_ns()};
        meta.values.resize(values.words());
        values.encode(meta.values.data());
        trace->meta.add(std::move(meta));
    });
}

}  // namespace

keel_id begin_general(const keel_type* handle, const keel_value* given, keel_id parent,
                      keel_ticks ticks) {
    return recording(handle, false, [&]() -> keel_id {
        const Type& type = type_of(handle);
        const uint32_t sinks = sinks_of(handle);
        if (sinks == 0) return 0;
        Thread& thread = this_thread();
        if (!thread.has_span_room()) {
            if (thread.trace != nullptr) thread.trace->pool.count_loss(format::oversized);
            return 0;
        }
        const Values values = Values::packed(type, Part::begin, given);
        const uint32_t stack = stack_of(thread, type, sinks, given);
        uint64_t span = (sinks & trace_bit) != 0
                            ? write_opening(thread, type, true, values, stack, parent, ticks)
                            : 0;
        if (span == 0) span = thread.new_id() | Thread::untraced_mark;
        const keel_id id = Thread::id_of(span);
        const keel_id enclosing = thread.innermost();
        thread.spans[thread.depth++] = span;
        if (stack != 0 && is_call(type)) share_stack_of_call(thread, stack);
        if (sinks > trace_bit) {
            notify_begin(thread, type, sinks, values, {id, parent, enclosing}, ticks);
            thread.spans[thread.depth - 1] |= Thread::subscribed_mark;
        }
        return id;
    });
}

void end_general(const keel_type* handle, const keel_value* given, keel_id id, keel_ticks ticks) {
    recording(handle, true, [&]() -> keel_id {
        Thread& thread = *current_thread;
        uint32_t depth = thread.depth;
        while (depth > 0 && Thread::id_of(thread.spans[depth - 1]) != id) --depth;
        if (depth == 0) return 0;
        const uint64_t now = resolve(ticks);
        const Type& type = type_of(handle);
        while (thread.depth > depth) end_innermost(thread, type, nullptr, now);
        const Values values = Values::packed(type, Part::end, given);
        end_innermost(thread, type, &values, now);
        return id;
    });
}

keel_id instant_general(const keel_type* handle, const keel_value* given, keel_id parent,
                        keel_ticks ticks) {
    return recording(handle, false, [&]() -> keel_id {
        const Type& type = type_of(handle);
        const uint32_t sinks = sinks_of(handle);
        if (sinks == 0) return 0;
        Thread& thread = this_thread();
        const Values values = Values::packed(type, Part::all, given);
        const bool traced = (sinks & trace_bit) != 0;
        const bool is_description = type.schema.shape == KEEL_SHAPE_DESCRIPTION;
        keel_id id = traced && !is_description
                         ? write_opening(thread, type, false, values,
                                         stack_of(thread, type, sinks, given), parent, ticks)
                         : 0;
        if (id == 0) id = thread.new_id();
        if (traced && is_description) write_description(thread, type, values, id);
        if (sinks > trace_bit)
            notify_instant(thread, type, sinks, values, {id, parent, thread.innermost()}, ticks);
        return id;
    });
}

keel_id emit_general(const keel_type* handle, const keel_value* given,
                     const keel_occurrence* occurrence) {
    uint32_t phase = as_stored(occurrence->phase);
    const bool is_end = phase == KEEL_PHASE_END;
    return recording(handle, is_end, [&]() -> keel_id {
        const Type& type = type_of(handle);
        uint32_t sinks = sinks_of(handle);
        if (is_end && type.ever_traced && trace_available()) sinks |= trace_bit;
        if (sinks == 0 || phase > KEEL_PHASE_END) return 0;

        Thread& thread = this_thread();
        keel_id id = as_stored(occurrence->id);
        if (is_end && id == 0 && given != nullptr) phase = KEEL_PHASE_WHOLE;
        if (id == 0) id = thread.new_id();
        const Part part = phase == KEEL_PHASE_BEGIN    ? Part::begin
                          : is_end && given == nullptr ? Part::none
                                                       : Part::all;
        const Values values = Values::spread(type, part, given);
        // A span that is reported whole has ended, so its thread is no longer where it began.
        const bool begins_here = phase == KEEL_PHASE_BEGIN || type.schema.shape != KEEL_SHAPE_ASYNC;
        const uint32_t stack = begins_here && !is_end ? stack_of(thread, type, sinks, given) : 0;
        const size_t words = format::words_in<format::Emit> + values.words() + (stack != 0);
        if ((sinks & trace_bit) != 0 && thread.reserve(words, is_end)) {
            uint64_t* out = thread.start_record(Op::emit, words, type.index, thread.now());
            write_emit(out, *occurrence, id, phase, part);
            values.encode(out + format::words_in<format::Emit>);
            if (stack != 0) out[words - 1] = stack;
            for (size_t word = cache_line_words; word < words; word += cache_line_words)
                Thread::prefetch_after(out + word);
            thread.commit(out + words);
        }
        if (sinks > trace_bit) {
            keel_occurrence what = *occurrence;
            what.id = id;
            what.phase = phase;
            notify_emit(thread, type, sinks, values, what);
        }
        return id;
    });
}

}  // namespace keel::runtime
