// The truth file: what the simulated GPUs really did, one JSON object a line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace keel::gpusim {

/// `Truth("kernel").add("name", name).add("items", 64);` appends its line as it is destroyed, in
/// one write, so that threads and processes can share the file.
class Truth {
public:
    explicit Truth(std::string_view kind);
    ~Truth();
    Truth(const Truth&) = delete;
    Truth& operator=(const Truth&) = delete;

    Truth& add(std::string_view key, uint64_t number);
    Truth& add(std::string_view key, std::string_view text);

private:
    void begin_value(std::string_view key);

    std::string line_;
};

}  // namespace keel::gpusim
