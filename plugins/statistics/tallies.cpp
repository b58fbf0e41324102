#include "tallies.hpp"

#include <sys/mman.h>

#include <array>
#include <string_view>
#include <system_error>

namespace keel::statistics {
namespace {

namespace file = support::statistics;

constexpr auto relaxed = std::memory_order_relaxed;
constexpr uint64_t golden = 0x9e3779b97f4a7c15;
/// Rows beyond the cap, so that each kind has its own for the rest of its names.
constexpr uint32_t rest_rows = 128;

/// Never 0. Names are told apart by this alone: of 63 bits, a collision is out of the question.
uint64_t key_of(const char* text, uint64_t salt) {
    return (std::hash<std::string_view>()(text) + salt * golden) | uint64_t{1} << 63;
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

Tallies::Tallies(uint32_t most_names)
    : most_names_(most_names), last_row_((most_names + rest_rows) * 5 / 4) {
    const size_t rows = last_row_ + 1;
    bytes_ = sizeof(Header) + rows * (shard_count * sizeof(Shard) + sizeof(Word) + sizeof(Label)) +
             ((1 << open_bits) + open_reach) * sizeof(OpenSpan);
    void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        throw std::system_error(errno, std::generic_category(), "no room for max_names");
    madvise(memory, bytes_, MADV_WIPEONFORK);  // for the forks that run no handler
    madvise(memory, bytes_, MADV_NOHUGEPAGE);
    shards_ = static_cast<Shard*>(memory);
    header_ = reinterpret_cast<Header*>(shards_ + rows * shard_count);
    keys_ = reinterpret_cast<Word*>(header_ + 1);
    labels_ = reinterpret_cast<Label*>(keys_ + rows);
    open_ = reinterpret_cast<OpenSpan*>(labels_ + rows);
}

void Tallies::clear() { madvise(shards_, bytes_, MADV_DONTNEED); }

uint32_t Tallies::find(uint64_t key, uint64_t most, const keel_event& event, const char* name,
                       uint64_t code) {
    auto row = static_cast<uint32_t>((key >> 31 & UINT32_MAX) * last_row_ >> 32);
    for (uint32_t step = 0; step < last_row_; ++step, row = row + 1 < last_row_ ? row + 1 : 0) {
        uint64_t seen = keys_[row].load(relaxed);
        if (seen == 0) {
            if (header_->names.load(relaxed) >= most) break;
            if (keys_[row].compare_exchange_strong(seen, key, relaxed)) {
                header_->names.fetch_add(1, relaxed);
                Label& label = labels_[row];
                std::string_view(name).copy(label.name, sizeof label.name - 1);
                label.code = code;
                label.first_ns = event.begin_ns;
                label.kind.store(event.schema->kind, std::memory_order_release);
                return row;
            }
        }
        if (seen == key) return row;
    }
    return last_row_;
}

uint32_t Tallies::count(const keel_event& event) {
    const uint64_t code = code_label(event);
    uint32_t row = find(key_of(event.name, code ^ (uint64_t{event.type} + 1) * golden), most_names_,
                        event, event.name, code);
    if (row == last_row_)
        row = find(key_of(event.schema->kind, 0), most_names_ + rest_rows, event, file::other_names,
                   0);
    shard(row, event.tid).count.fetch_add(1, relaxed);
    return row;
}

void Tallies::add_duration(uint32_t row, uint32_t tid, uint64_t begin_ns, uint64_t end_ns) {
    const uint64_t ns = end_ns - std::min(begin_ns, end_ns);
    Shard& own = shard(row, tid);
    raise_to(own.inverse_min_ns, ~ns);
    raise_to(own.max_ns, ns);
    own.total_ns.fetch_add(ns, relaxed);
    own.buckets[file::bucket_of(ns)].fetch_add(1, relaxed);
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
    header_->untimed.fetch_add(1, relaxed);
}

void Tallies::close(const keel_event& end) {
    for (OpenSpan& slot : slots_for(end.id)) {
        if (slot.id.load(std::memory_order_acquire) != end.id) continue;
        add_duration(slot.row, end.tid, end.begin_ns != 0 ? end.begin_ns : slot.begin_ns,
                     end.end_ns);
        slot.id.store(0, std::memory_order_release);
        return;
    }
}

void Tallies::append_row(std::string& text, uint32_t row, uint64_t origin_ns) const {
    const Label& label = labels_[row];
    const char* kind = row != last_row_ ? label.kind.load(std::memory_order_acquire) : "*";
    if (kind == nullptr) return;

    std::array<uint64_t, file::bucket_count> buckets{};
    uint64_t count = 0;
    uint64_t total_ns = 0;
    uint64_t min_ns = UINT64_MAX;
    uint64_t max_ns = 0;
    for (uint32_t i = 0; i < shard_count; ++i) {
        const Shard& part = shard(row, i);
        const uint64_t least = ~part.inverse_min_ns.load(relaxed);
        const uint64_t most = part.max_ns.load(relaxed);
        for (uint32_t b = file::bucket_of(least); b <= file::bucket_of(most); ++b)
            buckets[b] += part.buckets[b].load(relaxed);
        min_ns = std::min(min_ns, least);
        max_ns = std::max(max_ns, most);
        total_ns += part.total_ns.load(relaxed);
        count += part.count.load(relaxed);
    }
    if (count == 0) return;

    append_quoted(text, kind);
    append_quoted(text, row != last_row_ ? label.name : file::other_names);
    for (const uint64_t number : {label.code, label.first_ns - std::min(origin_ns, label.first_ns),
                                  count, total_ns, std::min(min_ns, max_ns), max_ns})
        text += std::to_string(number) + ' ';
    for (uint32_t b = 0; b < file::bucket_count; ++b)
        if (buckets[b] != 0) text += std::to_string(b) + ' ' + std::to_string(buckets[b]) + ' ';
    text.back() = '\n';
}

std::string Tallies::text(uint64_t origin_ns) const {
    std::string text = file::signature + (" " + std::to_string(header_->untimed.load())) + "\n";
    for (uint32_t row = 0; row <= last_row_; ++row)
        if (row == last_row_ || keys_[row].load(relaxed) != 0) append_row(text, row, origin_ns);
    return text + file::last_line(text);
}

}  // namespace keel::statistics
