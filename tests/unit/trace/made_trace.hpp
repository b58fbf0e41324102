// A trace of one process that is written frame by frame, so that a test knows what each byte holds.
#pragma once

#include <format/checksum.hpp>
#include <format/meta.hpp>
#include <format/records.hpp>
#include <testing/analysers.hpp>
#include <testing/testing.hpp>

namespace testing {

using namespace keel;
using format::Op;

/// One chunk's records. A tick is a nanosecond.
struct Records {
    explicit Records(keel_id first_id = 1) { add(Op::state, 0, {1000 * first_id, first_id, 0, 0}); }

    Records& add(Op op, uint64_t schema, const std::vector<uint64_t>& values = {},
                 uint64_t delta_ns = 1) {
        const uint64_t header = format::header(op, values.size(), schema, delta_ns);
        bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
        for (const uint64_t word : values)
            bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
        return *this;
    }

    std::string bytes;
};

struct MadeTrace {
    MadeTrace() {
        write_file(scratch / "keel-run", "0123abcd\n");
        add(format::ProcessMeta{.pid = 7,
                                .boot_ns = 1,
                                .wall_ns = 1,
                                .boot_id = read_file("/proc/sys/kernel/random/boot_id")});
        add(format::ClockMeta{1, 1});
        add(format::ClockMeta{2, 2});
    }

    template <class Meta>
    static std::string frame_of(const Meta& item) {
        return format::framed({.type = Meta::type}, format::payload_of(item));
    }
    template <class Meta>
    void add(const Meta& item) {
        meta += frame_of(item);
    }
    void add_piece(const Records& records) {
        log += format::framed({.type = format::FrameType::piece, .serial = ++serial, .tid = 7},
                              records.bytes);
        record_bytes += records.bytes.size();
    }

    void write() const {
        write_file(file(".meta"), meta);
        write_file(file(".log"), log);
    }
    void exit() {
        add(format::ExitMeta{2, record_bytes});
        write();
    }
    /// Leaves a pool of two chunks, with `last` in the first.
    void kill(const Records& last) const {
        write();
        format::PoolHeader header{format::pool_magic, format::version, format::min_chunk_bytes};
        header.logged_bytes = record_bytes;
        header.chunk_count = 2;
        const format::ChunkHeader chunk{serial + 1, static_cast<uint32_t>(last.bytes.size()), 7};
        std::string pool(format::pool_header_bytes + size_t{2} * format::min_chunk_bytes, '\0');
        std::memcpy(pool.data(), &header, sizeof header);
        std::memcpy(&pool[format::pool_header_bytes], &chunk, sizeof chunk);
        last.bytes.copy(&pool[format::pool_header_bytes + sizeof chunk], last.bytes.size());
        write_file(file(".pool"), pool);
    }

    [[nodiscard]] fs::path file(const std::string& suffix) const {
        return scratch / ("host-7-0123abcd" + suffix);
    }
    [[nodiscard]] analysis::Report report() const { return report_of(scratch.path()); }

    Scratch scratch;
    std::string meta;
    std::string log;
    uint64_t serial = 0;
    uint64_t record_bytes = 0;
};

}  // namespace testing
