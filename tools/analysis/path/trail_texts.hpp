// The lines and names of one trail, each worked out once.
#pragma once

#include "code/launch_stacks.hpp"
#include "model/labels.hpp"
#include "path/trail.hpp"

namespace keel::analysis {

class TrailTexts {
public:
    struct Line {
        uint32_t text = 0;
        bool is_known = false;
        bool is_users = false;
        bool is_start_up = false;
        bool was_called = false;  ///< some call with this stack has ended
    };

    explicit TrailTexts(Trail& trail) : trail_(trail) {}

    uint32_t of(std::string_view text);
    uint32_t of(const Label& label) {
        if (label.number >= by_label_.size() || by_label_[label.number] == 0) [[unlikely]]
            return add(label);
        return by_label_[label.number];
    }
    /// By keel_event.stack.
    Line& line(uint32_t number) {
        if (number >= by_number_.size() || !by_number_[number].is_known) [[unlikely]]
            return add(number);
        return by_number_[number];
    }
    /// `stack` may be null.
    const Line& line(const keel_stack* stack);

    LaunchStacks* stacks = nullptr;  ///< null if the process has no events

private:
    uint32_t add(const Label& label);
    Line& add(uint32_t number);

    Trail& trail_;
    std::unordered_map<uint32_t, uint32_t> by_text_{{0, 0}};
    std::vector<uint32_t> by_label_;
    std::vector<Line> by_number_;
    std::unordered_map<const keel_stack*, Line> by_stack_;
};

}  // namespace keel::analysis
