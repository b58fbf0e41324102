// Recording a program and reading its trace back, through the keel command as a user would.
#pragma once

#include <nlohmann/json.hpp>
#include <testing/testing.hpp>

namespace testing {

using Json = nlohmann::json;

enum class Via { keel_run, preload };

/// Gives each of the two ways to start Keel a SUBCASE: the rest of the case runs once for each.
Via either_way();

struct Recording {
    Arguments program;
    std::string config = {};  ///< TOML without an [output] table; test plugins are on its path
    Via via = Via::keel_run;
    Environment env = {};
    Arguments wrapper = {};  ///< goes in front of everything, such as {"keel-gpusim", "--"}
};

/// Runs a program under Keel, in a scratch folder.
class Trace {
public:
    explicit Trace(const Recording& recording);

    [[nodiscard]] const Result& result() const { return result_; }
    [[nodiscard]] fs::path directory() const { return scratch_ / "trace"; }
    /// The lines of `keel export -f jsonl`.
    [[nodiscard]] const std::vector<Json>& events() const;
    /// Those of one kind and, unless it is empty, one name.
    [[nodiscard]] std::vector<Json> events(const std::string& kind,
                                           const std::string& name = {}) const;
    /// The event with this ID in the process of `near`; null if there is none.
    [[nodiscard]] Json find(const Json& near, const Json& id) const;
    [[nodiscard]] Json parent_of(const Json& event) const { return find(event, event["parent"]); }
    /// `keel report --json`, and `keel report`.
    [[nodiscard]] Json report() const;
    [[nodiscard]] std::string report_text() const;

private:
    Scratch scratch_;
    Result result_;
    mutable std::vector<Json> events_;
    mutable std::map<std::pair<std::string, uint64_t>, size_t> index_;
    mutable bool exported_ = false;
};

std::vector<Json> parse_lines(const std::string& text);
std::vector<Json> exported_events(const fs::path& trace);
Json json_report(const fs::path& trace);
/// end_ns - begin_ns
int64_t duration_ns(const Json& event);

}  // namespace testing
