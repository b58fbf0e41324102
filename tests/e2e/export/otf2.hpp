// Exporting an OTF2 archive, and reading it back with otf2-print.
#pragma once

#include "exports.hpp"

namespace testing {

inline bool has_otf2() { return present(build_dir() / "lib/keel/exporters/export-otf2.so"); }

/// read_otf2.py's result, and under "warnings" what the export said.
inline Json otf2_of(const fs::path& trace, const Arguments& options = {}) {
    const Scratch scratch;
    Arguments arguments{"export", trace, "-f", "otf2", "-o", scratch / "archive"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Result result = keel(arguments);
    REQUIRE_MESSAGE(result.status == 0, result.err);
    Json archive =
        Json::parse(checked_output({"python3", source_dir() / "tests/e2e/export/read_otf2.py",
                                    scratch / "archive/traces.otf2"}));
    archive["warnings"] = result.err;
    return archive;
}

/// The rows whose `key` has this value.
inline Json rows_where(const Json& rows, const std::string& key, const Json& value) {
    Json chosen = Json::array();
    for (const Json& row : rows)
        if (row.contains(key) && row[key] == value) chosen.push_back(row);
    return chosen;
}

/// The report's count and time of each span, and its bytes of each MPI function and kind of copy.
inline void check_against_report(const Json& archive, const Json& report) {
    std::map<Json, uint64_t> counts, times_ns, bytes;
    for (const Json& visit : archive["visits"]) {
        const Json key{visit["kind"], visit["name"]};
        ++counts[key];
        times_ns[key] += duration_ns(visit);
        bytes[visit["name"]] += visit["args"].value("bytes", uint64_t{0});
    }
    size_t compared = 0;
    for (const Json& row : report["names"]) {
        const Json key{row["kind"], row["name"]};
        if (!counts.contains(key) && (row["total_ns"].is_null() || row["total_ns"] == 0))
            continue;  // a counter or a request
        INFO(key.dump().substr(0, 200));
        ++compared;
        CHECK(counts[key] == row["count"]);
        if (row["open"] == 0 && row["total_ns"].is_number())
            CHECK(times_ns[key] == row["total_ns"]);
    }
    CHECK(compared > 0);
    for (const char* table : {"mpi_calls", "copies"}) {
        std::map<Json, uint64_t> expected;
        for (const Json& row : report.value(table, Json::array()))
            if (row["bytes"].is_number()) expected[row["name"]] += row["bytes"].get<uint64_t>();
        for (const auto& [name, sum] : expected) CHECK_MESSAGE(bytes[name] == sum, name);
    }
}

}  // namespace testing
