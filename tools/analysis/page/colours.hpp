// What the page's colours stand for. web/palette.js has a colour and a legend for each.
#pragma once

#include <keel/ext/analysis.h>

#include <string_view>

namespace keel::analysis::page {

/// The values of keel_state come first, and then these.
enum Colour : uint32_t {
    waiting_for_core = KEEL_STATE_COUNT,
    unexplained_wait,
    start_up,
    range,
    other_span,
    finding,
    launching,
    colour_count
};

/// For a state of the breakdown, or of a step of the critical path.
inline uint32_t colour_of_path_state(std::string_view state) {
    constexpr std::pair<std::string_view, uint32_t> colours[] = {
        {"waiting", unexplained_wait},         {"start-up", start_up},
        {"computing", KEEL_STATE_COMPUTING},   {"blocked", KEEL_STATE_WAITING_FOR_SYSTEM},
        {"without a core", waiting_for_core},  {"launching", launching},
        {"in a runtime", KEEL_STATE_OVERHEAD}, {"on the GPU", KEEL_STATE_GPU_KERNEL},
        {"copying", KEEL_STATE_GPU_COPY},      {"communicating", KEEL_STATE_WAITING_FOR_RANK}};
    for (const auto& [name, colour] : colours)
        if (name == state) return colour;
    return KEEL_STATE_NOT_RECORDED;
}

}  // namespace keel::analysis::page
