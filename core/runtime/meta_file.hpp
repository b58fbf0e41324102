// The stream that is never dropped: what a reader needs in order to understand the records.
#pragma once

#include <atomic>
#include <format/meta.hpp>
#include <map>
#include <mutex>
#include <set>

#include "file.hpp"

namespace keel::runtime {

/// Thread-safe. Each addition is written at once; what cannot be is kept and tried again.
class MetaFile {
public:
    explicit MetaFile(std::string path) : file_(std::move(path), Content::essentials) {}

    template <class Meta>
    void add(Meta meta) {
        const std::lock_guard lock(mutex_);
        queue(Meta::type, format::payload_of(std::move(meta)));
        write_queue();
    }
    template <class Meta>
    void add_all(std::vector<Meta> metas) {
        const std::lock_guard lock(mutex_);
        for (Meta& meta : metas) queue(Meta::type, format::payload_of(std::move(meta)));
        write_queue();
    }
    void add_payload(format::FrameType type, const std::string& payload) {
        const std::lock_guard lock(mutex_);
        queue(type, payload);
        write_queue();
    }
    /// Adds the schemas and strings that were registered since the last call.
    void add_registry();
    void add_note(const std::string& text);
    /// `events` more were lost, or KEEL_LOST_UNKNOWN.
    void add_loss(const std::string& cause, uint64_t events);

    /// Returns 0 if the file holds everything, else the error of AppendFile::append.
    int sync();
    void reopen();

private:
    void queue(format::FrameType type, const std::string& payload);
    int write_queue();

    std::mutex mutex_;
    AppendFile file_;
    std::string queue_;
    uint32_t next_schema_ = 0;
    uint64_t next_string_ = 1;
    std::set<std::string> notes_;
    std::map<std::string, format::LossMeta> losses_;
};

}  // namespace keel::runtime
