#include "sorter.hpp"

#include <unistd.h>

#include <queue>
#include <utility>

namespace keel::trace {
namespace {

/// An event in the sorter; its values follow.
struct Entry {
    uint16_t first_words;
    uint16_t end_words;
    uint8_t part;
    uint8_t flags;
    uint16_t reserved;
    uint32_t type;
    uint32_t process;
    uint64_t tid;
    uint64_t begin_ns;
    uint64_t end_ns;
    uint64_t self_ns;
    keel_id id;
    keel_id parent;
    uint64_t external_id;
};
constexpr size_t entry_words = format::words_in<Entry>;
constexpr size_t most_value_words = UINT16_MAX;

Entry entry_at(const uint64_t* words) {
    Entry entry;
    std::memcpy(&entry, words, sizeof entry);
    return entry;
}

size_t length_of(const uint64_t* words) {
    const Entry entry = entry_at(words);
    return entry_words + entry.first_words + entry.end_words;
}

StoredEvent stored_at(const uint64_t* words) {
    const Entry entry = entry_at(words);
    return {{.size = sizeof(keel_event),
             .id = entry.id,
             .parent = entry.parent,
             .begin_ns = entry.begin_ns,
             .end_ns = entry.end_ns,
             .external_id = entry.external_id,
             .tid = static_cast<uint32_t>(entry.tid),
             .flags = entry.flags,
             .process = entry.process,
             .type = entry.type,
             .self_ns = entry.self_ns},
            static_cast<format::Part>(entry.part),
            {words + entry_words, entry.first_words},
            {words + entry_words + entry.first_words, entry.end_words}};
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
        if (!hold(entry_words) || !hold(length_of(&window_[at_]))) return nullptr;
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

Sorter::Sorter(std::filesystem::path directory, size_t memory_bytes)
    : directory_(std::move(directory)), memory_bytes_(memory_bytes) {
    words_.reserve(memory_bytes / sizeof(uint64_t));
    keys_.reserve(memory_bytes / (sizeof(Entry) + sizeof(Key)) + 1);
}

Sorter::Key Sorter::key_of(const uint64_t* words, uint64_t place) {
    const Entry entry = entry_at(words);
    return {entry.begin_ns, (entry.flags & KEEL_EVENT_OPEN) != 0 ? 0 : ~entry.end_ns, entry.id,
            place};
}

void Sorter::add(const StoredEvent& stored) {
    const keel_event& event = stored.event;
    const auto words = stored.words.first(std::min(stored.words.size(), most_value_words));
    const Entry entry{static_cast<uint16_t>(words.size()),
                      static_cast<uint16_t>(stored.end_words.size()),
                      static_cast<uint8_t>(stored.part),
                      static_cast<uint8_t>(event.flags),
                      0,
                      event.type,
                      event.process,
                      event.tid,
                      event.begin_ns,
                      event.end_ns,
                      event.self_ns,
                      event.id,
                      event.parent,
                      event.external_id};
    const auto head = std::bit_cast<std::array<uint64_t, entry_words>>(entry);
    keys_.push_back(key_of(head.data(), words_.size()));
    words_.insert(words_.end(), head.begin(), head.end());
    words_.insert(words_.end(), words.begin(), words.end());
    words_.insert(words_.end(), stored.end_words.begin(), stored.end_words.end());
    ++count_;
    if (words_.size() * sizeof(uint64_t) + keys_.size() * sizeof(Key) >= memory_bytes_) spill();
}

void Sorter::spill() {
    if (!file_) file_.reset(unnamed_file_in(directory_));
    if (!file_) file_.reset(unnamed_file_in(std::filesystem::temp_directory_path()));
    if (!file_) fail();
    std::stable_sort(keys_.begin(), keys_.end());  // merging is the faster on nearly sorted input
    std::vector<uint64_t> block;
    for (const Key& key : keys_) {
        block.insert(block.end(), &words_[key.place],
                     &words_[key.place] + length_of(&words_[key.place]));
        if (block.size() < 32768 && &key != &keys_.back()) continue;
        if (fwrite(block.data(), sizeof(uint64_t), block.size(), file_.get()) != block.size())
            fail();
        block.clear();
    }
    run_ends_.push_back((run_ends_.empty() ? 0 : run_ends_.back()) + words_.size());
    words_.clear();
    keys_.clear();
}

void Sorter::drain(const StoredVisitor& visit, const Progress& progress) {
    uint64_t done = 0;
    const auto pass_on = [&](const uint64_t* entry) {
        if (++done % 65536 == 0) progress(static_cast<double>(done) / static_cast<double>(count_));
        StoredEvent stored = stored_at(entry);
        return visit(stored);
    };
    if (run_ends_.empty()) {
        std::stable_sort(keys_.begin(), keys_.end());
        for (const Key& key : keys_)
            if (!pass_on(&words_[key.place])) return;
        return;
    }

    spill();
    if (fflush(file_.get()) != 0) fail();
    words_ = std::vector<uint64_t>();
    keys_ = std::vector<Key>();
    const size_t window_words =
        std::min<size_t>(memory_bytes_ / sizeof(uint64_t) / run_ends_.size(), 32768);
    std::vector<Run> runs;
    std::vector<const uint64_t*> heads;
    std::priority_queue<Key, std::vector<Key>, std::greater<>> waiting;
    for (size_t i = 0; i < run_ends_.size(); ++i) {
        runs.emplace_back(fileno(file_.get()), i == 0 ? 0 : run_ends_[i - 1], run_ends_[i],
                          window_words);
        if (heads.emplace_back(runs[i].next()) != nullptr) waiting.push(key_of(heads[i], i));
    }
    while (!waiting.empty()) {
        const uint64_t run = waiting.top().place;
        waiting.pop();
        const uint64_t*& head = heads[run];
        do {  // runs overlap little, so one usually stays ahead for long
            if (!pass_on(head)) return;
            head = runs[run].next();
        } while (head != nullptr && (waiting.empty() || key_of(head, run) < waiting.top()));
        if (head != nullptr) waiting.push(key_of(head, run));
    }
}

}  // namespace keel::trace
