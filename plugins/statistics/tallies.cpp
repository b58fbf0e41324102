#include "tallies.hpp"

#include <sys/mman.h>

#include <array>
#include <cstring>
#include <string_view>
#include <system_error>

namespace keel::statistics {
namespace {

using saved::RecordType;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr uint64_t golden = 0x9e3779b97f4a7c15;
/// Rows beyond the cap, so that each kind has its own for the rest of its names.
constexpr uint32_t rest_rows = 128;

/// Names are told apart by this alone: of 64 bits, a collision is out of the question.
uint64_t key_of(const char* text, uint64_t salt) {
    return std::hash<std::string_view>()(text) + salt * golden;
}

uint64_t code_label(const keel_event& event) {
    for (uint32_t i = 0; i < event.schema->field_count; ++i) {
        const keel_field& field = *keel_schema_field(event.schema, i);
        if (field.role == KEEL_ROLE_CODE && (field.flags & KEEL_FIELD_LABEL) != 0)
            return keel_event_has(&event, i) != 0 ? event.values[i].u64 : 0;
    }
    return 0;
}

void raise_to(std::atomic<uint64_t>& most, uint64_t value) {
    uint64_t seen = most.load(relaxed);
    while (seen < value && !most.compare_exchange_weak(seen, value, relaxed)) continue;
}

void append_quoted(std::string& text, std::string_view word) {
    text += '"';
    for (const char c : word) {
        if (c == '"' || c == '\\') text += '\\';
        text += c;
    }
    text += "\" ";
}

}  // namespace

Tallies::Tallies(const keel_process_service& process, uint32_t most_names)
    : process_(process), most_names_(most_names), last_row_((most_names + rest_rows) * 5 / 4) {
    const size_t rows = last_row_ + 1;
    bytes_ = sizeof(Header) + rows * (sizeof *labels_ + shard_count * sizeof(Shard)) +
             ((1 << open_bits) + open_reach) * sizeof(OpenSpan);
    void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        throw std::system_error(errno, std::generic_category(), "no room for max_names");
    madvise(memory, bytes_, MADV_WIPEONFORK);  // for the forks that run no handler
    madvise(memory, bytes_, MADV_NOHUGEPAGE);
    header_ = static_cast<Header*>(memory);
    labels_ = reinterpret_cast<std::atomic<const Label*>*>(header_ + 1);
    shards_ = reinterpret_cast<Shard*>(labels_ + rows);
    open_ = reinterpret_cast<OpenSpan*>(shards_ + rows * shard_count);
    header_->unwiped = true;
}

// Where the kernel has wiped it, what is there now was counted by an earlier fork handler.
void Tallies::forget_parent() {
    if (header_->unwiped) madvise(header_, bytes_, MADV_DONTNEED);
    header_->unwiped = true;
}

void Tallies::set_origin(uint64_t origin_ns) {
    if (Summary* summary = header_->arena.summary(process_)) summary->origin_ns = origin_ns;
}

const Tallies::Label* Tallies::add_label(uint32_t row, const Title& title) {
    const std::string_view kind(title.kind, strnlen(title.kind, saved::most_text_bytes));
    const std::string_view name(title.name, strnlen(title.name, saved::most_text_bytes));
    const size_t bytes = sizeof(Label) + kind.size() + 1 + name.size() + 1;
    auto* label = static_cast<Label*>(
        header_->arena.claim(saved::Head::of(RecordType::label, bytes, header_->labels++)));
    if (label == nullptr) return nullptr;
    label->key = title.key;
    label->code = title.code;
    label->first_ns = title.first_ns;
    char* texts = reinterpret_cast<char*>(label + 1);
    kind.copy(texts, kind.size());
    name.copy(texts + kind.size() + 1, name.size());
    label->checksum = saved::label_checksum(kind, name, title.code);

    const Label* earlier = nullptr;
    if (!labels_[row].compare_exchange_strong(earlier, label)) return earlier;
    header_->names.fetch_add(1, relaxed);
    return label;
}

uint32_t Tallies::find(const Title& title, uint64_t most) {
    auto row = static_cast<uint32_t>((title.key >> 31 & UINT32_MAX) * last_row_ >> 32);
    for (uint32_t step = 0; step < last_row_; ++step, row = row + 1 < last_row_ ? row + 1 : 0) {
        const Label* label = labels_[row].load(acquire);
        if (label == nullptr && header_->names.load(relaxed) >= most) break;
        if (label == nullptr) label = add_label(row, title);
        if (label == nullptr) return no_row;
        if (label->key == title.key) return row;
    }
    return last_row_;
}

template <class Record>
Record* Tallies::record_at(std::atomic<Record*>& link, RecordType type, uint32_t row,
                           uint32_t group) {
    Record* record = link.load(acquire);
    if (record != nullptr) [[likely]]
        return record;
    const Label* label = labels_[row].load(acquire);
    if (label == nullptr) return nullptr;
    const uint32_t number = std::bit_cast<saved::Head>(label->head.load()).row;
    auto* fresh = static_cast<Record*>(
        header_->arena.claim(saved::Head::of(type, sizeof(Record), number, group)));
    return fresh != nullptr && link.compare_exchange_strong(record, fresh) ? fresh : record;
}

uint32_t Tallies::count(const keel_event& event) {
    uint32_t row = no_row;
    header_->arena.with_room(process_, [&] { return (row = try_to_count(event)) != no_row; });
    return row;
}

[[gnu::noinline]] uint32_t Tallies::try_to_count(const keel_event& event) {
    const uint64_t code = code_label(event);
    Title title{key_of(event.name, code ^ (uint64_t{event.type} + 1) * golden), event.schema->kind,
                event.name, code, event.begin_ns};
    uint32_t row = find(title, most_names_);
    if (row == last_row_) {
        title = {key_of(title.kind, 0), title.kind, saved::other_names, 0, event.begin_ns};
        row = find(title, most_names_ + rest_rows);
    }
    if (row == last_row_ && labels_[row].load(relaxed) == nullptr) {
        title.kind = "*";
        add_label(row, title);
    }
    if (row == no_row) return no_row;
    Totals* totals = record_at(shard(row, event.tid).totals, RecordType::totals, row);
    if (totals == nullptr) return no_row;
    totals->count.fetch_add(1, relaxed);
    return row;
}

void Tallies::add_duration(uint32_t row, uint32_t tid, uint64_t begin_ns, uint64_t end_ns) {
    if (row == no_row) return;
    const uint64_t ns = end_ns - std::min(begin_ns, end_ns);
    header_->arena.with_room(process_, [&] { return try_to_add(row, tid, ns); });
}

// The bucket comes last, so that after a kill each duration in a bucket is in the totals too.
[[gnu::noinline]] bool Tallies::try_to_add(uint32_t row, uint32_t tid, uint64_t ns) {
    const uint32_t bucket = saved::bucket_of(ns);
    const uint32_t group = bucket / saved::buckets_per_record;
    Shard& own = shard(row, tid);
    Totals* totals = record_at(own.totals, RecordType::totals, row);
    Buckets* buckets = record_at(own.groups[group], RecordType::buckets, row, group);
    if (totals == nullptr || buckets == nullptr) return false;
    raise_to(totals->inverse_min_ns, ~ns);
    raise_to(totals->max_ns, ns);
    totals->total_ns.fetch_add(ns, relaxed);
    buckets->counts[bucket % saved::buckets_per_record].fetch_add(1, std::memory_order_release);
    return true;
}

std::span<Tallies::OpenSpan> Tallies::slots_for(keel_id id) const {
    return {open_ + (id * golden >> (64 - open_bits)), open_reach};
}

// Whoever ends a span has its ID from the thread that began it, after this has returned.
void Tallies::keep_open(const keel_event& begin, uint32_t row) {
    for (OpenSpan& slot : slots_for(begin.id)) {
        uint64_t empty = 0;
        if (slot.id.load(relaxed) != 0 || !slot.id.compare_exchange_strong(empty, begin.id))
            continue;
        slot.begin_ns = begin.begin_ns;
        slot.row = row;
        return;
    }
    if (Summary* summary = header_->arena.summary(process_)) summary->untimed.fetch_add(1, relaxed);
}

void Tallies::close(const keel_event& end) {
    for (OpenSpan& slot : slots_for(end.id)) {
        if (slot.id.load(acquire) != end.id) continue;
        if ((end.flags & KEEL_EVENT_UNTIMED) == 0)
            add_duration(slot.row, end.tid, end.begin_ns != 0 ? end.begin_ns : slot.begin_ns,
                         end.end_ns);
        slot.id.store(0, std::memory_order_release);
        return;
    }
}

void Tallies::append_row(std::string& text, uint32_t row, uint64_t origin_ns) const {
    const Label* label = labels_[row].load(acquire);
    if (label == nullptr) return;

    std::array<uint64_t, saved::bucket_count> buckets{};
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t min_ns = UINT64_MAX;
    uint64_t max_ns = 0;
    for (uint32_t i = 0; i < shard_count; ++i) {
        const Shard& part = shard(row, i);
        const Totals* totals = part.totals.load(acquire);
        if (totals == nullptr) continue;
        for (uint32_t group = 0; group < std::size(part.groups); ++group) {
            const Buckets* record = part.groups[group].load(acquire);
            for (uint32_t b = 0; record != nullptr && b < saved::buckets_per_record; ++b)
                buckets[group * saved::buckets_per_record + b] += record->counts[b].load(acquire);
        }
        min_ns = std::min(min_ns, ~totals->inverse_min_ns.load(relaxed));
        max_ns = std::max(max_ns, totals->max_ns.load(relaxed));
        total_ns += totals->total_ns.load(relaxed);
        count += totals->count.load(relaxed);
    }
    if (count == 0) return;

    const char* kind = reinterpret_cast<const char*>(label + 1);
    append_quoted(text, kind);
    append_quoted(text, kind + std::strlen(kind) + 1);
    for (const uint64_t number :
         {label->code, label->first_ns - std::min(origin_ns, label->first_ns), count, total_ns,
          std::min(min_ns, max_ns), max_ns})
        text += std::to_string(number) + ' ';
    for (uint32_t b = 0; b < saved::bucket_count; ++b)
        if (buckets[b] != 0) text += std::to_string(b) + ' ' + std::to_string(buckets[b]) + ' ';
    text.back() = '\n';
}

std::string Tallies::text() const {
    const Summary none{};
    const Summary* made = header_->arena.summary(process_);
    const Summary& summary = made != nullptr ? *made : none;
    std::string text = saved::signature + (" " + std::to_string(summary.untimed)) + "\n";
    for (uint32_t row = 0; row <= last_row_; ++row) append_row(text, row, summary.origin_ns);
    return text + saved::last_line(text);
}

}  // namespace keel::statistics
