// A start is recorded at once, as the BEGIN of a span. So one that never gets its end, because the
// driver prints none, or drops it, or the process is killed, is in the trace as an open span.
#include "recorder.hpp"

#include <utility>

namespace keel::kfd {
namespace {

// The driver does not tell the size of its FIFO. It grew in Linux 6.13, along with the error field
// of a migration's end, so that field, or a longer read, shows that the FIFO is the larger one.
constexpr size_t small_fifo_bytes = 1024;
constexpr size_t large_fifo_bytes = 8192;

PairKey fault_key(const Line& line) {
    return {.start = LineKind::fault_start, .pid = line.pid, .from = line.gpu, .page = line.page};
}
PairKey migration_key(const Line& line) {
    return {LineKind::migrate_start, line.pid, line.from, line.to, line.page, line.pages};
}
PairKey eviction_key(const Line& line) {
    return {.start = LineKind::queue_eviction, .pid = line.pid, .from = line.gpu};
}

Occurrence moment(uint64_t ns, keel_id parent = 0) {
    return {.parent = parent != 0 ? parent : KEEL_PARENT_NONE, .begin_ns = ns, .end_ns = ns};
}

Occurrence opening(uint64_t ns, keel_id parent = 0) {
    Occurrence occurrence = moment(ns, parent);
    occurrence.phase = KEEL_PHASE_BEGIN;
    return occurrence;
}

/// The END of `start`, or a span of no length if there was none.
Occurrence closing(const std::optional<Started>& start, uint64_t ns) {
    if (!start) return moment(ns);
    return {.phase = KEEL_PHASE_END, .id = start->id, .end_ns = std::max(ns, start->ns)};
}

/// Recording was paused at the start, so the end has nothing to close.
bool unrecorded(const std::optional<Started>& start) { return start && start->id == 0; }

/// The driver's names hold 15 bytes and its causes 63; an event takes a C string.
std::array<char, max_line_bytes> terminated(std::string_view text) {
    std::array<char, max_line_bytes> copy{};
    text.copy(copy.data(), copy.size() - 1);
    return copy;
}

}  // namespace

Recorder::Recorder(Host host, Machine machine)
    : host_(host), machine_(std::move(machine)), fifo_bytes_(small_fifo_bytes) {
    for (const Gpu& gpu : machine_.gpus)
        streams_.push_back({gpu, {gpu.agent, Direction::to_gpu}, {gpu.agent, Direction::to_host}});
}

void Recorder::add(size_t gpu, std::string_view bytes, uint64_t read_ns) {
    Stream& stream = streams_[gpu];
    stream.splitter.feed(bytes, [&](std::string_view text) {
        const Line line = parse_line(text);
        if (line.kind != LineKind::unknown)
            record(stream, line, read_ns);
        else if (unknown_lines_++ == 0)
            first_unknown_line_ = text;
    });
    if (bytes.size() > small_fifo_bytes) fifo_bytes_ = large_fifo_bytes;
    if (bytes.size() + max_line_bytes > fifo_bytes_) {
        Event<overflow_schema>::emit(moment(read_ns), stream.gpu.agent, bytes.size());
        suspect_loss();
    }
}

void Recorder::flush() {
    for (Stream& stream : streams_) {
        stream.to_gpu.flush();
        stream.to_host.flush();
    }
}

void Recorder::finish() {
    flush();
    for (const Stream& stream : streams_) unknown_lines_ += stream.splitter.inside_line();
    if (unknown_lines_ == 0) return;
    host_.lost(unknown_lines_, "KFD wrote lines in an unknown format");
    std::replace_if(
        first_unknown_line_.begin(), first_unknown_line_.end(),
        [](char c) { return c < ' ' || c > '~'; }, '?');
    if (!first_unknown_line_.empty())
        host_.note("the first KFD event line that could not be read: " + first_unknown_line_);
}

void Recorder::record(Stream& stream, const Line& line, uint64_t read_ns) {
    const uint64_t gpu = stream.gpu.agent;
    switch (line.kind) {
        case LineKind::fault_start:
            return fault_start(stream, line);
        case LineKind::fault_end:
            return fault_end(stream, line);
        case LineKind::migrate_start:
            return migrate_start(stream, line);
        case LineKind::migrate_end:
            return migrate_end(stream, line);
        case LineKind::queue_eviction:
            return evict(stream, line);
        case LineKind::queue_restore:
            return restore(stream, line);
        case LineKind::unmap:
            Event<unmap_schema>::emit(moment(line.ns), gpu, line.page * machine_.page_bytes,
                                      line.pages * machine_.page_bytes, line.trigger, line.pid,
                                      is_foreign(line));
            return;
        // The next four carry no time of their own.
        case LineKind::vm_fault:
            Event<vm_fault_schema>::emit(moment(read_ns), gpu, line.pid,
                                         terminated(line.text).data());
            return;
        case LineKind::throttle:
            Event<throttle_schema>::emit(moment(read_ns), gpu, line.causes, line.count);
            return;
        case LineKind::before_reset:
        case LineKind::after_reset:
            Event<reset_schema>::emit(moment(read_ns), gpu, line.kind == LineKind::after_reset,
                                      line.count, terminated(line.text).data());
            return;
        case LineKind::dropped:
            return host_.lost(line.count, "KFD's event FIFO overflowed");
        case LineKind::process_start:
        case LineKind::process_end:
        case LineKind::unknown:
            return;
    }
}

void Recorder::fault_start(Stream& stream, const Line& line) {
    const keel_id id = Event<page_fault_schema>::emit(opening(line.ns), stream.gpu.agent,
                                                      line.page * machine_.page_bytes, line.write,
                                                      false, line.pid, is_foreign(line), false);
    stream.latest_fault = fault_key(line);
    pending_.pop(stream.latest_fault);  // an earlier one can no longer end
    pending_.push(stream.latest_fault, {.id = id, .ns = line.ns, .write = line.write});
}

void Recorder::fault_end(const Stream& stream, const Line& line) {
    const std::optional<Started> start = pending_.pop(fault_key(line));
    if (unrecorded(start)) return;
    if (!start) start_was_dropped(line);
    Event<page_fault_schema>::emit(closing(start, line.ns), stream.gpu.agent,
                                   line.page * machine_.page_bytes,
                                   start ? uint64_t{start->write} : KEEL_NONE, line.migrated,
                                   line.pid, is_foreign(line), !start);
}

void Recorder::migrate_start(const Stream& stream, const Line& line) {
    const keel_id id = Event<migrate_schema>::emit(
        opening(line.ns, fault_behind(stream, line)), stream.gpu.agent,
        line.page * machine_.page_bytes, line.pages * machine_.page_bytes, agent_of(line.from),
        agent_of(line.to), agent_of(line.prefetch), agent_of(line.preferred), line.trigger, none,
        line.pid, is_foreign(line), false);
    const PairKey key = migration_key(line);
    pending_.pop(key);  // an earlier one can no longer end
    pending_.push(
        key, {.id = id, .ns = line.ns, .prefetch = line.prefetch, .preferred = line.preferred});
}

void Recorder::migrate_end(Stream& stream, const Line& line) {
    if (line.error) fifo_bytes_ = large_fifo_bytes;
    const std::optional<Started> start = pending_.pop(migration_key(line));
    if (unrecorded(start)) return;
    if (!start) start_was_dropped(line);
    const Occurrence end = closing(start, line.ns);
    const uint64_t bytes = line.pages * machine_.page_bytes;
    const uint64_t error = line.error ? *line.error : KEEL_NONE;
    Event<migrate_schema>::emit(end, stream.gpu.agent, line.page * machine_.page_bytes, bytes,
                                agent_of(line.from), agent_of(line.to),
                                start ? agent_of(start->prefetch) : KEEL_NONE,
                                start ? agent_of(start->preferred) : KEEL_NONE, line.trigger, error,
                                line.pid, is_foreign(line), !start);
    if (start && line.error.value_or(0) == 0)
        (line.to == system_memory ? stream.to_host : stream.to_gpu)
            .add(start->ns, end.end_ns, bytes);
}

void Recorder::evict(const Stream& stream, const Line& line) {
    const keel_id id = Event<queue_eviction_schema>::emit(
        opening(line.ns), stream.gpu.agent, line.trigger, 0, line.pid, is_foreign(line), false);
    pending_.push(eviction_key(line), {.id = id, .ns = line.ns, .trigger = line.trigger});
}

// A restore names no trigger. It goes to the latest eviction, so that one which is never restored
// stays open and does not shift all later pairs.
void Recorder::restore(const Stream& stream, const Line& line) {
    if (line.rescheduled) {
        Started* start = pending_.find(eviction_key(line));
        if (start != nullptr) ++start->retries;
        Event<restore_retry_schema>::emit(moment(line.ns, start != nullptr ? start->id : 0),
                                          stream.gpu.agent, line.pid, is_foreign(line));
        return;
    }
    const std::optional<Started> start = pending_.pop(eviction_key(line));
    if (unrecorded(start)) return;
    // This does not mean that a line was lost: the eviction may have begun before the stream
    // opened.
    Event<queue_eviction_schema>::emit(
        closing(start, line.ns), stream.gpu.agent, start ? start->trigger : KEEL_NONE,
        start ? start->retries : 0, line.pid, is_foreign(line), !start);
}

keel_id Recorder::fault_behind(const Stream& stream, const Line& migration) {
    const PairKey& fault = stream.latest_fault;
    if (migration.trigger != gpu_fault_trigger || fault.pid != migration.pid ||
        fault.page - migration.page >= migration.pages)
        return 0;
    const Started* start = pending_.find(fault);
    return start != nullptr ? start->id : 0;
}

void Recorder::start_was_dropped(const Line& end) {
    // Another process may have been in the middle of it when the stream opened.
    if (!is_foreign(end)) suspect_loss();
}

void Recorder::suspect_loss() {
    if (std::exchange(loss_reported_, true)) return;
    host_.lost(KEEL_LOST_UNKNOWN, "KFD's event FIFO seems to have overflowed");
}

uint64_t Recorder::agent_of(uint32_t location) const {
    if (location == system_memory) return machine_.host_agent;
    for (const Gpu& gpu : machine_.gpus)
        if (gpu.gpu_id == location) return gpu.agent;
    return KEEL_NONE;
}

bool Recorder::is_foreign(const Line& line) const {
    return machine_.own_pid && *machine_.own_pid != line.pid;
}

}  // namespace keel::kfd
