// Whether the process that writes a pool still runs.
//
// A wrong "no" would let a reader move the pool away from under its writer, so no one sign decides.
// The writer locks the file, but on overlayfs a mapping does not keep a lock, and NFS may refuse to
// test one.
#pragma once

#include <filesystem>
#include <format/meta.hpp>

namespace keel::trace {

enum class Liveness {
    running,
    ended,
    /// Nothing shows that it runs, but that cannot be ruled out. Its files are read and left alone.
    unproven,
};

Liveness liveness_of(const std::filesystem::path& pool, const format::ProcessMeta& process,
                     const format::OriginMeta& origin);

/// Whether it ran on this machine since the last boot. Its pid and its locks mean nothing
/// elsewhere.
bool ran_here(const format::ProcessMeta& process);

}  // namespace keel::trace
