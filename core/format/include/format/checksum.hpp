#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <format/files.hpp>
#include <string>
#include <string_view>

namespace keel::format {

/// For a caller that has the payload's XXH3_64bits already.
inline uint32_t checksum_from_hash(Frame frame, uint64_t payload_hash) {
    frame.checksum = 0;
    return static_cast<uint32_t>(payload_hash ^ XXH3_64bits(&frame, sizeof frame));
}

/// Covers the payload and the rest of the frame's header.
inline uint32_t checksum(Frame frame, const void* payload) {
    return checksum_from_hash(frame, XXH3_64bits(payload, frame.payload_bytes));
}

/// The bytes of a frame, with its size and checksum filled in, and its payload.
inline std::string framed(Frame frame, std::string_view payload) {
    frame.payload_bytes = static_cast<uint32_t>(payload.size());
    frame.checksum = checksum(frame, payload.data());
    return std::string(reinterpret_cast<const char*>(&frame), sizeof frame).append(payload);
}

}  // namespace keel::format
