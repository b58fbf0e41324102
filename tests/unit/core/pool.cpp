// The buffer protocol, one step at a time: a seeded scheduler interleaves writers and the drain at
// every point between two of the pool's operations, and kills the process at random.
#include "pool.hpp"

#include <algorithm>
#include <cstring>
#include <format/records.hpp>
#include <random>
#include <set>
#include <testing/testing.hpp>
#include <utility>

using namespace keel;
using runtime::Extent;
using runtime::Pool;
using runtime::Slot;

namespace {

/// A record is an instant whose first value counts its writer's records. It is long, so that chunks
/// fill quickly.
constexpr size_t record_words = 250;
constexpr size_t record_bytes = record_words * sizeof(uint64_t);
using Numbers = std::map<uint32_t, std::vector<uint64_t>>;  // by writer

struct Writer {
    Slot* slot = nullptr;
    Slot* claimed = nullptr;
    uint64_t made = 0;
};

class Model {
public:
    Model(unsigned seed, const std::string& path)
        : random_(seed),
          overwrites_(seed % 3 == 0),
          writers_(1 + random_() % 6),
          pool_({{path}, (4 + 4 * (random_() % 4)) * format::min_chunk_bytes}) {}

    void step() {
        const size_t chosen = random_() % (8 * writers_.size() + 1 + drain_share_);
        if (random_() % 500 == 0) drain_share_ = random_() % 8;
        chosen < 8 * writers_.size() ? write(static_cast<uint32_t>(chosen / 8)) : drain();
    }

    /// What a reader would find after a kill, by docs/trace-format.md.
    void check_remains() const {
        const std::string file = testing::read_file(pool_.path());
        format::PoolHeader header{};
        std::memcpy(&header, file.data(), sizeof header);
        std::map<uint32_t, std::set<uint64_t>> found;
        for (const auto& [tid, numbers] : log_) {
            REQUIRE(std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end());
            found[tid].insert(numbers.begin(), numbers.end());
        }
        for (size_t at = format::pool_header_bytes; at < file.size(); at += header.chunk_bytes) {
            format::ChunkHeader chunk{};
            std::memcpy(&chunk, &file[at], sizeof chunk);
            for (size_t used = 0; chunk.serial != 0 && used < chunk.used_bytes;
                 used += record_bytes)
                found[chunk.tid].insert(number_at(&file[at + sizeof chunk + used]));
        }
        uint64_t missing = 0;
        for (uint32_t tid = 0; tid < writers_.size(); ++tid) {
            REQUIRE(found[tid].lower_bound(writers_[tid].made) == found[tid].end());
            missing += writers_[tid].made - found[tid].size();
        }
        REQUIRE(missing == header.losses[format::overwritten] + header.losses[format::dropped]);
        REQUIRE(file.size() == format::pool_header_bytes + header.chunk_count * header.chunk_bytes);
    }

    [[nodiscard]] uint64_t losses(format::Loss cause) const { return pool_.losses(cause); }

private:
    static uint64_t number_at(const char* record) {
        uint64_t number = 0;
        std::memcpy(&number, record + sizeof number, sizeof number);
        return number;
    }

    void write(uint32_t tid) {
        Writer& writer = writers_[tid];
        const bool ends = random_() % 200 == 0;
        if (writer.slot != nullptr && (writer.claimed != nullptr || ends)) {
            held_.erase(writer.slot);
            pool_.seal(*std::exchange(writer.slot, nullptr));
        } else if (writer.claimed != nullptr) {
            pool_.publish(*(writer.slot = std::exchange(writer.claimed, nullptr)), tid);
        } else if (writer.slot != nullptr &&
                   writer.slot->chunk->used_bytes + record_bytes <=
                       (writer.slot->end() - writer.slot->records()) * sizeof(uint64_t)) {
            uint64_t* out = writer.slot->records() + writer.slot->chunk->used_bytes / sizeof *out;
            out[0] = format::header(format::Op::instant, record_words - 1, 0, 0);
            out[1] = writer.made++;
            writer.slot->chunk->used_bytes += record_bytes;
        } else {
            claim(writer);
        }
    }

    void claim(Writer& writer) {
        pool_.grow();
        writer.claimed = pool_.claim(writer.slot == nullptr ? Extent::small : Extent::whole);
        if (writer.claimed == nullptr && overwrites_) writer.claimed = pool_.steal();
        if (writer.claimed == nullptr) {
            ++writer.made;
            return pool_.count_loss(format::dropped);
        }
        REQUIRE(held_.insert(writer.claimed).second);
        REQUIRE(
            std::ranges::none_of(std::span(pinned_).subspan(next_piece_),
                                 [&](const auto& piece) { return piece.slot == writer.claimed; }));
    }

    void drain() {
        if (next_piece_ == pinned_.size()) {
            pool_.pin(random_() % 3 == 0, pinned_);
            next_piece_ = 0;
            disk_works_ = true;
            return;
        }
        const runtime::PinnedPiece& piece = pinned_[next_piece_++];
        disk_works_ &= random_() % 10 != 0;
        const auto* records = reinterpret_cast<const char*>(piece.slot->records());
        for (size_t at = piece.slot->written_bytes; disk_works_ && at < piece.used_bytes;
             at += record_bytes)
            log_[piece.slot->chunk->tid].push_back(number_at(records + at));
        pool_.unpin(piece, disk_works_);
    }

    std::mt19937 random_;
    bool overwrites_;
    std::vector<Writer> writers_;
    Pool pool_;
    std::set<Slot*> held_;
    std::vector<runtime::PinnedPiece> pinned_;
    size_t next_piece_ = 0;
    size_t drain_share_ = 0;
    bool disk_works_ = true;
    Numbers log_;
};

}  // namespace

TEST_CASE("in any interleaving, each record is logged once and in order, in the pool, or counted") {
    uint64_t dropped = 0;
    uint64_t overwritten = 0;
    for (unsigned seed = 0; seed < 60; ++seed) {
        CAPTURE(seed);
        const testing::Scratch scratch;
        Model model(seed, scratch / "pool");
        for (int kill = 0; kill < 8; ++kill) {
            for (int step = 0; step < 611; ++step) model.step();
            model.check_remains();
        }
        dropped += model.losses(format::dropped);
        overwritten += model.losses(format::overwritten);
    }
    CHECK(dropped > 0);
    CHECK(overwritten > 0);
}
