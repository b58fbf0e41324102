#include "pool.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <format/records.hpp>
#include <system_error>

#include "own_stack.hpp"
#include "process.hpp"

namespace keel::runtime {
namespace {

enum State : uint8_t { free_state = 0, claimed = 1, live = 2, sealed = 3, pinned_bit = 4 };

constexpr uint32_t most_added_chunks = 1 << 16;
constexpr uint32_t chunks_in_segment = 64;
constexpr size_t page_bytes = 4096;
constexpr size_t small_chunk_bytes = 2 * page_bytes;

constexpr size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

uint64_t count_unwritten_events(const Slot& slot, uint32_t used_bytes) {
    const std::span<const uint64_t> records(slot.records(), used_bytes / sizeof(uint64_t));
    return format::count_events(records.subspan(slot.written_bytes / sizeof(uint64_t)));
}

}  // namespace

Pool::Pool(const PoolOptions& options)
    : log_directory_(options.log_directory),
      most_spare_chunks_(options.most_spare_chunks),
      chunk_bytes_(static_cast<uint32_t>(std::clamp<size_t>(
          std::bit_floor(options.bytes / 16), format::min_chunk_bytes, format::max_chunk_bytes))) {
    const auto count = static_cast<uint32_t>(options.bytes / chunk_bytes_) / 4 * 4;  // whole pages
    capacity_ = count + most_added_chunks;
    slots_ = static_cast<Slot*>(map_wiped_on_fork(capacity_ * sizeof(Slot)));

    const size_t total_bytes = format::pool_header_bytes + size_t{count} * chunk_bytes_;
    char* memory = nullptr;
    for (const std::string& path : options.paths) {
        options.announce(path);
        if ((memory = map_file(path, total_bytes)) != nullptr) break;
    }
    if (memory == nullptr) {
        options.announce("");
        memory = static_cast<char*>(map_wiped_on_fork(total_bytes));
    }
    header_ =
        new (memory) format::PoolHeader{format::pool_magic, format::version, chunk_bytes_, {}};
    header_->unused_end = count;
    count_file_chunks();
    add_chunks(memory + format::pool_header_bytes, count, !file_);
}

char* Pool::map_file(const std::string& path, size_t bytes) {
    try {
        file_.emplace(path);
    } catch (const std::system_error&) {
        return nullptr;
    }
    char* memory = file_->extend(bytes);
    if (memory != nullptr && file_->reserve(memory, page_bytes, Content::essentials)) return memory;
    if (memory != nullptr) munmap(memory, bytes);
    unlink(path.c_str());
    file_.reset();
    return nullptr;
}

void Pool::count_file_chunks() {
    if (file_)
        std::atomic_ref(header_->chunk_count) =
            (file_->size_bytes() - format::pool_header_bytes) / chunk_bytes_;
}

void Pool::add_chunks(char* memory, uint32_t count, bool in_memory) {
    const uint32_t first = size();
    for (size_t i = 0; i < count; ++i) {
        Slot& slot = slots_[first + i];
        slot.chunk = reinterpret_cast<format::ChunkHeader*>(memory + i * chunk_bytes_);
        slot.in_memory = in_memory;
        slot.usable_words = in_memory ? static_cast<uint16_t>(chunk_bytes_ / sizeof(uint64_t)) : 0;
    }
    if (in_memory) {
        std::atomic_ref(header_->partly_in_memory) = 1;
        usable_ += count;
    }
    count_.store(first + count, std::memory_order_release);
}

bool Pool::is_crowded() const {
    return live_ + std::min(size() / 2, most_spare_chunks_) >= size() &&
           size() + chunks_in_segment <= capacity_;
}

void Pool::grow() {
    const std::lock_guard lock(growing_);
    if (!is_crowded()) return;
    on_own_stack(Stack::core, [this] {
        const size_t bytes = size_t{chunks_in_segment} * chunk_bytes_;
        char* memory = file_ ? file_->extend(bytes) : nullptr;
        count_file_chunks();
        try {
            add_chunks(memory != nullptr ? memory : static_cast<char*>(map_wiped_on_fork(bytes)),
                       chunks_in_segment, memory == nullptr);
        } catch (const std::bad_alloc&) {
            capacity_ = size();
        }
    });
}

void Pool::reopen_file() {
    const std::lock_guard lock(growing_);
    if (file_) file_->reopen();
}

void* Pool::add_lasting_memory(std::string_view name, size_t bytes) {
    if (name.size() >= sizeof format::ChunkHeader::lasting_name || bytes == 0 ||
        bytes > format::max_lasting_bytes)
        return nullptr;
    const size_t used_bytes = rounded_up(sizeof(format::ChunkHeader) + bytes, page_bytes);
    const size_t mapped_bytes = rounded_up(used_bytes, format::max_chunk_bytes);
    const Content content =
        used_bytes <= small_chunk_bytes ? Content::essentials : Content::records;

    const std::lock_guard lock(growing_);
    if (!file_ || room_on_disk(file_->path(), content) < used_bytes) return nullptr;
    char* memory = file_->extend(mapped_bytes);
    if (memory == nullptr) return nullptr;
    count_file_chunks();
    if (!file_->reserve(memory, used_bytes, content)) {
        munmap(memory, mapped_bytes);
        return nullptr;
    }
    auto* header = reinterpret_cast<format::ChunkHeader*>(memory);
    name.copy(header->lasting_name.data(), name.size());
    std::atomic_ref(header->lasting_bytes) = bytes;
    return header + 1;
}

bool Pool::move_to_memory(Slot& slot) {
    if (log_directory_.empty() || room_on_disk(log_directory_, Content::records) < chunk_bytes_)
        return false;
    std::atomic_ref(header_->partly_in_memory) = 1;
    const int program_errno = errno;
    slot.in_memory = mmap(slot.chunk, chunk_bytes_, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
    madvise(slot.chunk, chunk_bytes_, MADV_DONTFORK);
    errno = program_errno;
    return slot.in_memory;
}

/// Returns whether any of the chunk can be used.
bool Pool::make_usable(Slot& slot, Extent extent) {
    const size_t had_bytes = slot.usable_words * sizeof(uint64_t);
    size_t bytes = extent == Extent::small ? small_chunk_bytes : chunk_bytes_;
    if (had_bytes >= bytes || disk_full_) return had_bytes != 0;

    const std::atomic_ref unused_begin(header_->unused_begin);
    const uint64_t next = std::min<uint64_t>(&slot - slots_ + 1, header_->unused_end);
    for (uint64_t seen = unused_begin; seen < next;) unused_begin.compare_exchange_weak(seen, next);

    const Content content = extent == Extent::small ? Content::essentials : Content::records;
    if (!file_->reserve(reinterpret_cast<char*>(slot.end()), bytes - had_bytes, content)) {
        if (!move_to_memory(slot)) {
            disk_full_ = true;
            return had_bytes != 0;
        }
        bytes = chunk_bytes_;
    }
    slot.usable_words = static_cast<uint16_t>(bytes / sizeof(uint64_t));
    if (had_bytes == 0) ++usable_;
    return true;
}

Slot* Pool::claim(Extent extent) {
    if (live_ + sealed_ >= (disk_full_ ? usable_.load() : size())) return nullptr;
    for (Slot& slot : std::span(slots_, size())) {
        uint8_t expected = free_state;
        if (slot.state.load(std::memory_order_relaxed) != free_state ||
            !slot.state.compare_exchange_strong(expected, claimed))
            continue;
        if (make_usable(slot, extent)) return &slot;
        slot.state = free_state;
    }
    return nullptr;
}

Slot* Pool::steal() {
    constexpr int most_misses = 8;
    for (int misses = 0;;) {
        Slot* oldest = nullptr;
        for (Slot& slot : std::span(slots_, size()))
            if (slot.state == sealed && (oldest == nullptr || slot.serial < oldest->serial))
                oldest = &slot;
        if (oldest == nullptr) {
            // Others may have taken the chunks ahead of the search, and sealed some behind it.
            if (sealed_ == 0 || ++misses == most_misses) return nullptr;
            continue;
        }
        uint8_t expected = sealed;
        if (!oldest->state.compare_exchange_strong(expected, claimed)) continue;
        --sealed_;
        const uint64_t events = count_unwritten_events(*oldest, oldest->chunk->used_bytes);
        std::atomic_ref(oldest->chunk->serial) = 0;
        count_loss(format::overwritten, events);
        make_usable(*oldest, Extent::whole);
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
        uint8_t state = slot.state;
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
    slot.state &= static_cast<uint8_t>(~pinned_bit);
}

void Pool::count_unsaved_records(std::vector<PinnedPiece>& pieces) {
    pin(true, pieces);
    for (const PinnedPiece& piece : pieces) {
        if (piece.slot->in_memory)
            count_loss(format::unwritable, count_unwritten_events(*piece.slot, piece.used_bytes));
        unpin(piece, false);
    }
    std::atomic_ref(header_->partly_in_memory) = 0;
}

}  // namespace keel::runtime
