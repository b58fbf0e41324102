#include "sorter.hpp"

#include <unistd.h>

#include <queue>
#include <utility>

namespace keel::trace {
namespace {

// An event in the sorter is these words, then its self time and external ID unless they go
// without saying, and then its values. The file's size sets the speed of a large sort.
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
    const int fd = mkstemp(name.data());
    if (fd < 0) return nullptr;
    unlink(name.c_str());
    return fdopen(fd, "w+");
}

}  // namespace

/// A window on one sorted run in the file.
class Sorter::Run {
public:
    Run(int fd, uint64_t begin_word, uint64_t end_word, size_t window_words)
        : fd_(fd), next_word_(begin_word), end_word_(end_word), window_words_(window_words) {}

    /// Null at the end. Valid until the next call.
    const uint64_t* next() {
        if (!hold(fixed_words) || !hold(length_of(&window_[at_]))) return nullptr;
        const uint64_t* entry = &window_[at_];
        at_ += length_of(entry);
        return entry;
    }

private:
    bool hold(size_t words) {
        if (window_.size() - at_ >= words) return true;
        window_.erase(window_.begin(),
                      window_.begin() + static_cast<ptrdiff_t>(std::exchange(at_, 0)));
        const size_t held = window_.size();
        const size_t more =
            std::min<uint64_t>(std::max(words, window_words_) - held, end_word_ - next_word_);
        window_.resize(held + more);
        const size_t bytes = more * sizeof(uint64_t);
        if (pread(fd_, window_.data() + held, bytes,
                  static_cast<off_t>(next_word_ * sizeof(uint64_t))) != static_cast<ssize_t>(bytes))
            fail();
        next_word_ += more;
        return window_.size() >= words;
    }

    int fd_;
    uint64_t next_word_;
    uint64_t end_word_;
    size_t window_words_;
    std::vector<uint64_t> window_;
    size_t at_ = 0;
};

bool Sorter::Key::operator<(const Key& other) const {
    return begin_ns != other.begin_ns ? begin_ns < other.begin_ns
                                      : tie_breaker(entry) < tie_breaker(other.entry);
}

Sorter::Sorter(std::filesystem::path directory, size_t memory_bytes)
    : directory_(std::move(directory)),
      memory_bytes_(memory_bytes),
      words_(new uint64_t[memory_bytes / sizeof(uint64_t) + longest_entry]) {
    keys_.reserve(memory_bytes / (fixed_words * sizeof(uint64_t) + sizeof(Key)) + 1);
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
    uint64_t* entry = &words_[used_words_];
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
    used_words_ += static_cast<size_t>(out - entry);
    keys_.emplace_back(event.begin_ns, entry);
    ++count_;
    if (used_words_ * sizeof(uint64_t) + keys_.size() * sizeof(Key) >= memory_bytes_) spill();
}

// Events come in long stretches that are nearly in order, so this merge sort touches only the part
// where two halves overlap.
void Sorter::sort(std::span<Key> keys) {
    if (keys.size() <= 16) return std::sort(keys.begin(), keys.end());
    const auto middle = keys.begin() + std::ssize(keys) / 2;
    sort({keys.begin(), middle});
    sort({middle, keys.end()});
    if (!(*middle < middle[-1])) return;
    auto out = std::upper_bound(keys.begin(), middle, *middle);
    spare_keys_.assign(out, middle);
    auto right = middle;
    for (const Key& left : spare_keys_) {
        while (right != keys.end() && *right < left) *out++ = *right++;
        *out++ = left;
    }
}

void Sorter::spill() {
    if (!file_) file_.reset(unnamed_file_in(directory_));
    if (!file_) file_.reset(unnamed_file_in(std::filesystem::temp_directory_path()));
    if (!file_) fail();
    sort(keys_);
    std::vector<uint64_t> block(2 * longest_entry);
    size_t filled = 0;
    for (const Key& key : keys_) {
        for (const uint64_t word : std::span(key.entry, length_of(key.entry)))
            block[filled++] = word;
        if (filled < longest_entry && &key != &keys_.back()) continue;
        if (fwrite(block.data(), sizeof(uint64_t), filled, file_.get()) != filled) fail();
        filled = 0;
    }
    run_ends_.push_back((run_ends_.empty() ? 0 : run_ends_.back()) + std::exchange(used_words_, 0));
    keys_.clear();
}

void Sorter::drain(const StoredVisitor& visit, const Progress& progress) {
    uint64_t done = 0;
    StoredEvent stored{.event = {.size = sizeof(keel_event)}};
    const auto pass_on = [&](const uint64_t* entry) {
        if (++done % 65536 == 0) progress(static_cast<double>(done) / static_cast<double>(count_));
        read_entry(entry, stored);
        return visit(stored);
    };
    if (run_ends_.empty()) {
        sort(keys_);
        for (const Key& key : keys_)
            if (!pass_on(key.entry)) return;
        return;
    }

    spill();
    if (fflush(file_.get()) != 0) fail();
    words_.reset();
    keys_ = std::vector<Key>();
    const size_t window_words =
        std::min<size_t>(memory_bytes_ / sizeof(uint64_t) / run_ends_.size(), 32768);
    std::vector<Run> runs;
    runs.reserve(run_ends_.size());
    using Head = std::pair<Key, Run*>;
    const auto later = [](const Head& a, const Head& b) { return b.first < a.first; };
    std::priority_queue<Head, std::vector<Head>, decltype(later)> waiting(later);
    for (size_t i = 0; i < run_ends_.size(); ++i) {
        Run& run = runs.emplace_back(fileno(file_.get()), i == 0 ? 0 : run_ends_[i - 1],
                                     run_ends_[i], window_words);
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
