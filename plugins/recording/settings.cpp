#include "settings.hpp"

#include <algorithm>
#include <base/numbers.hpp>

namespace keel::recording {
namespace {

uint64_t natural(Host host, const char* name) {
    const int64_t value = host.option(name).integer;
    if (value < 0) throw std::invalid_argument(std::string(name) + " must not be negative");
    return static_cast<uint64_t>(value);
}

/// "3" or "8-15"
std::pair<int64_t, int64_t> parse_ranks(const std::string& text) {
    const auto range = base::parse_range(text);
    if (!range)
        throw std::invalid_argument("ranks: \"" + text +
                                    R"(" is neither a rank nor a rising range such as "8-15")");
    return *range;
}

}  // namespace

Settings::Settings(Host host)
    : start_paused(host.option("start_paused").integer != 0),
      delay_ns(natural(host, "delay")),
      duration_ns(natural(host, "duration")),
      repeat(natural(host, "repeat")),
      poll_ns(natural(host, "poll")),
      ranges(host.list_option("ranges")),
      kernels(host.list_option("kernels")),
      ranks(host.list_option("ranks")) {
    if (repeat != 1 && (delay_ns == 0 || duration_ns == 0))
        throw std::invalid_argument("repeat needs both a delay and a duration");
    for (const std::string& text : ranks) rank_spans_.push_back(parse_ranks(text));
}

bool Settings::in_window(uint64_t elapsed_ns) const {
    if (duration_ns == 0) return elapsed_ns >= delay_ns;
    const uint64_t period_ns = delay_ns + duration_ns;
    return (repeat == 0 || elapsed_ns / period_ns < repeat) && elapsed_ns % period_ns >= delay_ns;
}

uint64_t Settings::window_tick_ns() const {
    const uint64_t shorter_ns = delay_ns == 0 || duration_ns == 0 ? delay_ns + duration_ns
                                                                  : std::min(delay_ns, duration_ns);
    return std::clamp<uint64_t>(shorter_ns / 50, 1'000'000, 50'000'000);
}

bool Settings::wants_rank(int64_t rank) const {
    rank = std::max<int64_t>(rank, 0);  // a process outside any job is its only rank
    return rank_spans_.empty() || std::ranges::any_of(rank_spans_, [rank](const auto& span) {
               return span.first <= rank && rank <= span.second;
           });
}

}  // namespace keel::recording
