// What the keel command asks of libkeel-bandwidth.so. The two are built together, so this is no
// stable interface.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace keel::bandwidth {

enum class Mode { one_way, two_way, read, write };
inline constexpr const char* mode_names[] = {"one-way", "two-way", "read", "write"};

inline bool is_copy(Mode mode) { return mode == Mode::one_way || mode == Mode::two_way; }

struct Request {
    std::vector<Mode> modes;  ///< none: only list the pools
    /// As the user wrote them. None means every coarse-grained pool, or every GPU.
    std::vector<std::string> from, to, gpus;
    std::vector<uint64_t> sizes_bytes;  ///< none: one that suits the pools
    uint64_t repeats = 0;
    std::string kernel_folder;
    bool json = false;
};

/// Measures, prints and returns the exit status. Throws std::invalid_argument for a request that
/// cannot be, and other exceptions if the runtime fails.
extern "C" int keel_bandwidth_run(const Request& request);

}  // namespace keel::bandwidth
