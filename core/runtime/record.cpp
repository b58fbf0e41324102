// The fast path is a clock read and a few stores. It applies when only the trace wants the event
// and the thread's chunk has room. All else goes to record_general.cpp.
//
// tests/bench/instructions counts what a change here costs.
#include "record.hpp"

#include <bit>
#include <utility>

#include "clock.hpp"
#include "event_stack.hpp"
#include "fast_values.hpp"
#include "record_general.hpp"
#include "thread.hpp"

namespace keel::runtime {
namespace {

using format::Op;
using format::Part;

/// Surrounds each call of the fast path. `body` returns 0 if the event must take the general path.
template <class Body>
[[gnu::always_inline]] inline keel_id recording_fast(Body&& body) {
    if (inside != Inside::program) [[unlikely]]
        return 0;
    const InsideScope scope(Inside::recording);
    return body();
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

/// The ticks since a thread's last record, rotated into the upper half of a header. Any bits that
/// do not fit land in the lower half, so one instruction tells whether there are any.
class Delta {
public:
    explicit Delta(uint64_t ticks = 0) : bits_(std::rotl(ticks, 32)) {}
    [[nodiscard]] bool fits() const { return static_cast<uint32_t>(bits_) == 0; }
    [[nodiscard]] uint64_t into(uint64_t header) const { return header | bits_; }

private:
    static_assert(format::header(Op{}, 0, 0, 1) == std::rotl(uint64_t{1}, 32));
    uint64_t bits_;
};

/// Turns `ticks` into the time of a thread's next record, which is never before that of its last,
/// and sets `delta`. False if that does not fit a header. Only for a thread that has fast room,
/// since the ticks of any other may not be the TSC's.
[[gnu::always_inline]] inline bool take_time(const Thread& thread, keel_ticks& ticks,
                                             Delta& delta) {
    if (ticks == KEEL_NOW) ticks = clock::read_tsc();
    delta = Delta(ticks - thread.last_ticks);
    if (delta.fits()) [[likely]]
        return true;
    const uint64_t last_ticks = as_stored(thread.last_ticks);  // read again, to spare a register
    if (ticks > last_ticks) return false;
    ticks = last_ticks;
    delta = Delta();
    return true;
}

/// One of a Type's headers with its length, which is in it already if it is fixed.
template <class Payload>
uint64_t with_length(uint64_t header, const Payload& values) {
    return has_fixed_words<Payload> ? header : header | format::header(Op{}, values.words(), 0, 0);
}

/// Writes a begin or an instant. Returns 0, with nothing written, if it must take the general path.
template <bool IsSpan, class Payload>
[[gnu::always_inline]] inline keel_id try_open_fast(const keel_type* handle, const Payload& values,
                                                    keel_id parent, keel_ticks& ticks) {
    Thread& thread = *current_thread;
    const uint32_t depth = thread.depth;
    if (!only_trace_wants(handle, thread) || !has_fast_room(thread, values.words()) ||
        (IsSpan && depth == thread.span_room)) [[unlikely]]
        return 0;
    Delta delta;
    if (!take_time(thread, ticks, delta)) [[unlikely]]
        return 0;

    const Type& type = type_of(handle);
    uint64_t* out = thread.cursor;
    thread.last_ticks = ticks;
    if (parent == KEEL_PARENT_CURRENT) {
        *out++ = delta.into(with_length(type.opening_header, values));
    } else {
        *out++ = delta.into(format::header(IsSpan ? Op::begin_from : Op::instant_from,
                                           values.words() + 1, type.index, 0));
        *out++ = parent;
    }
    values.encode(out);
    thread.commit(out + values.words());
    const keel_id id = thread.next_traced_id++;
    if constexpr (IsSpan) {
        thread.spans[depth] = id;
        thread.depth = depth + 1;
    }
    if (id == 0) __builtin_unreachable();  // which spares the callers' test
    return id;
}

template <bool IsSpan, class Payload>
[[gnu::always_inline]] inline keel_id open_by_either_path(const keel_type* handle,
                                                          const keel_value* given, keel_id parent,
                                                          keel_ticks ticks) {
    const keel_id id = recording_fast([&] {
        const Payload values = Payload::packed(type_of(handle), Part::begin, given);
        return try_open_fast<IsSpan>(handle, values, parent, ticks);
    });
    if (id != 0) [[likely]]
        return id;
    return (IsSpan ? begin_general : instant_general)(handle, given, parent, ticks);
}

template <bool IsSpan, class Payload>
[[gnu::flatten, gnu::noinline]] keel_id open_with_parent(const keel_type* handle,
                                                         const keel_value* given, keel_id parent,
                                                         keel_ticks ticks) {
    return open_by_either_path<IsSpan, Payload>(handle, given, parent, ticks);
}

/// With no parent to keep, the usual case needs none of the registers that it would have to save.
template <bool IsSpan, class Payload>
[[gnu::flatten]] keel_id open_fast(const keel_type* handle, const keel_value* given, keel_id parent,
                                   keel_ticks ticks) {
    if (parent != KEEL_PARENT_CURRENT) [[unlikely]]
        return open_with_parent<IsSpan, Payload>(handle, given, parent, ticks);
    return open_by_either_path<IsSpan, Payload>(handle, given, KEEL_PARENT_CURRENT, ticks);
}

template <class Payload>
[[gnu::flatten, gnu::noinline]] keel_id begin_with_stack(const keel_type* handle,
                                                         const keel_value* given, keel_id parent,
                                                         keel_ticks ticks) {
    const keel_id fast_id = recording_fast([&]() -> keel_id {
        Thread& thread = *current_thread;
        // A thread that has room has joined the trace.
        if (!only_trace_wants(handle, thread) || !has_fast_room(thread, 0)) [[unlikely]]
            return 0;
        const Type& type = type_of(handle);
        const EventStack stack = stack_for_event(thread, type, given);
        const WithStack<Payload> values{Payload::packed(type, Part::begin, given), stack.number};
        keel_ticks time = ticks != KEEL_NOW ? ticks : stack.ticks;
        const keel_id id = try_open_fast<true>(handle, values, parent, time);
        if (is_call(type) && id != 0 && stack.number != 0)
            share_stack_of_call(thread, stack.number);
        return id;
    });
    return fast_id != 0 ? fast_id : begin_general(handle, given, parent, ticks);
}

/// For KEEL_STACK_SPARINGLY: the usual case of begin_with_stack, which calls nothing.
template <class Payload>
[[gnu::flatten]] keel_id begin_with_recent_stack(const keel_type* handle, const keel_value* given,
                                                 keel_id parent, keel_ticks ticks) {
    if (parent != KEEL_PARENT_CURRENT || ticks != KEEL_NOW) [[unlikely]]
        return begin_with_stack<Payload>(handle, given, parent, ticks);
    const keel_id id = recording_fast([&]() -> keel_id {
        const Thread& thread = *current_thread;
        if (!has_fast_room(thread, 0)) [[unlikely]]
            return 0;
        StackScratch* scratch = thread.cold().stack_scratch.get();
        if (scratch == nullptr || is_inside_call(thread, *scratch)) [[unlikely]]
            return 0;
        const Type& type = type_of(handle);
        const uint64_t key = recent_stack_key(type, given);
        const StackScratch::Recent& recent = recent_stack_for(*scratch, key);
        if (recent.key != key) [[unlikely]]
            return 0;
        keel_ticks now = clock::read_tsc();
        if (!is_fresh(recent, now)) [[unlikely]]
            return 0;
        const WithStack<Payload> values{Payload::packed(type, Part::begin, given), recent.stack};
        return try_open_fast<true>(handle, values, KEEL_PARENT_CURRENT, now);
    });
    if (id != 0) [[likely]]
        return id;
    return begin_with_stack<Payload>(handle, given, KEEL_PARENT_CURRENT, KEEL_NOW);
}

template <class Payload>
[[gnu::flatten]] void end_fast(const keel_type* handle, const keel_value* given, keel_id id,
                               keel_ticks ticks) {
    if constexpr (std::is_same_v<Payload, FixedValues<0>>) given = nullptr;  // frees a register
    const bool is_done = recording_fast([&] {
        Thread& thread = *current_thread;
        const Payload values = Payload::packed(type_of(handle), Part::end, given);
        const uint32_t depth = thread.depth;
        if (depth <= thread.stated_depth || thread.spans[depth - 1] != id ||
            !has_fast_room(thread, values.words())) [[unlikely]]
            return false;
        Delta delta;
        if (!take_time(thread, ticks, delta)) [[unlikely]]
            return false;

        uint64_t* out = thread.cursor;
        thread.last_ticks = ticks;
        *out++ = delta.into(with_length(type_of(handle).end_header, values));
        values.encode(out);
        thread.commit(out + values.words());
        thread.depth = depth - 1;
        return true;
    });
    if (!is_done) [[unlikely]]
        end_general(handle, given, id, ticks);
}

/// The BEGIN or END of an async span that has its ID, with `count` values of one word each.
/// Returns 0, with nothing written, if the event must take the general path.
[[gnu::always_inline]] inline keel_id emit_begin_or_end(const keel_type* handle,
                                                        const keel_value* given,
                                                        const keel_occurrence* what,
                                                        keel_phase phase, size_t count,
                                                        uint32_t stack) {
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
        Thread::prefetch_after(out + cache_line_words);
        Thread::prefetch_after(out + 2 * cache_line_words);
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
    return emit_begin_or_end(handle, given, what, KEEL_PHASE_BEGIN, type.schema.field_count,
                             stack_for_event(thread, type, given).number);
}

/// For an async span whose values are one word each, and all known at its begin.
[[gnu::flatten]] keel_id emit_fast(const keel_type* handle, const keel_value* given,
                                   const keel_occurrence* what) {
    const keel_id id = recording_fast([&]() -> keel_id {
        const keel_schema& schema = type_of(handle).schema;
        const uint32_t phase = as_stored(what->phase);
        if (phase == KEEL_PHASE_END && given == nullptr)
            return emit_begin_or_end(handle, given, what, KEEL_PHASE_END, 0, 0);
        if (phase != KEEL_PHASE_BEGIN) return 0;
        if (schema.stack != KEEL_STACK_NEVER) return emit_begin_with_stack(handle, given, what);
        return emit_begin_or_end(handle, given, what, KEEL_PHASE_BEGIN, schema.field_count, 0);
    });
    return id != 0 ? id : emit_general(handle, given, what);
}

struct FastPaths {
    decltype(keel_type::begin) begin;
    decltype(keel_type::begin) begin_with_stack;
    decltype(keel_type::begin) begin_with_recent_stack;
    decltype(keel_type::end) end;
    decltype(keel_type::instant) instant;
    bool has_fixed_words;
};

template <class Payload>
constexpr FastPaths fast_paths{open_fast<true, Payload>,         begin_with_stack<Payload>,
                               begin_with_recent_stack<Payload>, end_fast<Payload>,
                               open_fast<false, Payload>,        has_fixed_words<Payload>};

template <size_t... Words>
FastPaths fast_paths_for(const Type& type, Part part, std::index_sequence<Words...> /*counts*/) {
    const auto is_text = [](format::Layout::Slot slot) {
        return slot.storage == format::Layout::Storage::text;
    };
    FastPaths paths = std::ranges::any_of(type.layout.slots(part), is_text)
                          ? fast_paths<Values>
                          : fast_paths<WordsAndLists>;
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
                 : type.schema.stack == KEEL_STACK_SPARINGLY && !is_call(type)
                     ? fast(Part::begin).begin_with_recent_stack
                     : fast(Part::begin).begin_with_stack;
    type.end = shape == KEEL_SHAPE_SPAN ? fast(Part::end).end : end_general;
    type.instant = is_moment && is_bare ? fast(Part::begin).instant : instant_general;
    const bool is_plain = type.layout.fixed_size(Part::begin) &&
                          type.layout.slots(Part::begin).size() == type.schema.field_count;
    type.emit = shape == KEEL_SHAPE_ASYNC && is_plain ? emit_fast : emit_general;
}

}  // namespace keel::runtime
