#include "forecast.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace keel::cli {
namespace {

constexpr double long_wait_s = 3;
/// A speed is believed once it was measured for this long, and over this many events.
constexpr double measuring_s = 0.25;
constexpr uint64_t measuring_events = 100'000;

/// What Perfetto's manual, in "Visualising large traces", says that browsers typically allow.
constexpr double ui_limit_bytes = 2e9;
constexpr double most_part_events = 1e6;

std::string count_text(double events) {
    if (events < 995'000) return fmt::format("{:.0f} thousand", events / 1e3);
    return fmt::format("{:.{}f} million", events / 1e6, events < 9.95e6 ? 1 : 0);
}

std::string wait_text(double seconds) {
    if (seconds < 100) return fmt::format("{:.0f} s", std::max(seconds, 1.0));
    return fmt::format("{:.0f} min", seconds / 60);
}

/// As --from and --to take it.
std::string time_option(uint64_t ns) {
    for (const auto& [unit, unit_ns] :
         {std::pair{"s", 1'000'000'000U}, {"ms", 1'000'000U}, {"us", 1'000U}})
        if (ns % unit_ns == 0) return fmt::format("{}{}", ns / unit_ns, unit);
    return fmt::format("{}ns", ns);
}

/// The options for the earliest stretch of time that holds about this many events. The processes
/// that were not read yet are taken to be as busy then as those that were.
std::string window_for(const trace::PassSoFar& pass, double events) {
    std::vector<uint64_t> times = pass.sampled_ns;
    std::sort(times.begin(), times.end());
    const auto last = static_cast<size_t>(
        std::clamp(events * pass.opened_share / static_cast<double>(pass.sample_step), 1.0,
                   static_cast<double>(times.size() - 1)));
    // Round numbers, but not so round that many more events fall inside.
    const uint64_t slack_ns = times[last] - times[last - std::max<size_t>(last / 4, 1)];
    uint64_t unit_ns = 1;
    while (unit_ns <= slack_ns / 10) unit_ns *= 10;
    return fmt::format("--from {} --to {}", time_option(times[0] / unit_ns * unit_ns),
                       time_option((times[last] / unit_ns + 1) * unit_ns));
}

}  // namespace

// Fitted to the WebAssembly heap of Perfetto v47's UI, which was 666 MB for 1.2 million named spans
// and 440 MB for 550,000 GPU events. About 130 MB of that is there for any trace.
double ui_bytes_for(const keel_schema& schema) {
    constexpr double slice_bytes = 370, argument_bytes = 50, reading_bytes = 150;
    if (schema.shape == KEEL_SHAPE_DESCRIPTION) return 0;
    if (schema.shape == KEEL_SHAPE_COUNTER) return reading_bytes;
    return slice_bytes + argument_bytes * schema.field_count;
}

std::string Forecast::update(const trace::PassSoFar& pass, double now_s) {
    if (pass.read_events < read_events_) pass_start_s_ = now_s;  // the exporter reads again
    read_events_ = pass.read_events;
    if (pass.delivered_share == 0) read_until_s_ = now_s;
    if (pass.read_events < measuring_events || pass.read_share <= 0) return {};
    if (pass.read_share < 1 && now_s - pass_start_s_ < measuring_s) return {};

    const Totals totals = expected_totals(pass);
    std::string lines = about_time(pass, totals, now_s);
    if (totals.ui_bytes > ui_limit_bytes && !std::exchange(told_size_, true))
        lines += fmt::format(
            "keel: the {} export is likely too large for Perfetto's UI, which will need {} {:.1f} "
            "GB for it; browsers typically allow {:.0f} GB\n",
            export_.format, export_.is_cut || export_.format != "perfetto" ? "over" : "about",
            totals.ui_bytes / 1e9, ui_limit_bytes / 1e9);
    if (!lines.empty() && !std::exchange(told_skipping_, true))
        lines += about_skipping(pass, totals);
    return lines;
}

Forecast::Totals Forecast::expected_totals(const trace::PassSoFar& pass) const {
    Totals totals;
    for (size_t type = 0; type < pass.events.size(); ++type) {
        const double events =
            static_cast<double>(pass.events[type]) / (export_.is_cut ? 1 : pass.read_share);
        totals.events += events;
        if (!export_.ui_bytes.empty()) totals.ui_bytes += events * export_.ui_bytes[type];
    }
    return totals;
}

std::string Forecast::about_time(const trace::PassSoFar& pass, const Totals& totals, double now_s) {
    const double reading_s = read_until_s_ - pass_start_s_;
    const double writing_s = now_s - read_until_s_;
    const bool is_writing = pass.delivered_share > 0;
    if (is_time_final_ || (is_writing ? writing_s < measuring_s : promised_end_s_ != 0)) return {};

    double left_s = 0;
    if (is_writing) {
        left_s = writing_s * (1 - pass.delivered_share) / pass.delivered_share;
    } else {
        // To write an event for Perfetto takes about as long as to read it. Other formats take
        // longer, by a factor that is not known yet.
        const double event_s = reading_s / static_cast<double>(pass.read_events);
        left_s = reading_s * (1 - pass.read_share) / pass.read_share +
                 (pass.sorts ? event_s * totals.events : 0);
    }
    if (now_s + left_s < std::max(long_wait_s, 1.5 * promised_end_s_) || left_s < long_wait_s / 2)
        return {};

    const bool is_correction = std::exchange(promised_end_s_, now_s + left_s) != 0;
    is_time_final_ = is_writing;
    if (is_correction)
        return fmt::format("keel: the {} export will take about {} more\n", export_.format,
                           wait_text(left_s));
    const bool is_lower_bound =
        !is_writing && pass.sorts && (export_.format != "perfetto" || export_.is_cut);
    return fmt::format("keel: the {} export{} will take {} {}\n", export_.format,
                       export_.is_cut ? "" : " of about " + count_text(totals.events) + " events",
                       is_lower_bound ? "at least" : "about", wait_text(left_s));
}

std::string Forecast::about_skipping(const trace::PassSoFar& pass, const Totals& totals) const {
    const std::string safe = "keel: Ctrl-C skips the export safely, and keeps the trace";
    // A small part of a long trace is slow because all is read, and a smaller one would be too.
    const bool is_small_part =
        export_.is_cut && totals.events <= most_part_events &&
        totals.events < 0.25 * static_cast<double>(pass.read_events) / pass.read_share &&
        totals.ui_bytes <= ui_limit_bytes;
    if (pass.sampled_ns.size() < 2 || is_small_part) return safe + "\n";
    const double share = std::min({0.25, most_part_events / totals.events,
                                   0.25 * ui_limit_bytes / std::max(totals.ui_bytes, 1.0)});
    return fmt::format("{}. To export a part:\nkeel:   {} {} {}\n", safe, export_.command_start,
                       window_for(pass, share * totals.events), export_.command_end);
}

}  // namespace keel::cli
