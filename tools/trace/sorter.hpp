// Events in time order, in bounded memory: sorted runs go to a temporary file and are merged.
#pragma once

#include <cstdio>

#include "decoder.hpp"

namespace keel::trace {

class Sorter {
public:
    /// The temporary file goes in `directory` if that is writable, since /tmp is often memory.
    explicit Sorter(std::filesystem::path directory, size_t memory_bytes = 64 << 20);

    void add(const StoredEvent& stored);
    /// The events lack their `schema`. Throws std::system_error if the temporary file fails.
    void drain(const StoredVisitor& visit, const Progress& progress);

private:
    struct Key {
        uint64_t begin_ns;
        const uint64_t* entry;
        bool operator<(const Key& other) const;
    };
    class Run;

    void size_runs(size_t bytes);
    void spill();

    std::filesystem::path directory_;
    size_t memory_bytes_;
    size_t run_bytes_ = 0;
    uint64_t count_ = 0;
    std::unique_ptr<uint64_t[]> words_;
    size_t used_words_ = 0;
    std::vector<Key> keys_;
    std::unique_ptr<FILE, int (*)(FILE*)> file_{nullptr, fclose};
    std::vector<uint64_t> run_ends_;  // in bytes
};

}  // namespace keel::trace
