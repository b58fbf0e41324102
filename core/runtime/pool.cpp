#include "pool.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <format/records.hpp>

#include "file.hpp"
#include "guest.hpp"
#include "process.hpp"

namespace keel::runtime {
namespace {

enum State : uint32_t { free_state = 0, claimed = 1, live = 2, sealed = 3, pinned_bit = 4 };

constexpr uint32_t most_added_chunks = 1 << 16;
constexpr uint32_t chunks_in_segment = 64;

/// Maps a part of a file after reserving its blocks, or a full disk would later raise SIGBUS.
/// The mapping holds a lock on the file, which tells readers that this process still runs.
char* map_file(const std::string& path, int flags, size_t offset, size_t bytes) {
    if (!within_file_size_limit(offset + bytes)) return nullptr;
    const int fd = open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | flags, 0666);
    if (fd < 0) return nullptr;
    flock(fd, LOCK_SH);
    void* memory = MAP_FAILED;
    if (fallocate(fd, 0, static_cast<off_t>(offset), static_cast<off_t>(bytes)) == 0)
        memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
                      static_cast<off_t>(offset));
    close(fd);
    if (memory == MAP_FAILED) {
        if ((flags & O_EXCL) != 0) unlink(path.c_str());
        return nullptr;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    return static_cast<char*>(memory);
}

}  // namespace

Pool::Pool(const std::vector<std::string>& paths, size_t bytes,
           const std::function<void(const std::string&)>& announce)
    : chunk_bytes_(static_cast<uint32_t>(std::clamp<size_t>(
          std::bit_floor(bytes / 16), format::min_chunk_bytes, format::max_chunk_bytes))) {
    const auto count = static_cast<uint32_t>(bytes / chunk_bytes_) / 4 * 4;  // whole pages
    capacity_ = count + most_added_chunks;
    slots_ = static_cast<Slot*>(map_wiped_on_fork(capacity_ * sizeof(Slot)));

    const size_t total_bytes = format::pool_header_bytes + size_t{count} * chunk_bytes_;
    char* memory = nullptr;
    for (auto path = paths.begin(); memory == nullptr && path != paths.end(); ++path) {
        announce(*path);
        if ((memory = map_file(*path, O_CREAT | O_EXCL, 0, total_bytes)) != nullptr) path_ = *path;
    }
    if (memory == nullptr) {
        announce("");
        memory = static_cast<char*>(map_wiped_on_fork(total_bytes));
    }
    header_ =
        new (memory) format::PoolHeader{format::pool_magic, format::version, chunk_bytes_, {}};
    add_chunks(memory + format::pool_header_bytes, count);
}

void Pool::add_chunks(char* memory, uint32_t count) {
    const uint32_t first = size();
    for (size_t i = 0; i < count; ++i)
        slots_[first + i].chunk = reinterpret_cast<format::ChunkHeader*>(memory + i * chunk_bytes_);
    std::atomic_ref(header_->chunk_count) = first + count;
    count_.store(first + count, std::memory_order_release);
}

// Half of the chunks must be free to circulate, however many threads hold one.
bool Pool::should_grow() const {
    return live_ * 2 > size() && size() + chunks_in_segment <= capacity_;
}

void Pool::grow() {
    const Guest guest;
    const std::lock_guard lock(growing_);
    if (!should_grow()) return;
    const size_t offset = format::pool_header_bytes + size_t{size()} * chunk_bytes_;
    const size_t bytes = size_t{chunks_in_segment} * chunk_bytes_;
    char* memory = path_.empty() ? static_cast<char*>(map_wiped_on_fork(bytes))
                                 : map_file(path_, 0, offset, bytes);
    if (memory != nullptr)
        add_chunks(memory, chunks_in_segment);
    else
        capacity_ = size();
}

Slot* Pool::claim() {
    if (should_grow()) grow();
    if (live_ + sealed_ >= size()) return nullptr;
    for (Slot& slot : std::span(slots_, size())) {
        uint32_t expected = free_state;
        if (slot.state.load(std::memory_order_relaxed) == free_state &&
            slot.state.compare_exchange_strong(expected, claimed))
            return &slot;
    }
    return nullptr;
}

Slot* Pool::steal() {
    for (;;) {
        Slot* oldest = nullptr;
        for (Slot& slot : std::span(slots_, size()))
            if (slot.state == sealed && (oldest == nullptr || slot.serial < oldest->serial))
                oldest = &slot;
        if (oldest == nullptr) return nullptr;
        uint32_t expected = sealed;
        if (!oldest->state.compare_exchange_strong(expected, claimed)) continue;
        --sealed_;
        const std::span<const uint64_t> records(oldest->records(),
                                                oldest->chunk->used_bytes / sizeof(uint64_t));
        const uint64_t events =
            format::count_events(records.subspan(oldest->written_bytes / sizeof(uint64_t)));
        std::atomic_ref(oldest->chunk->serial) = 0;
        count_loss(format::overwritten, events);
        return oldest;
    }
}

void Pool::publish(Slot& slot, uint32_t tid) {
    slot.written_bytes = 0;
    slot.chunk->used_bytes = 0;
    slot.chunk->tid = tid;
    slot.serial = next_serial_++;
    std::atomic_ref(slot.chunk->serial) = slot.serial.load();
    ++live_;
    slot.state = live;
}

void Pool::seal(Slot& slot) {
    --live_;
    ++sealed_;
    slot.state |= sealed;
}

void Pool::pin(bool also_live, std::vector<PinnedPiece>& pieces) {
    pieces.clear();
    const uint64_t horizon = next_serial_;
    const uint32_t count = size();
    pieces.reserve(count);
    for (Slot& slot : std::span(slots_, count)) {
        uint32_t state = slot.state;
        while ((state == sealed || (also_live && state == live)) &&
               !slot.state.compare_exchange_weak(state, state | pinned_bit)) {
        }
        if (state != sealed && !(also_live && state == live)) continue;
        const PinnedPiece piece{&slot, std::atomic_ref(slot.chunk->used_bytes), state == sealed};
        if (slot.serial < horizon)
            pieces.push_back(piece);
        else
            unpin(piece, false);
    }
    std::sort(pieces.begin(), pieces.end(), [](const PinnedPiece& a, const PinnedPiece& b) {
        return a.slot->serial < b.slot->serial;
    });
}

void Pool::unpin(const PinnedPiece& piece, bool written) {
    Slot& slot = *piece.slot;
    if (written && piece.sealed) {
        std::atomic_ref(slot.chunk->serial) = 0;
        slot.state = free_state;
        --sealed_;
        return;
    }
    if (written) slot.written_bytes = piece.used_bytes;
    slot.state &= ~pinned_bit;
}

}  // namespace keel::runtime
