#include "path/trail_texts.hpp"

#include "code/lines.hpp"

namespace keel::analysis {

uint32_t TrailTexts::of(std::string_view text) {
    const uint32_t number = trail_.store->intern(text);
    const auto [entry, is_new] = by_text_.try_emplace(number, trail_.texts.size());
    if (is_new) trail_.texts.push_back(number);
    return entry->second;
}

uint32_t TrailTexts::add(const Label& label) {
    by_label_.resize(std::max<size_t>(by_label_.size(), label.number + 1));
    return by_label_[label.number] = of(label.name);
}

TrailTexts::Line& TrailTexts::add(uint32_t number) {
    const keel_stack* stack = stacks->numbered(number);
    if (stack == nullptr) number = 0;  // in a damaged trace it may be any number
    by_number_.resize(std::max<size_t>(by_number_.size(), size_t{number} + 1));
    if (!by_number_[number].is_known) by_number_[number] = line(stack);
    return by_number_[number];
}

const TrailTexts::Line& TrailTexts::line(const keel_stack* stack) {
    Line& known = by_stack_[stack];
    if (!known.is_known && stack != nullptr)
        known = {of(line_of(*stack)), true, stack->own >= 0, is_start_up(*stack)};
    known.is_known = true;
    return known;
}

}  // namespace keel::analysis
