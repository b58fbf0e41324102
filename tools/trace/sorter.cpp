#include "sorter.hpp"

#include <sys/mman.h>

#include <base/nearly_sorted.hpp>
#include <queue>
#include <utility>

namespace keel::trace {
namespace {

// An event in the sorter is these words, then its self time, external ID and stack unless they
// go without saying, and then its values.
enum Word { shape, place, begin_ns, length_ns, id, parent, fixed_words };

struct Shape {
    uint64_t first_words : 13;
    uint64_t end_words : 13;
    uint64_t part : 2;
    uint64_t flags : 7;
    uint64_t extended : 1;
    uint64_t type : 28;
};
constexpr size_t most_part_words = (1 << 13) - 1;
constexpr size_t block_bytes = 64 << 10;  // of one read or write
constexpr size_t extra_words = 3;
constexpr size_t longest_entry = fixed_words + extra_words + 2 * most_part_words;
static_assert(longest_entry <= BatchQueue::batch_words);

size_t length_of(const uint64_t* entry) {
    const auto form = std::bit_cast<Shape>(entry[shape]);
    return fixed_words + extra_words * form.extended + form.first_words + form.end_words;
}

/// For the few words of most events, a call of memcpy would cost more than the copying.
[[gnu::always_inline]] inline uint64_t* copy_words(const uint64_t* from, size_t count,
                                                   uint64_t* to) {
    for (size_t i = 0; i < count; ++i) {
        to[i] = from[i];
        asm("");  // or the compiler would make the loop a call again
    }
    return to + count;
}

void read_entry(const uint64_t* entry, StoredEvent& stored) {
    const auto form = std::bit_cast<Shape>(entry[shape]);
    keel_event& event = stored.event;
    event.id = entry[id];
    event.parent = entry[parent];
    event.begin_ns = entry[begin_ns];
    event.end_ns = entry[begin_ns] + entry[length_ns];
    event.self_ns = form.extended ? entry[fixed_words] : entry[length_ns];
    event.external_id = form.extended ? entry[fixed_words + 1] : 0;
    event.stack = form.extended ? static_cast<uint32_t>(entry[fixed_words + 2]) : 0;
    event.tid = static_cast<uint32_t>(entry[place]);
    event.process = static_cast<uint32_t>(entry[place] >> 32);
    event.flags = form.flags;
    event.type = form.type;
    stored.part = static_cast<format::Part>(form.part);
    stored.words = {entry + fixed_words + extra_words * form.extended, form.first_words};
    stored.end_words = {stored.words.data() + form.first_words, form.end_words};
}

// In the file, an entry is its count of words, and then the words that differ from the previous
// entry's. Each is a tag and the low bytes of the two words' XOR. The tag says how many equal words
// were skipped and how many bytes follow.
using WordCount = uint16_t;
constexpr unsigned length_bits = 3;
constexpr size_t longest_skip = 30;
constexpr uint8_t end_tag = 0xff;

constexpr size_t most_packed_bytes(size_t words) {
    return sizeof(WordCount) + words * (1 + sizeof(uint64_t)) + sizeof end_tag;
}

uint8_t* pack(const uint64_t* entry, uint64_t* previous, uint8_t* out) {
    const auto words = static_cast<WordCount>(length_of(entry));
    std::memcpy(out, &words, sizeof words);
    out += sizeof words;
    size_t next = 0;  // the word after the last one that was written
    for (size_t i = 0; i < words; ++i) {
        const uint64_t change = entry[i] ^ previous[i];
        if (change == 0) continue;
        previous[i] ^= change;
        for (; i - next > longest_skip; next += longest_skip + 1) {
            *out++ = longest_skip << length_bits;  // a word whose XOR is one byte of 0
            *out++ = 0;
        }
        const auto last_byte = static_cast<size_t>(std::bit_width(change) - 1) / 8;
        *out = static_cast<uint8_t>((i - next) << length_bits | last_byte);
        std::memcpy(out + 1, &change, sizeof change);
        out += last_byte + 2;
        next = i + 1;
    }
    *out = end_tag;
    return out + 1;
}

/// Turns the previous entry into this one. It reads up to a word past the end that it returns.
[[gnu::always_inline]] inline const uint8_t* unpack(const uint8_t* in, uint64_t* entry) {
    for (size_t tag = *in; tag != end_tag; tag = *in) {
        const size_t last_byte = tag % (1 << length_bits);
        uint64_t change = 0;
        std::memcpy(&change, in + 1, sizeof change);
        entry += tag >> length_bits;
        *entry++ ^= change & (UINT64_MAX >> (56 - 8 * last_byte));
        in += last_byte + 2;
    }
    return in + 1;
}

/// Among equal times: open spans, then the longer, then the lower ID.
auto tie_breaker(const uint64_t* entry) {
    const bool open = (std::bit_cast<Shape>(entry[shape]).flags & KEEL_EVENT_OPEN) != 0;
    return std::tuple(!open, ~entry[length_ns], entry[id], entry[place]);
}

/// Memory for a batch, in huge pages where the kernel has them. In a small trace, faulting in
/// small pages takes longer than the sorting.
uint64_t* allocate_words(size_t words) {
    constexpr size_t huge_page_bytes = 2 << 20;
    void* memory = nullptr;
    if (posix_memalign(&memory, huge_page_bytes, words * sizeof(uint64_t)) != 0)
        throw std::bad_alloc();
    madvise(memory, words * sizeof(uint64_t), MADV_HUGEPAGE);
    return static_cast<uint64_t*>(memory);
}

}  // namespace

/// A window on one sorted run in the file.
class Sorter::Run {
public:
    Run(const ScratchFile& file, uint64_t begin_byte, uint64_t end_byte, size_t window_bytes)
        : file_(file), next_byte_(begin_byte), end_byte_(end_byte), window_bytes_(window_bytes) {}

    /// Null at the end. Valid until the next call.
    [[gnu::always_inline]] const uint64_t* next() {
        hold(sizeof(WordCount));
        if (at_ == held_) return nullptr;
        WordCount words = 0;
        std::memcpy(&words, &window_[at_], sizeof words);
        hold(most_packed_bytes(words));
        if (entry_.size() < words) entry_.resize(words);
        at_ = static_cast<size_t>(unpack(&window_[at_ + sizeof words], entry_.data()) -
                                  window_.data());
        return entry_.data();
    }

private:
    /// As many of these bytes as the run has left.
    void hold(size_t bytes) {
        if (held_ - at_ < bytes && next_byte_ != end_byte_) [[unlikely]]
            refill(bytes);
    }
    [[gnu::noinline]] void refill(size_t bytes) {
        window_.resize(std::max(window_.size(), std::max(bytes, window_bytes_) + sizeof(uint64_t)));
        held_ -= at_;
        std::memmove(window_.data(), window_.data() + std::exchange(at_, 0), held_);
        const size_t more =
            std::min<uint64_t>(window_.size() - sizeof(uint64_t) - held_, end_byte_ - next_byte_);
        file_.read({&window_[held_], more}, next_byte_);
        next_byte_ += more;
        held_ += more;
    }

    const ScratchFile& file_;
    uint64_t next_byte_;
    uint64_t end_byte_;
    size_t window_bytes_;
    std::vector<uint8_t> window_;
    size_t held_ = 0;
    size_t at_ = 0;
    std::vector<uint64_t> entry_;
};

bool Sorter::Key::operator<(const Key& other) const {
    return begin_ns != other.begin_ns ? begin_ns < other.begin_ns
                                      : tie_breaker(entry) < tie_breaker(other.entry);
}

void Sorter::Batch::reset(size_t bytes) {
    if (std::exchange(most_bytes, bytes) != bytes)
        words.reset(allocate_words(bytes / sizeof(uint64_t) + longest_entry));
    used_words = 0;
    keys.clear();
    keys.reserve(bytes / (fixed_words * sizeof(uint64_t) + sizeof(Key)) + 1);
}

Sorter::Sorter(std::filesystem::path directory, size_t memory_bytes)
    : directory_(std::move(directory)), memory_bytes_(memory_bytes) {
    filling_.reset(memory_bytes / 16);
}

void Sorter::add(const StoredEvent& stored) {
    const keel_event& event = stored.event;
    const uint64_t length = event.end_ns - event.begin_ns;
    const Shape form{std::min(stored.words.size(), most_part_words),
                     std::min(stored.end_words.size(), most_part_words),
                     static_cast<uint64_t>(stored.part),
                     event.flags,
                     event.self_ns != length || event.external_id != 0 || event.stack != 0,
                     event.type};
    uint64_t* entry = &filling_.words[filling_.used_words];
    entry[shape] = std::bit_cast<uint64_t>(form);
    entry[place] = uint64_t{event.process} << 32 | event.tid;
    entry[begin_ns] = event.begin_ns;
    entry[length_ns] = length;
    entry[id] = event.id;
    entry[parent] = event.parent;
    entry[fixed_words] = event.self_ns;
    entry[fixed_words + 1] = event.external_id;
    entry[fixed_words + 2] = event.stack;
    uint64_t* out = entry + fixed_words + extra_words * form.extended;
    out = copy_words(stored.words.data(), form.first_words, out);
    out = copy_words(stored.end_words.data(), form.end_words, out);
    filling_.used_words += static_cast<size_t>(out - entry);
    filling_.keys.emplace_back(event.begin_ns, entry);
    ++count_;
    if (filling_.used_words * sizeof(uint64_t) + filling_.keys.size() * sizeof(Key) >=
        filling_.most_bytes)
        spill();
}

void Sorter::spill() {
    if (writing_.valid()) writing_.get();
    if (!file_) file_.emplace(directory_);
    std::swap(filling_, full_);
    // Small runs stay in the processor's cache, but each takes memory in the merge.
    const bool grows = run_ends_.size() % 256 == 255 && full_.most_bytes < memory_bytes_;
    filling_.reset(full_.most_bytes << grows);
    writing_ = std::async([this] { write_run(full_.keys); });
}

void Sorter::write_run(std::vector<Key>& keys) {
    base::sort_nearly_sorted(keys);
    std::vector<uint8_t> block(block_bytes + most_packed_bytes(longest_entry));
    std::vector<uint64_t> previous(longest_entry);
    uint64_t end_byte = run_ends_.empty() ? 0 : run_ends_.back();
    uint8_t* out = block.data();
    for (const Key& key : keys) {
        out = pack(key.entry, previous.data(), out);
        const auto bytes = static_cast<size_t>(out - block.data());
        if (bytes < block_bytes && &key != &keys.back()) continue;
        file_->append({block.data(), bytes});
        end_byte += bytes;
        out = block.data();
    }
    run_ends_.push_back(end_byte);
}

void Sorter::drain(const StoredVisitor& visit, const Progress& progress) {
    uint64_t done = 0;
    StoredEvent stored{.event = {.size = sizeof(keel_event)}};
    const auto pass_on = [&](const uint64_t* entry) {
        if (++done % 16384 == 0) progress(static_cast<double>(done) / static_cast<double>(count_));
        read_entry(entry, stored);
        return visit(stored);
    };
    if (!writing_.valid()) {
        base::sort_nearly_sorted(filling_.keys);
        for (const Key& key : filling_.keys)
            if (!pass_on(key.entry)) return;
        return;
    }

    writing_.get();
    write_run(filling_.keys);
    filling_ = {};
    full_ = {};
    BatchQueue::run([this](BatchQueue& out) { merge_runs(out); },
                    [&](std::span<const uint64_t> entries) {
                        for (size_t at = 0; at < entries.size(); at += length_of(&entries[at]))
                            if (!pass_on(&entries[at])) return false;
                        return true;
                    });
}

void Sorter::merge_runs(BatchQueue& out) const {
    const size_t window_bytes = std::min<size_t>(memory_bytes_ / run_ends_.size(), block_bytes);
    std::vector<Run> runs;
    runs.reserve(run_ends_.size());
    using Head = std::pair<Key, Run*>;
    const auto later = [](const Head& a, const Head& b) { return b.first < a.first; };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> waiting(later);
    for (size_t i = 0; i < run_ends_.size(); ++i) {
        Run& run =
            runs.emplace_back(*file_, i == 0 ? 0 : run_ends_[i - 1], run_ends_[i], window_bytes);
        if (const uint64_t* entry = run.next()) waiting.push({{entry[begin_ns], entry}, &run});
    }
    while (!waiting.empty()) {
        Run* run = waiting.top().second;
        const uint64_t* entry = waiting.top().first.entry;
        waiting.pop();
        do {  // runs overlap little, so one usually stays ahead for long
            const size_t words = length_of(entry);
            uint64_t* copy = out.append(words);
            if (copy == nullptr) return;
#pragma GCC unroll 6
            for (size_t i = 0; i < fixed_words; ++i) copy[i] = entry[i];
            copy_words(entry + fixed_words, words - fixed_words, copy + fixed_words);
            entry = run->next();
        } while (entry != nullptr &&
                 (waiting.empty() || Key{entry[begin_ns], entry} < waiting.top().first));
        if (entry != nullptr) waiting.push({{entry[begin_ns], entry}, run});
    }
}

}  // namespace keel::trace
