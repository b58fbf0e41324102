// What the recording plugin left out: the pauses, and the filters and whether they matched.
#include <fmt/format.h>

#include <analysis/section.hpp>
#include <set>
#include <utility>

#include "pauses.hpp"

namespace keel::analysis {
namespace {

std::string no_match(const std::string& option, const std::string& value) {
    if (option == "start_paused") return "recording started paused and was never resumed";
    if (option == "delay")
        return fmt::format("nothing was recorded: no process got past the delay of {}",
                           format_ns(std::strtoull(value.c_str(), nullptr, 10)));
    if (option == "kernels")
        return fmt::format("no kernel was recorded: none matched plugins.recording.kernels ({})",
                           value);
    return fmt::format("nothing was recorded: no {} matched plugins.recording.{} ({})",
                       option == "ranks" ? "rank" : "range", option, value);
}

class Recording : public Section {
public:
    explicit Recording(const keel_trace& trace) : trace_(trace) {}

    bool wants(uint32_t /*type*/, const keel_schema& schema) override {
        return std::string_view(schema.kind).starts_with("recording.");
    }

    void add(const keel_event& event) override {
        if (Pauses::is_pause(*event.schema)) {
            Total& total = totals_[number_of(event, "reasons")];
            ++total.count;
            total.ns += event.end_ns - event.begin_ns;
            if ((event.flags & KEEL_EVENT_OPEN) != 0) open_ = {&total, event.begin_ns};
        } else if (const char* value = text_of(event, "value")) {
            filters_[event.name] = value;
        } else {
            matched_.insert(event.name);
        }
    }

    void end_process(uint32_t index, uint64_t end_ns) override {
        const keel_process& process = *trace_.process(&trace_, index);
        if (const auto [total, begin_ns] = std::exchange(open_, {}); total != nullptr) {
            end_ns = std::max({end_ns, process.alive_ns, begin_ns});
            total->ns += end_ns - begin_ns;
        }
        life_ns_ += end_ns - std::min(end_ns, process.begin_ns);
    }

    void finish(Results& results) override {
        Table table{.key = "pauses",
                    .title = "Pauses in the recording, over all processes",
                    .columns = {{"reasons", "paused by"},
                                {"count", "count", Unit::count},
                                {"total_ns", "time", Unit::ns}},
                    .rank = 800};
        uint64_t paused_ns = 0;
        for (const auto& [reasons, total] : totals_) {
            table.rows.push_back({base::control::names_of(reasons), total.count, total.ns});
            paused_ns += total.ns;
        }
        for (const auto& [option, value] : filters_) {
            if (!matched_.contains(option))
                results.notices.push_back(no_match(option, value));
            else if (option == "kernels")
                results.notices.push_back("GPU time counts only the kernels that match " + value);
        }
        if (!totals_.empty())
            results.notices.push_back(fmt::format(
                "recording was paused for {} of {}{}; that time counts as neither idle nor serial",
                format_ns(paused_ns), format_ns(life_ns_),
                trace_.process_count > 1 ? ", over all processes" : ""));
        results.tables.push_back(std::move(table));
    }

private:
    struct Total {
        uint64_t count = 0;
        uint64_t ns = 0;
    };

    const keel_trace& trace_;
    std::map<uint64_t, Total> totals_;  ///< by reasons
    std::pair<Total*, uint64_t> open_;  ///< the current process's last pause, and its begin
    uint64_t life_ns_ = 0;
    std::map<std::string, std::string> filters_;
    std::set<std::string> matched_;
};

}  // namespace

std::unique_ptr<Section> make_recording(const keel_trace& trace) {
    return std::make_unique<Recording>(trace);
}

}  // namespace keel::analysis
