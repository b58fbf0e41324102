#include "sorter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <queue>
#include <trace/nearly_sorted.hpp>
#include <utility>

namespace keel::trace {
namespace {

// An event in the sorter is these words, then its self time and external ID unless they go
// without saying, and then its values.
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
constexpr size_t longest_entry = fixed_words + 2 + 2 * most_part_words;

size_t length_of(const uint64_t* entry) {
    const auto form = std::bit_cast<Shape>(entry[shape]);
    return fixed_words + size_t{2} * form.extended + form.first_words + form.end_words;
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
    event.tid = static_cast<uint32_t>(entry[place]);
    event.process = static_cast<uint32_t>(entry[place] >> 32);
    event.flags = form.flags;
    event.type = form.type;
    stored.part = static_cast<format::Part>(form.part);
    stored.words = {entry + fixed_words + size_t{2} * form.extended, form.first_words};
    stored.end_words = {stored.words.data() + form.first_words, form.end_words};
}

// In the file, an entry is its count of words, a byte of length for each, and then that many low
// bytes of each word XOR the previous entry's. That makes it a third or a quarter of the size.
using WordCount = uint16_t;

constexpr size_t most_packed_bytes(size_t words) {
    return sizeof(WordCount) + words * (1 + sizeof(uint64_t));
}

uint8_t* pack(const uint64_t* entry, uint64_t* previous, uint8_t* out) {
    const auto words = static_cast<WordCount>(length_of(entry));
    std::memcpy(out, &words, sizeof words);
    uint8_t* lengths = out + sizeof words;
    out = lengths + words;
    for (size_t i = 0; i < words; ++i) {
        const uint64_t change = entry[i] ^ std::exchange(previous[i], entry[i]);
        const auto length = static_cast<uint8_t>((change != 0) + (change > 0xff) +
                                                 2 * (change > 0xffff) + 4 * (change > 0xffffffff));
        std::memcpy(out, &change, sizeof change);
        lengths[i] = length;
        out += length;
    }
    return out;
}

/// Turns the previous entry into this one. It reads up to a word past the end that it returns.
const uint8_t* unpack(const uint8_t* lengths, size_t words, uint64_t* entry) {
    static constexpr uint64_t masks[] = {0, 0xff, 0xffff, 0, 0xffffffff, 0, 0, 0, UINT64_MAX};
    const uint8_t* in = lengths + words;
    for (size_t i = 0; i < words; ++i) {
        const uint8_t length = lengths[i];
        uint64_t change = 0;
        std::memcpy(&change, in, sizeof change);
        entry[i] ^= change & masks[length];
        in += length;
    }
    return in;
}

/// Among equal times: open spans, then the longer, then the lower ID.
auto tie_breaker(const uint64_t* entry) {
    const bool open = (std::bit_cast<Shape>(entry[shape]).flags & KEEL_EVENT_OPEN) != 0;
    return std::tuple(!open, ~entry[length_ns], entry[id], entry[place]);
}

[[noreturn]] void fail() {
    throw std::system_error(errno, std::generic_category(),
                            "the temporary file for sorting events");
}

FILE* unnamed_file_in(const std::filesystem::path& directory) {
    std::string name = directory / ".keel-sort-XXXXXX";
    const int fd = mkostemp(name.data(), O_CLOEXEC);
    if (fd < 0) return nullptr;
    unlink(name.c_str());
    return fdopen(fd, "w+");
}

}  // namespace

/// A window on one sorted run in the file.
class Sorter::Run {
public:
    Run(int fd, uint64_t begin_byte, uint64_t end_byte, size_t window_bytes)
        : fd_(fd), next_byte_(begin_byte), end_byte_(end_byte), window_bytes_(window_bytes) {}

    /// Null at the end. Valid until the next call.
    const uint64_t* next() {
        hold(sizeof(WordCount));
        if (at_ == held_) return nullptr;
        WordCount words = 0;
        std::memcpy(&words, &window_[at_], sizeof words);
        hold(most_packed_bytes(words));
        if (entry_.size() < words) entry_.resize(words);
        at_ = static_cast<size_t>(unpack(&window_[at_ + sizeof words], words, entry_.data()) -
                                  window_.data());
        return entry_.data();
    }

private:
    /// As many of these bytes as the run has left.
    void hold(size_t bytes) {
        if (held_ - at_ >= bytes || next_byte_ == end_byte_) return;
        window_.resize(std::max(window_.size(), std::max(bytes, window_bytes_) + sizeof(uint64_t)));
        held_ -= at_;
        std::memmove(window_.data(), window_.data() + std::exchange(at_, 0), held_);
        const size_t more =
            std::min<uint64_t>(window_.size() - sizeof(uint64_t) - held_, end_byte_ - next_byte_);
        if (pread(fd_, &window_[held_], more, static_cast<off_t>(next_byte_)) !=
            static_cast<ssize_t>(more))
            fail();
        next_byte_ += more;
        held_ += more;
    }

    int fd_;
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
        words.reset(new uint64_t[bytes / sizeof(uint64_t) + longest_entry]);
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
                     event.self_ns != length || event.external_id != 0,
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
    uint64_t* out = entry + fixed_words + size_t{2} * form.extended;
    out = std::copy_n(stored.end_words.data(), form.end_words,
                      std::copy_n(stored.words.data(), form.first_words, out));
    filling_.used_words += static_cast<size_t>(out - entry);
    filling_.keys.emplace_back(event.begin_ns, entry);
    ++count_;
    if (filling_.used_words * sizeof(uint64_t) + filling_.keys.size() * sizeof(Key) >=
        filling_.most_bytes)
        spill();
}

void Sorter::spill() {
    if (writing_.valid()) writing_.get();
    std::swap(filling_, full_);
    // Small runs stay in the processor's cache, but each takes memory in the merge.
    const bool grows = run_ends_.size() % 256 == 255 && full_.most_bytes < memory_bytes_;
    filling_.reset(full_.most_bytes << grows);
    writing_ = std::async([this] { write_run(full_.keys); });
}

void Sorter::write_run(std::vector<Key>& keys) {
    if (!file_) file_.reset(unnamed_file_in(directory_));
    if (!file_) file_.reset(unnamed_file_in(std::filesystem::temp_directory_path()));
    if (!file_) fail();
    sort_nearly_sorted(keys);
    std::vector<uint8_t> block(block_bytes + most_packed_bytes(longest_entry));
    std::vector<uint64_t> previous(longest_entry);
    uint64_t end_byte = run_ends_.empty() ? 0 : run_ends_.back();
    uint8_t* out = block.data();
    for (const Key& key : keys) {
        out = pack(key.entry, previous.data(), out);
        const auto bytes = static_cast<size_t>(out - block.data());
        if (bytes < block_bytes && &key != &keys.back()) continue;
        if (fwrite(block.data(), 1, bytes, file_.get()) != bytes) fail();
        end_byte += bytes;
        out = block.data();
    }
    run_ends_.push_back(end_byte);
}

void Sorter::drain(const StoredVisitor& visit, const Progress& progress) {
    uint64_t done = 0;
    StoredEvent stored{.event = {.size = sizeof(keel_event)}};
    const auto pass_on = [&](const uint64_t* entry) {
        if (++done % 65536 == 0) progress(static_cast<double>(done) / static_cast<double>(count_));
        read_entry(entry, stored);
        return visit(stored);
    };
    if (!writing_.valid()) {
        sort_nearly_sorted(filling_.keys);
        for (const Key& key : filling_.keys)
            if (!pass_on(key.entry)) return;
        return;
    }

    writing_.get();
    write_run(filling_.keys);
    if (fflush(file_.get()) != 0) fail();
    filling_ = {};
    full_ = {};
    const size_t window_bytes = std::min<size_t>(memory_bytes_ / run_ends_.size(), block_bytes);
    std::vector<Run> runs;
    runs.reserve(run_ends_.size());
    using Head = std::pair<Key, Run*>;
    const auto later = [](const Head& a, const Head& b) { return b.first < a.first; };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> waiting(later);
    for (size_t i = 0; i < run_ends_.size(); ++i) {
        Run& run = runs.emplace_back(fileno(file_.get()), i == 0 ? 0 : run_ends_[i - 1],
                                     run_ends_[i], window_bytes);
        if (const uint64_t* entry = run.next()) waiting.push({{entry[begin_ns], entry}, &run});
    }
    while (!waiting.empty()) {
        Run* run = waiting.top().second;
        const uint64_t* entry = waiting.top().first.entry;
        waiting.pop();
        do {  // runs overlap little, so one usually stays ahead for long
            if (!pass_on(entry)) return;
            entry = run->next();
        } while (entry != nullptr &&
                 (waiting.empty() || Key{entry[begin_ns], entry} < waiting.top().first));
        if (entry != nullptr) waiting.push({{entry[begin_ns], entry}, run});
    }
}

}  // namespace keel::trace
