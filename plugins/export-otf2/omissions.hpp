// Counts whatever the archive does not show as Keel recorded it, so that the user is told.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace keel::otf2 {

enum class Omission : uint8_t {
    unfinished_span,
    untimed_work,
    unknown_message,
    unknown_collective,
    unsupported_transfer,
    unrecorded_rank,
    excess_text,
};

class Omissions {
public:
    uint64_t& operator[](Omission omission) { return counts_[static_cast<size_t>(omission)]; }

    /// One line for each kind that occurred.
    [[nodiscard]] std::vector<std::string> describe() const {
        std::vector<std::string> lines;
        for (size_t i = 0; i < counts_.size(); ++i)
            if (counts_[i] != 0) lines.push_back(texts[i] + (": " + std::to_string(counts_[i])));
        return lines;
    }

private:
    static constexpr std::array texts = {
        "spans that never ended, which are closed when their process was last seen",
        "GPU operations whose times are unknown, which have no length",
        "messages whose peer, tag or size was not recorded, of which only the call is shown",
        "collectives that never ended or whose members are unknown, of which only the call is "
        "shown",
        "one-sided and neighbourhood transfers, of which only the call is shown",
        "ranks that are not in this export, which have no events",
        "names and text fields that were left out, because the table of strings is full",
    };
    std::array<uint64_t, texts.size()> counts_{};
};

}  // namespace keel::otf2
