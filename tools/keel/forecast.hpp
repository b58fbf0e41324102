// Telling the user, while there is still time to skip it, that an export will be slow or too large.
//
// The time comes from the speed of this very export: first that of reading the trace, and then that
// of writing the sorted events, if it turns out to differ much.
#pragma once

#include <trace/reader.hpp>

namespace keel::cli {

/// About how much memory Perfetto's UI needs for one event of the schema, however small the file.
double ui_bytes_for(const keel_schema& schema);

class Forecast {
public:
    struct Export {
        std::string format;
        /// The command that exports a part, before and after its --from and --to.
        std::string command_start;
        std::string command_end;
        /// Whether only some times or kinds are wanted. Then the first events say nothing about
        /// how many will follow.
        bool is_cut = false;
        /// ui_bytes_for each of the trace's schemas; empty if the format is not for that UI.
        std::vector<double> ui_bytes;
    };

    explicit Forecast(Export subject) : export_(std::move(subject)) {}

    /// The lines to print now, which mostly are none. `now_s` counts from the export's start.
    std::string update(const trace::PassSoFar& pass, double now_s);

private:
    struct Totals {
        double events = 0;
        double ui_bytes = 0;
    };

    [[nodiscard]] Totals expected_totals(const trace::PassSoFar& pass) const;
    [[nodiscard]] std::string about_time(const trace::PassSoFar& pass, const Totals& totals,
                                         double now_s);
    [[nodiscard]] std::string about_skipping(const trace::PassSoFar& pass,
                                             const Totals& totals) const;

    Export export_;
    uint64_t read_events_ = 0;
    double pass_start_s_ = 0;
    double read_until_s_ = 0;
    double promised_end_s_ = 0;  // 0 until a time was told
    bool is_time_final_ = false;
    bool told_size_ = false;
    bool told_skipping_ = false;
};

}  // namespace keel::cli
