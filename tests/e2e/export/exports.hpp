// Recording tests/programs/export, and exporting its trace.
#pragma once

#include <awkward.hpp>
#include <testing/traces.hpp>

namespace testing {

inline Recording events_of(const std::string& mode) {
    return {.program = {built("export-events"), mode}, .config = "enable = []"};
}

inline std::string checked_output(const Arguments& command, const fs::path& directory = {}) {
    const Result result = run(command, {}, directory);
    REQUIRE_MESSAGE(result.status == 0, command.front(), ": ", result.err);
    return result.out;
}

/// Exports to `name` beside the trace, and returns that path.
inline fs::path export_as(const Trace& trace, const std::string& format, const std::string& name) {
    REQUIRE_MESSAGE(trace.result().status == 0, trace.result().err);
    fs::path path = trace.directory().parent_path() / name;
    checked_output(
        {build_dir() / "bin/keel", "export", trace.directory(), "-f", format, "-o", path});
    return path;
}

/// Rows by column name. Python gives text for a quoted cell, and insists that others are numbers.
inline Json read_csv(const fs::path& path) {
    return Json::parse(checked_output({"python3", "-c", R"(
import csv, json, sys
lines = (line.replace(",true,", ",1,") for line in open(sys.argv[1], newline="", encoding="utf-8"))
print(json.dumps(list(csv.DictReader(lines, quoting=csv.QUOTE_NONNUMERIC, strict=True)))))",
                                       path}));
}

/// Compares two lists in any order, and shows only the first difference.
inline void check_same_rows(Json actual, Json expected) {
    std::sort(actual.begin(), actual.end());
    std::sort(expected.begin(), expected.end());
    REQUIRE(!expected.empty());
    CHECK(actual.size() == expected.size());
    for (size_t i = 0; i < std::min(actual.size(), expected.size()); ++i) {
        if (actual[i] == expected[i]) continue;
        FAIL_CHECK(actual[i].dump().substr(0, 500), " is not ", expected[i].dump().substr(0, 500));
        return;
    }
}

/// The values of these keys in each of `rows`.
inline Json columns(const Json& rows, const std::vector<std::string>& keys) {
    Json chosen = Json::array();
    for (const Json& row : rows) {
        chosen.push_back(Json::array());
        for (const std::string& key : keys) chosen.back().push_back(row.at(key));
    }
    return chosen;
}

}  // namespace testing
