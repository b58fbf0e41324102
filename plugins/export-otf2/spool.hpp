// Sorts records by location, in one temporary file.
//
// The OTF2 library keeps a descriptor and several megabytes for each location that is being
// written, and a trace can have thousands. So the records wait here, and the archive is then
// written one location at a time.
#pragma once

#include <base/drafts.hpp>
#include <deque>

#include "records.hpp"

namespace keel::otf2 {

class Spool {
public:
    explicit Spool(const std::filesystem::path& folder)
        : drafts_(folder), file_(drafts_.add(), O_RDWR) {}

    /// Time never steps back in a location: an earlier `time_ns` counts as the latest so far.
    void append(uint64_t location, uint64_t time_ns, const Records& records) {
        Queue& queue = queue_of(location);
        const size_t size_before = queue.pending.bytes.size();
        if (time_ns > queue.time_ns) {
            queue.pending.add(Record::advance_time, time_ns - queue.time_ns);
            queue.time_ns = time_ns;
        }
        queue.pending.add(records);
        first_ns_ = std::min(first_ns_, queue.time_ns);
        last_ns_ = std::max(last_ns_, queue.time_ns);

        added_bytes_ += queue.pending.bytes.size() - size_before;
        if (added_bytes_ < max_pending_bytes) return;
        added_bytes_ = 0;
        for (Queue& each : queues_) flush(each);
    }

    /// Until `clear_mark`, records can still be inserted at the location's present end.
    void set_mark(uint64_t location) {
        Queue& queue = queue_of(location);
        queue.mark = queue.pending.bytes.size();
    }
    void clear_mark(uint64_t location) { queue_of(location).mark.reset(); }
    /// Appends them if the location has no mark.
    void insert_at_mark(uint64_t location, const Records& records) {
        Queue& queue = queue_of(location);
        queue.pending.bytes.insert(queue.mark.value_or(queue.pending.bytes.size()), records.bytes);
        if (queue.mark) *queue.mark += records.bytes.size();
    }

    /// Calls `visit(std::string_view)` with the location's records, some whole records at a time.
    template <class Visit>
    void read(uint64_t location, Visit visit) {
        const Queue& queue = queue_of(location);
        for (const Block& block : queue.blocks) {
            if (lseek(file_.descriptor(), block.offset, SEEK_SET) < 0) base::throw_errno();
            const std::string bytes = file_.read(block.size);
            if (bytes.size() != block.size) throw std::runtime_error("a temporary file was cut");
            visit(bytes);
        }
        visit(queue.pending.bytes);
    }

    [[nodiscard]] uint64_t first_ns() const { return std::min(first_ns_, last_ns_); }
    [[nodiscard]] uint64_t last_ns() const { return last_ns_; }

private:
    static constexpr size_t max_pending_bytes = 16 << 20;

    struct Block {
        off_t offset;
        size_t size;
    };
    struct Queue {
        std::vector<Block> blocks;
        Records pending;
        std::optional<size_t> mark;  // an offset in `pending`
        uint64_t time_ns = 0;
    };

    Queue& queue_of(uint64_t location) {
        if (location >= queues_.size()) queues_.resize(location + 1);
        return queues_[location];
    }

    void flush(Queue& queue) {
        std::string& bytes = queue.pending.bytes;
        const size_t size = queue.mark.value_or(bytes.size());
        if (size == 0) return;
        file_.write(std::string_view(bytes).substr(0, size));
        queue.blocks.push_back({file_size_, size});
        file_size_ += static_cast<off_t>(size);
        bytes.erase(0, size).shrink_to_fit();
        if (queue.mark) queue.mark = 0;
    }

    base::Drafts drafts_;
    base::OpenFile file_;
    off_t file_size_ = 0;
    std::deque<Queue> queues_;
    size_t added_bytes_ = 0;  // since the last flush
    uint64_t first_ns_ = UINT64_MAX;
    uint64_t last_ns_ = 0;
};

}  // namespace keel::otf2
