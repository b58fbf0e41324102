// Events in time order, in bounded memory: sorted runs go to a temporary file and are merged.
#pragma once

#include <future>
#include <trace/scratch_file.hpp>

#include "batch_queue.hpp"
#include "decoder.hpp"

namespace keel::trace {

class Sorter {
public:
    /// The temporary file goes in `directory` if that is writable, since /tmp is often memory.
    explicit Sorter(std::filesystem::path directory, size_t memory_bytes = 64 << 20);

    void add(const StoredEvent& stored);
    /// The events lack their `schema`. Throws std::runtime_error if the temporary file fails.
    void drain(const StoredVisitor& visit, const Progress& progress);

private:
    struct Key {
        uint64_t begin_ns;
        const uint64_t* entry;
        bool operator<(const Key& other) const;
    };
    struct Batch {
        void reset(size_t bytes);

        std::unique_ptr<uint64_t[], decltype(&std::free)> words{nullptr, std::free};
        size_t used_words = 0;
        std::vector<Key> keys;
        size_t most_bytes = 0;
    };
    class Run;

    void spill();
    void write_run(std::vector<Key>& keys);
    void merge_runs(BatchQueue& out) const;

    std::filesystem::path directory_;
    size_t memory_bytes_;
    uint64_t count_ = 0;
    Batch filling_;
    // These belong to another thread until `writing_` is ready. They share no cache line with the
    // members that change with every event.
    alignas(64) Batch full_;
    std::optional<ScratchFile> file_;
    std::vector<uint64_t> run_ends_;  // in bytes
    std::future<void> writing_;
};

}  // namespace keel::trace
