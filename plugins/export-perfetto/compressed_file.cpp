#include "compressed_file.hpp"

#include <array>
#include <base/cores.hpp>

#include "message.hpp"
#include "proto.hpp"

namespace keel::perfetto {
namespace {

/// Perfetto asks for less than 512 KB in a compressed packet, with its two tags and lengths.
constexpr size_t most_compressed_bytes = 500'000;
/// Enough that the thread which makes the packets can go on while a worker waits for a core.
constexpr size_t blocks_per_worker = 8;

}  // namespace

// One thread makes the packets, and it cannot keep more than a few others busy.
CompressedFile::CompressedFile(const std::string& path)
    : file_(path), most_workers_(std::min<size_t>(base::usable_cores() - 1, 3)) {}

CompressedFile::~CompressedFile() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    has_work_.notify_all();
    for (base::Thread& worker : workers_) worker.join();
}

void CompressedFile::compress(Block& block, Deflater& deflater) {
    char* stream = block.compressed.get() + most_field_bytes;
    const size_t stream_bytes =
        deflater.compress(block.packets.view(), {stream, most_compressed_bytes});
    block.result = block.packets.view();
    if (stream_bytes == 0) return;  // it has an enormous event, so it stays as it is

    std::array<char, most_field_bytes> head{};
    const auto prepend = [&](char* content, uint32_t field) {
        char* end = put_varint(put_tag(head.data(), field, Wire::length_delimited),
                               static_cast<size_t>(stream + stream_bytes - content));
        return std::copy_backward(head.data(), end, content);
    };
    block.result = {prepend(prepend(stream, trace_packet::compressed_packets), trace::packet),
                    stream + stream_bytes};
}

void CompressedFile::hand_over() {
    queue_block();
    if (workers_.size() < most_workers_) add_worker();
    write_until(blocks_per_worker * workers_.size());
}

void CompressedFile::commit() {
    if (packets_.size() != 0) queue_block();
    write_until(0);
    file_.commit();
}

void CompressedFile::queue_block() {
    if (spare_.empty()) {
        spare_.push_back(std::make_unique<Block>());
        spare_.back()->compressed =
            std::make_unique_for_overwrite<char[]>(most_field_bytes + most_compressed_bytes);
    }
    std::unique_ptr<Block> block = std::move(spare_.back());
    spare_.pop_back();
    block->done = false;
    std::swap(block->packets, packets_);
    packets_.clear();
    {
        const std::lock_guard lock(mutex_);
        queued_.push_back(std::move(block));
    }
    has_work_.notify_one();
}

/// Writes the blocks that are ready. While too many are left, this thread compresses as well.
void CompressedFile::write_until(size_t most_queued) {
    std::unique_lock lock(mutex_);
    while (!queued_.empty()) {
        if (queued_.front()->done) {
            spare_.push_back(std::move(queued_.front()));
            queued_.pop_front();
            --claimed_;
            lock.unlock();
            file_.write(spare_.back()->result);
            lock.lock();
        } else if (queued_.size() <= most_queued) {
            return;
        } else if (claimed_ < queued_.size()) {
            compress_next(lock, deflater_);
        } else {
            has_result_.wait(lock);
        }
    }
}

void CompressedFile::add_worker() {
    const auto deflater = std::make_shared<Deflater>();
    workers_.reserve(most_workers_);
    try {
        workers_.push_back(
            base::start_thread("keel-compress", [this, deflater] { work(*deflater); }));
    } catch (const std::system_error&) {
        most_workers_ = workers_.size();  // the user may have no more threads, so these must do
    }
}

void CompressedFile::work(Deflater& deflater) {
    std::unique_lock lock(mutex_);
    while (true) {
        has_work_.wait(lock, [this] { return stopping_ || claimed_ < queued_.size(); });
        if (stopping_) return;
        compress_next(lock, deflater);
        has_result_.notify_one();
    }
}

void CompressedFile::compress_next(std::unique_lock<std::mutex>& lock, Deflater& deflater) {
    Block& block = *queued_[claimed_++];
    lock.unlock();
    compress(block, deflater);
    lock.lock();
    block.done = true;
}

}  // namespace keel::perfetto
