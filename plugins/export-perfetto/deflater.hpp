// Making a zlib stream: with ISA-L, or in a build that lacks it with zlib, which is far slower.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#ifdef KEEL_HAVE_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

namespace keel::perfetto {

/// For one thread at a time.
class Deflater {
public:
    /// Returns the size of the stream, or 0 if it does not fit in `out`.
    size_t compress(std::string_view bytes, std::span<char> out);

#ifdef KEEL_HAVE_ISAL
private:
    struct Memory {
        isal_zstream stream;
        alignas(64) uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
    };
    std::unique_ptr<Memory> memory_ = std::make_unique_for_overwrite<Memory>();
#endif
};

#ifdef KEEL_HAVE_ISAL

inline size_t Deflater::compress(std::string_view bytes, std::span<char> out) {
    if (bytes.size() > INT32_MAX) return 0;
    isal_zstream& stream = memory_->stream;
    isal_deflate_stateless_init(&stream);
    stream.level = 1;
    stream.level_buf = memory_->tables;
    stream.level_buf_size = sizeof memory_->tables;
    stream.gzip_flag = IGZIP_ZLIB;
    stream.end_of_stream = 1;
    stream.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    stream.avail_in = static_cast<uint32_t>(bytes.size());
    stream.next_out = reinterpret_cast<uint8_t*>(out.data());
    stream.avail_out = static_cast<uint32_t>(out.size());
    return isal_deflate_stateless(&stream) == COMP_OK ? stream.total_out : 0;
}

#else

inline size_t Deflater::compress(std::string_view bytes, std::span<char> out) {
    uLongf size = out.size();
    const int result =
        compress2(reinterpret_cast<Bytef*>(out.data()), &size,
                  reinterpret_cast<const Bytef*>(bytes.data()), bytes.size(), Z_BEST_SPEED);
    return result == Z_OK ? size : 0;
}

#endif

}  // namespace keel::perfetto
