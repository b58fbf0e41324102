// The fast path is a clock read and a few stores. It applies when only the trace wants the event
// and the thread's chunk has room; all else takes the general path. On either, the thread is
// Inside::recording, so that a signal handler's events keep out of a half-written record.
#include "record.hpp"

#include <bit>
#include <utility>

#include "clock.hpp"
#include "contexts.hpp"
#include "guest.hpp"
#include "process.hpp"
#include "reentry.hpp"
#include "thread.hpp"
#include "values.hpp"

namespace keel::runtime {
namespace {

using format::Op;
using format::Part;

const Type& type_of(const keel_type* handle) { return *static_cast<const Type*>(handle); }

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

/// The frame of the general path. As `shielded`, but an event for which there is no memory is lost.
template <class Body>
keel_id recording(const keel_type* handle, bool is_end, Body&& body) noexcept {
    if (inside != Inside::program && !may_reenter(type_of(handle), is_end)) return 0;
    const InsideScope scope(Inside::recording);
    return shielded([&]() -> keel_id {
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

bool is_call(const Type& type) { return type.schema.meaning == KEEL_MEANING_CALL; }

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
    as_guest([&] {
        Trace* trace = open_trace();
        if (trace == nullptr) return;
        format::DescriptionMeta meta{type.index, id, thread.cold().tid, clock::now_ns()};
        meta.values.resize(values.words());
        values.encode(meta.values.data());
        trace->meta.add(std::move(meta));
    });
}

[[gnu::noinline]] keel_id begin_general(const keel_type* handle, const keel_value* given,
                                        keel_id parent, keel_ticks ticks) {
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
        if (stack != 0 && is_call(type)) lend_stack_of_call(thread, stack);
        if (sinks > trace_bit) {
            notify_begin(thread, type, sinks, values, {id, parent, enclosing}, ticks);
            thread.spans[thread.depth - 1] |= Thread::subscribed_mark;
        }
        return id;
    });
}

[[gnu::noinline]] void end_general(const keel_type* handle, const keel_value* given, keel_id id,
                                   keel_ticks ticks) {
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

[[gnu::noinline]] keel_id instant_general(const keel_type* handle, const keel_value* given,
                                          keel_id parent, keel_ticks ticks) {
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

void write_emit(uint64_t* out, const keel_occurrence& what, keel_id id, uint32_t phase, Part part) {
    new (out) format::Emit{id,
                           as_stored(what.parent),
                           as_stored(what.begin_ns),
                           as_stored(what.end_ns),
                           as_stored(what.tid),
                           static_cast<uint8_t>(phase),
                           part,
                           0};
}

[[gnu::noinline]] keel_id emit(const keel_type* handle, const keel_value* given,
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
            for (size_t word = 8; word < words; word += 8) Thread::prefetch_after(out + word);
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

/// Values of one word each, whose number is known here.
template <size_t Words>
struct FixedValues {
    static FixedValues packed(const Type& /*type*/, Part /*part*/, const keel_value* values) {
        return {values};
    }
    static constexpr size_t words() { return Words; }
    void encode(uint64_t* out) const {
        [&]<size_t... I>(std::index_sequence<I...>) {
            ((out[I] = as_stored(values[I].u64)), ...);
        }(std::make_index_sequence<Words>{});
    }
    const keel_value* values;
};
constexpr size_t most_fixed_words = 12;
template <class Payload>
constexpr bool has_fixed_words = false;
template <size_t Words>
constexpr bool has_fixed_words<FixedValues<Words>> = true;

/// The frame of the fast path. `body` returns 0 if the event must take the general path.
template <class Body>
[[gnu::always_inline]] inline keel_id recording_fast(Body&& body) {
    if (inside != Inside::program) [[unlikely]]
        return 0;
    const InsideScope scope(Inside::recording);
    return body();
}

uint64_t fast_time(const Thread& thread, keel_ticks ticks) {
    return ticks != KEEL_NOW ? std::max(ticks, thread.last_ticks) : clock::read_tsc();
}

/// A short record may end past the limit, in the room that is held back behind it.
bool has_fast_room(const Thread& thread, size_t words) {
    return thread.cursor < thread.fast_limit &&
           (words <= most_fixed_words ||
            words < std::min<size_t>(thread.fast_limit - thread.cursor, format::max_record_words));
}

bool only_trace_wants(const keel_type* handle, const Thread& thread) {
    return __atomic_load_n(&handle->enabled, __ATOMIC_RELAXED) ==
           __atomic_load_n(&thread.fast_sinks, __ATOMIC_RELAXED);
}

/// An event's values, and then the number of its stack.
template <class Payload>
struct WithStack {
    [[nodiscard]] size_t words() const { return values.words() + 1; }
    void encode(uint64_t* out) const {
        values.encode(out);
        out[values.words()] = stack;
    }
    Payload values;
    uint32_t stack;
};

/// The ticks since a thread's last record, turned to their place in a header. What does not fit
/// then lies in the low half, where it takes one instruction and no register to test.
class Delta {
public:
    explicit Delta(uint64_t ticks) : bits_(std::rotl(ticks, 32)) {}
    [[nodiscard]] bool fits() const { return static_cast<uint32_t>(bits_) == 0; }
    [[nodiscard]] uint64_t into(uint64_t header) const { return header | bits_; }

private:
    static_assert(format::header(Op{}, 0, 0, 1) == std::rotl(uint64_t{1}, 32));
    uint64_t bits_;
};

/// One of a Type's headers with its length, which is in it already if it is fixed.
template <class Payload>
uint64_t with_length(uint64_t header, const Payload& values) {
    return has_fixed_words<Payload> ? header : header | format::header(Op{}, values.words(), 0, 0);
}

/// Returns 0, with nothing written, if the event must take the general path.
template <bool IsSpan, class Payload>
[[gnu::always_inline]] inline keel_id try_open_fast(const keel_type* handle, const Payload& values,
                                                    keel_id parent, keel_ticks ticks) {
    Thread& thread = *current_thread;
    const uint64_t now = fast_time(thread, ticks);
    const Delta delta(now - thread.last_ticks);
    uint64_t* out = thread.cursor;
    const uint32_t depth = thread.depth;
    if (!only_trace_wants(handle, thread) || !has_fast_room(thread, values.words()) ||
        !delta.fits() || (IsSpan && depth == thread.span_room)) [[unlikely]]
        return 0;

    const Type& type = type_of(handle);
    if (parent == KEEL_PARENT_CURRENT) [[likely]] {
        *out++ = delta.into(with_length(type.opening_header, values));
    } else {
        *out++ = delta.into(format::header(IsSpan ? Op::begin_from : Op::instant_from,
                                           values.words() + 1, type.index, 0));
        *out++ = parent;
    }
    values.encode(out);
    thread.commit(out + values.words());
    thread.last_ticks = now;
    const keel_id id = thread.next_traced_id++;
    if constexpr (IsSpan) {
        thread.spans[depth] = id;
        thread.depth = depth + 1;
    }
    if (id == 0) __builtin_unreachable();  // which spares the callers' test
    return id;
}

template <bool IsSpan, class Payload>
[[gnu::flatten]] keel_id open_fast(const keel_type* handle, const keel_value* given, keel_id parent,
                                   keel_ticks ticks) {
    const keel_id id = recording_fast([&] {
        const Payload values = Payload::packed(type_of(handle), Part::begin, given);
        return try_open_fast<IsSpan>(handle, values, parent, ticks);
    });
    if (id != 0) [[likely]]
        return id;
    return (IsSpan ? begin_general : instant_general)(handle, given, parent, ticks);
}

template <class Payload>
keel_id begin_with_stack(const keel_type* handle, const keel_value* given, keel_id parent,
                         keel_ticks ticks) {
    const keel_id fast_id = recording_fast([&]() -> keel_id {
        Thread& thread = *current_thread;
        // A thread that has room has joined the trace.
        if (!only_trace_wants(handle, thread) || !has_fast_room(thread, 0)) return 0;
        const Type& type = type_of(handle);
        const EventStack stack = stack_for_event(thread, type, given);
        const WithStack<Payload> values{Payload::packed(type, Part::begin, given), stack.number};
        const keel_id id =
            try_open_fast<true>(handle, values, parent, ticks != KEEL_NOW ? ticks : stack.ticks);
        if (id != 0 && stack.number != 0 && is_call(type)) lend_stack_of_call(thread, stack.number);
        return id;
    });
    return fast_id != 0 ? fast_id : begin_general(handle, given, parent, ticks);
}

template <class Payload>
[[gnu::flatten]] void end_fast(const keel_type* handle, const keel_value* given, keel_id id,
                               keel_ticks ticks) {
    const bool is_done = recording_fast([&] {
        Thread& thread = *current_thread;
        const uint64_t now = fast_time(thread, ticks);
        const Delta delta(now - thread.last_ticks);
        const Payload values = Payload::packed(type_of(handle), Part::end, given);
        uint64_t* out = thread.cursor;
        const uint32_t depth = thread.depth;
        if (depth <= thread.stated_depth || thread.spans[depth - 1] != id ||
            !has_fast_room(thread, values.words()) || !delta.fits()) [[unlikely]]
            return false;

        *out++ = delta.into(with_length(type_of(handle).end_header, values));
        values.encode(out);
        thread.commit(out + values.words());
        thread.last_ticks = now;
        thread.depth = depth - 1;
        return true;
    });
    if (!is_done) [[unlikely]]
        end_general(handle, given, id, ticks);
}

/// The BEGIN or END of an async span that has its ID, with `count` values of one word each.
/// Returns 0, with nothing written, if the event must take the general path.
[[gnu::always_inline]] inline keel_id emit_half(const keel_type* handle, const keel_value* given,
                                                const keel_occurrence* what, keel_phase phase,
                                                size_t count, uint32_t stack) {
    Thread& thread = *current_thread;
    const keel_id id = as_stored(what->id);
    const size_t words = format::words_in<format::Emit> + count + (stack != 0);
    const uint64_t now = clock::read_tsc();
    const Delta delta(now - thread.last_ticks);
    if (id == 0 || !only_trace_wants(handle, thread) || !has_fast_room(thread, words) ||
        !delta.fits()) [[unlikely]]
        return 0;

    uint64_t* out = thread.cursor;
    thread.last_ticks = now;
    *out++ = delta.into(format::header(Op::emit, words, type_of(handle).index, 0));
    write_emit(out, *what, id, phase, phase == KEEL_PHASE_BEGIN ? Part::begin : Part::none);
    uint64_t* values = out + format::words_in<format::Emit>;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; ++i) values[i] = as_stored(given[i].u64);
    if (stack != 0) values[count] = stack;
    if (count != 0) {
        Thread::prefetch_after(out + 8);
        Thread::prefetch_after(out + 16);
    }
    thread.commit(out + words);
    return id;
}

[[gnu::noinline]] keel_id emit_begin_with_stack(const keel_type* handle, const keel_value* given,
                                                const keel_occurrence* what) {
    Thread& thread = *current_thread;
    // A thread that has room has joined the trace.
    if (!only_trace_wants(handle, thread) || !has_fast_room(thread, 0)) return 0;
    const Type& type = type_of(handle);
    return emit_half(handle, given, what, KEEL_PHASE_BEGIN, type.schema.field_count,
                     stack_for_event(thread, type, given).number);
}

/// For an async span whose values are one word each, and all known at its begin.
[[gnu::flatten]] keel_id emit_fast(const keel_type* handle, const keel_value* given,
                                   const keel_occurrence* what) {
    const keel_id id = recording_fast([&]() -> keel_id {
        const keel_schema& schema = type_of(handle).schema;
        const uint32_t phase = as_stored(what->phase);
        if (phase == KEEL_PHASE_END && given == nullptr)
            return emit_half(handle, given, what, KEEL_PHASE_END, 0, 0);
        if (phase != KEEL_PHASE_BEGIN) return 0;
        if (schema.stack != KEEL_STACK_NEVER) return emit_begin_with_stack(handle, given, what);
        return emit_half(handle, given, what, KEEL_PHASE_BEGIN, schema.field_count, 0);
    });
    return id != 0 ? id : emit(handle, given, what);
}

struct FastPaths {
    decltype(keel_type::begin) begin;
    decltype(keel_type::begin) begin_with_stack;
    decltype(keel_type::end) end;
    decltype(keel_type::instant) instant;
    bool has_fixed_words;
};

template <class Payload>
constexpr FastPaths fast_paths{open_fast<true, Payload>, begin_with_stack<Payload>,
                               end_fast<Payload>, open_fast<false, Payload>,
                               has_fixed_words<Payload>};

template <size_t... Words>
FastPaths fast_paths_for(const Type& type, Part part, std::index_sequence<Words...> /*counts*/) {
    FastPaths paths = fast_paths<Values>;
    if (type.layout.fixed_size(part))
        ((paths = type.layout.slots(part).size() == Words ? fast_paths<FixedValues<Words>> : paths),
         ...);
    return paths;
}

}  // namespace

void choose_recorders(Type& type) {
    const auto fast = [&type](Part part) {
        return fast_paths_for(type, part, std::make_index_sequence<most_fixed_words + 1>{});
    };
    const uint32_t shape = type.schema.shape;
    const bool is_moment = shape == KEEL_SHAPE_INSTANT || shape == KEEL_SHAPE_COUNTER;
    const bool is_bare = type.schema.stack == KEEL_STACK_NEVER;
    const auto header = [&](Op op, Part part, bool may_be_fixed) {
        const bool is_fixed = may_be_fixed && fast(part).has_fixed_words;
        return format::header(op, is_fixed ? type.layout.slots(part).size() : 0, type.index, 0);
    };
    type.opening_header = header(is_moment ? Op::instant : Op::begin, Part::begin, is_bare);
    type.end_header = header(Op::end, Part::end, true);
    type.begin = shape != KEEL_SHAPE_SPAN ? begin_general
                 : is_bare                ? fast(Part::begin).begin
                                          : fast(Part::begin).begin_with_stack;
    type.end = shape == KEEL_SHAPE_SPAN ? fast(Part::end).end : end_general;
    type.instant = is_moment && is_bare ? fast(Part::begin).instant : instant_general;
    const bool is_plain = type.layout.fixed_size(Part::begin) &&
                          type.layout.slots(Part::begin).size() == type.schema.field_count;
    type.emit = shape == KEEL_SHAPE_ASYNC && is_plain ? emit_fast : emit;
}

}  // namespace keel::runtime
