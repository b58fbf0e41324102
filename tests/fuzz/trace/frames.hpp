// An input is a trace's files, one after another. It is split into frames wherever their magic
// number is, and each gets a sound size and checksum, so that mutations reach what lies behind.
#pragma once

#include <unistd.h>

#include <cstring>
#include <format/checksum.hpp>
#include <fstream>
#include <fuzz.hpp>
#include <trace/reader.hpp>

namespace fuzz {

using namespace keel;
namespace fs = std::filesystem;
using format::FrameType;

/// Not in the format: this piece goes to a pool.
inline constexpr FrameType pool_chunk{3};

inline const struct Folder {
    fs::path path = fs::temp_directory_path() / ("keel-fuzz-" + std::to_string(getpid()));
    ~Folder() { fs::remove_all(path); }
} folder;

inline void add_chunk(std::string& pool, const format::Frame& frame, std::string_view records) {
    const format::PoolHeader header{format::pool_magic, format::version, format::min_chunk_bytes};
    const format::ChunkHeader chunk{frame.serial, static_cast<uint32_t>(records.size()), frame.tid};
    if (pool.empty())
        pool.append(reinterpret_cast<const char*>(&header), sizeof header)
            .resize(format::pool_header_bytes);
    const size_t end = pool.size() + header.chunk_bytes;
    pool.append(reinterpret_cast<const char*>(&chunk), sizeof chunk).append(records).resize(end);
}

inline void write_trace(std::string_view input) {
    std::map<std::string, std::string> files{{format::run_file, "fuzzed\n"}};
    bool is_in_samples = false;
    for (int process = 0; input.size() >= sizeof(format::Frame);) {
        format::Frame frame;
        std::memcpy(&frame, input.data(), sizeof frame);
        const std::string_view whole = input.substr(0, input.find("KEEL", sizeof frame));
        const std::string_view payload = whole.substr(sizeof frame);
        input.remove_prefix(whole.size());
        process = (process + (frame.type == FrameType::process)) % 4;
        const std::string stem = "fuzzed-" + std::to_string(process) + "-0123abcd";
        if (frame.type == pool_chunk) {
            add_chunk(files[stem + format::pool_suffix], frame, payload);
            continue;
        }
        frame.format_version = format::version;
        is_in_samples =
            frame.type == FrameType::watch || (is_in_samples && frame.type != FrameType::process);
        const bool is_symbol = frame.type == FrameType::symbol ||
                               frame.type == FrameType::stack_symbol ||
                               frame.type == FrameType::own_code;
        files[is_symbol                         ? std::string("0123abcd") + format::symbols_suffix
              : is_in_samples                   ? stem + format::samples_suffix
              : frame.type < FrameType::process ? stem + format::log_suffix
                                                : stem + format::meta_suffix] +=
            frame.checksum == UINT32_MAX ? std::string(whole) : format::framed(frame, payload);
    }
    fs::remove_all(folder.path);
    fs::create_directory(folder.path);
    for (const auto& [name, bytes] : files) std::ofstream(folder.path / name) << bytes;
}

}  // namespace fuzz
