// A temporary file for what does not fit in memory. It has no name, so it vanishes however this
// process ends.
#pragma once

#include <filesystem>
#include <span>

namespace keel::trace {

/// Each function throws std::runtime_error, with the folder and the cause.
class ScratchFile {
public:
    /// In `directory` if that is writable, and else in $TMPDIR or /tmp.
    explicit ScratchFile(std::filesystem::path directory);
    ~ScratchFile();
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;

    void append(std::span<const uint8_t> bytes);
    void read(std::span<uint8_t> bytes, uint64_t position) const;

private:
    [[noreturn]] void fail(const char* action, int error) const;

    std::filesystem::path directory_;
    int descriptor_;
};

}  // namespace keel::trace
