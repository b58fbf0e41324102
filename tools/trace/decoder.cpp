#include "decoder.hpp"

#include <utility>

namespace keel::trace {
namespace {

using format::Op;
using format::Part;

static_assert(format::id_block == 1 << 20, "id_block_of relies on it");

template <class T>
T read_as(std::span<const uint64_t> words) {
    T value;
    std::memcpy(&value, words.data(), sizeof value);
    return value;
}

void set_end(keel_event& event, uint64_t end_ns) {
    event.end_ns = std::max(end_ns, event.begin_ns);
    event.self_ns = event.end_ns - event.begin_ns;
}

}  // namespace

Decoder::Decoder(const ProcessFiles& files, uint32_t process, uint64_t shift_ns,
                 const StoredVisitor& visit, const Cut& cut, const Announcements& announce)
    : files_(files),
      process_(process),
      clock_(files.clock, shift_ns),
      visit_(visit),
      from_ns_(cut.clip ? cut.from_ns : 0),
      to_ns_(cut.clip ? cut.to_ns : UINT64_MAX),
      announce_(announce) {}

bool Decoder::add_descriptions() {
    for (const format::DescriptionMeta& meta : files_.descriptions) {
        const Schema* schema = files_.schema(meta.schema);
        unreadable_ += schema == nullptr;
        if (schema == nullptr) continue;
        StoredEvent stored{{}, Part::all, meta.values, {}};
        start_event(stored.event, {.tid = static_cast<uint32_t>(meta.tid)}, *schema, meta.id,
                    KEEL_PARENT_NONE, 0);
        stored.event.begin_ns = stored.event.end_ns = clock_.from_boot_ns(meta.boot_ns);
        pass_on(stored);
    }
    return going_;
}

[[gnu::always_inline]] inline void Decoder::start_event(keel_event& event, const Thread& thread,
                                                        const Schema& schema, keel_id id,
                                                        keel_id parent, keel_id enclosing) {
    const uint64_t ns = clock_.from_ticks(thread.ticks);
    if (parent == KEEL_PARENT_CURRENT) parent = enclosing;
    if (parent == KEEL_PARENT_NONE) parent = 0;
    event.size = sizeof(keel_event);
    event.phase = KEEL_PHASE_WHOLE;
    event.schema = &schema.view;
    event.name = nullptr;
    event.values = nullptr;
    event.id = id;
    event.parent = parent;
    event.begin_ns = event.end_ns = ns;
    event.external_id = thread.external_id;
    event.tid = thread.tid;
    event.flags = parent != enclosing && parent != 0 ? uint32_t{KEEL_EVENT_CAUSED} : 0;
    event.process = process_;
    event.type = schema.index;
    event.self_ns = 0;
    event.stack = event.reserved = 0;
}

[[gnu::always_inline]] inline void Decoder::announce(StoredEvent& stored, Words words) {
    const uint32_t flags = stored.event.flags;
    stored.words = words;
    stored.end_words = {};
    stored.event.phase = KEEL_PHASE_BEGIN;
    stored.event.flags |= KEEL_EVENT_NO_END_VALUES;
    pass_on(stored);
    stored.event.phase = KEEL_PHASE_WHOLE;
    stored.event.flags = flags | (stored.event.flags & KEEL_EVENT_RENAMED);  // it keeps its name
}

void Decoder::announce_outermost(Thread& thread) {
    thread.owes_outermost = false;
    if (thread.spans.size() == 1) announce(thread.spans[0].stored, thread.words);
}

[[gnu::always_inline]] inline void Decoder::end_span(Thread& thread, uint32_t schema,
                                                     Words end_words, bool has_values) {
    OpenSpan& span = thread.spans.back();
    StoredEvent& stored = span.stored;
    const Schema* end_schema = files_.schema(schema);
    has_values = has_values && end_schema != nullptr && end_schema->index == stored.event.type;
    stored.words = Words(thread.words).subspan(span.first_word);
    stored.end_words = has_values ? end_words : Words();
    set_end(stored.event, clock_.from_ticks(thread.ticks));
    const uint64_t from_ns = std::max(stored.event.begin_ns, from_ns_);
    const uint64_t length_ns = std::max(std::min(stored.event.end_ns, to_ns_), from_ns) - from_ns;
    stored.event.self_ns = length_ns - std::min(span.nested_ns, length_ns);
    if (!has_values) stored.event.flags |= KEEL_EVENT_NO_END_VALUES;
    pass_on(stored);
    thread.owes_outermost = false;
    thread.words.resize(span.first_word);
    thread.spans.pop_back();
    if (!thread.spans.empty()) thread.spans.back().nested_ns += length_ns;
}

[[gnu::always_inline]] inline bool Decoder::add_record(Thread& thread, uint64_t header,
                                                       Words words) {
    const Op op = format::op_of(header);
    if (op == Op::state) {
        if (words.size() < format::words_in<format::State>) return false;
        const auto state = read_as<format::State>(words);
        note_skip(thread, state);
        thread.ticks = state.ticks;
        thread.next_id = state.next_id;
        thread.external_id = state.external_id;
        restate(thread, state.innermost);
        return true;
    }
    if (thread.next_id == 0) return false;
    thread.ticks += format::delta_of(header);
    const Schema* schema = files_.schema(format::schema_of(header));

    switch (op) {
        case Op::begin:
        case Op::begin_from:
        case Op::instant:
        case Op::instant_from: {
            const keel_id id = thread.next_id++;
            const bool caused = op == Op::begin_from || op == Op::instant_from;
            if (schema == nullptr || words.size() < caused) return false;
            const keel_id parent = caused ? words[0] : KEEL_PARENT_CURRENT;
            if (op == Op::instant || op == Op::instant_from) {
                start_event(instant_.event, thread, *schema, id, parent, thread.innermost());
                instant_.words = words.subspan(caused);
                instant_.event.stack = schema->layout.stack_in(Part::all, instant_.words);
                pass_on(instant_);
                return true;
            }
            const keel_id enclosing = thread.innermost();
            if (thread.owes_outermost) [[unlikely]]
                announce_outermost(thread);
            OpenSpan& span = thread.spans.emplace_back();
            start_event(span.stored.event, thread, *schema, id, parent, enclosing);
            span.stored.part = Part::begin;
            span.stored.event.stack = schema->layout.stack_in(Part::begin, words.subspan(caused));
            span.first_word = thread.words.size();
            span.nested_ns = 0;
            for (const uint64_t word : words.subspan(caused)) thread.words.push_back(word);
            if (announce_.types.empty()) return true;
            if (announce_.types[schema->index] != 0)
                announce(span.stored, words.subspan(caused));
            else
                thread.owes_outermost = !thread.is_main && thread.spans.size() == 1;
            return true;
        }
        case Op::end:
            if (schema == nullptr || thread.spans.size() <= thread.stated_depth) return false;
            end_span(thread, format::schema_of(header), words, true);
            return true;
        case Op::end_named:
        case Op::abandon:
            if (words.size() < 2) return false;
            drop_spans_after(thread, words[0]);
            if (!thread.spans.empty() && thread.spans.back().stored.event.id == words[0])
                end_span(thread, format::schema_of(header), words.subspan(2), op == Op::end_named);
            restate(thread, words[1]);
            return true;
        case Op::emit:
            return schema != nullptr && add_emit(thread, *schema, words);
        default:
            return false;
    }
}

bool Decoder::add(const Piece& piece) {
    Thread& thread = threads_[piece.tid];
    thread.tid = piece.tid;
    thread.is_main = piece.tid == files_.process.pid;
    if (piece.offset_bytes == 0 && thread.next_id != 0)
        thread.expected_id = std::exchange(thread.next_id, 0);
    held_bytes_ -= thread.held_bytes();
    for (Words rest = piece.records; !rest.empty() && going_;) {
        const size_t count = std::min<size_t>(format::words_of(rest[0]), rest.size() - 1);
        unreadable_ += count != format::words_of(rest[0]) ||
                       !add_record(thread, rest[0], rest.subspan(1, count));
        rest = rest.subspan(1 + count);
    }
    held_bytes_ += thread.held_bytes();
    if (held_bytes_ > most_held_bytes) make_room();
    return going_;
}

void Decoder::note_skip(const Thread& thread, const format::State& state) {
    const keel_id expected_id = thread.next_id != 0 ? thread.next_id : thread.expected_id;
    if (state.next_id == expected_id || state.next_id % format::id_block == 1) return;
    const uint64_t begin_ns = expected_id != 0 ? clock_.from_ticks(thread.ticks) : 0;
    skips_.push_back({begin_ns, clock_.from_ticks(state.ticks)});
}

// Ends whose begins were never recorded pile up in a sound trace too, so they go first.
void Decoder::make_room() {
    std::erase_if(halves_, [this](const auto& entry) {
        const bool is_end = entry.second.emit.phase == KEEL_PHASE_END;
        if (is_end) held_bytes_ -= entry.second.held_bytes();
        return is_end;
    });
    if (held_bytes_ < most_held_bytes / 2) return;
    overflowed_ = true;
    for (auto& [tid, thread] : threads_) drop_spans_after(thread, 0);
    finish();
}

void Decoder::restate(Thread& thread, keel_id innermost) {
    drop_spans_after(thread, innermost);
    thread.stated_id = innermost;
    thread.stated_depth = thread.spans.size();
}

// Their ends were lost, or their thread ended inside them.
void Decoder::drop_spans_after(Thread& thread, keel_id id, uint32_t flags) {
    while (!thread.spans.empty() && thread.spans.back().stored.event.id > id) {
        if (thread.owes_outermost) announce_outermost(thread);
        OpenSpan& span = thread.spans.back();
        span.stored.event.flags |= flags;
        pass_on_open(span.stored.event, Words(thread.words).subspan(span.first_word));
        thread.words.resize(span.first_word);
        thread.spans.pop_back();
    }
}

void Decoder::pass_on_open(keel_event event, Words words) {
    event.flags |= KEEL_EVENT_OPEN | KEEL_EVENT_NO_END_VALUES;
    StoredEvent stored{event, Part::begin, words, {}};
    ++open_spans_;
    pass_on(stored);
}

bool Decoder::add_emit(Thread& thread, const Schema& schema, Words words) {
    if (words.size() < format::words_in<format::Emit>) return false;
    const auto emit = read_as<format::Emit>(words);
    words = words.subspan(format::words_in<format::Emit>);
    const bool is_end = emit.phase == KEEL_PHASE_END;
    const Part expected = emit.phase == KEEL_PHASE_BEGIN ? Part::begin : Part::all;
    if (emit.phase > KEEL_PHASE_END ||
        (emit.part != expected && !(is_end && emit.part == Part::none)))
        return false;

    StoredEvent& stored = emitted_;
    stored.part = emit.part;
    stored.words = words;
    keel_event& event = stored.event;
    start_event(event, thread, schema, emit.id, emit.parent, thread.innermost());
    const uint64_t recorded_ns = event.begin_ns;
    const bool has_end = emit.end_ns != 0 && emit.end_ns != KEEL_NONE;
    const uint64_t end_ns = has_end ? clock_.from_boot_ns(emit.end_ns) : event.end_ns;
    if (emit.begin_ns != 0) event.begin_ns = clock_.from_boot_ns(emit.begin_ns);
    if (emit.tid != 0) event.tid = emit.tid;
    const bool is_async = schema.view.shape == KEEL_SHAPE_ASYNC;
    event.stack = schema.layout.stack_in(emit.part, words);
    if (is_async && event.parent != 0) event.flags |= KEEL_EVENT_CAUSED;
    if (is_end)
        event.end_ns = end_ns;
    else
        set_end(event, is_async && emit.phase == KEEL_PHASE_WHOLE ? end_ns : event.begin_ns);
    if (emit.phase == KEEL_PHASE_WHOLE) {
        if (times_ != nullptr)
            times_->check(event, is_async && has_end && emit.end_ns < emit.begin_ns, recorded_ns);
        pass_on(stored);
        return true;
    }

    AsyncHalf half{event, emit, {words.begin(), words.end()}, recorded_ns};
    const auto other = halves_.find(emit.id);
    if (other == halves_.end()) {
        held_bytes_ += half.held_bytes();
        halves_.emplace(emit.id, std::move(half));
    } else if (other->second.emit.phase != emit.phase) {
        is_end ? join(other->second, half) : join(half, other->second);
        held_bytes_ -= other->second.held_bytes();
        halves_.erase(other);
    } else if (!is_end) {
        pass_on_open(other->second.event, other->second.words);
        held_bytes_ += half.held_bytes() - other->second.held_bytes();
        other->second = std::move(half);
    }
    return true;
}

void Decoder::join(const AsyncHalf& begin, const AsyncHalf& end) {
    const bool restated = end.emit.part == Part::all && end.event.type == begin.event.type;
    StoredEvent stored{
        begin.event, restated ? Part::all : Part::begin, restated ? end.words : begin.words, {}};
    keel_event& event = stored.event;
    if (end.emit.parent != KEEL_PARENT_CURRENT) {
        event.parent = end.event.parent;
        event.flags = end.event.flags;
    }
    if (end.emit.begin_ns != 0) event.begin_ns = end.event.begin_ns;
    if (end.emit.tid != 0) event.tid = end.emit.tid;
    if (!restated) event.flags |= KEEL_EVENT_NO_END_VALUES;
    const bool is_timed = end.emit.end_ns != KEEL_NONE;
    if (!is_timed) event.flags |= KEEL_EVENT_OPEN | KEEL_EVENT_UNTIMED;
    set_end(event, is_timed ? end.event.end_ns : event.begin_ns);
    if (times_ != nullptr)
        times_->check(event, end.emit.end_ns != 0 && end.emit.end_ns < end.emit.begin_ns,
                      end.recorded_ns);
    pass_on(stored);
}

// An end with no begin is left out: its begin was never wanted, or is counted as lost.
bool Decoder::finish() {
    for (auto& [tid, thread] : threads_)
        drop_spans_after(thread, 0, announce_.types.empty() ? 0 : open_at_the_end);
    for (const auto& [id, half] : halves_)
        if (half.emit.phase == KEEL_PHASE_BEGIN) pass_on_open(half.event, half.words);
    threads_.clear();
    halves_.clear();
    held_bytes_ = 0;
    return going_;
}

}  // namespace keel::trace
