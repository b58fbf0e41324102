// Importing files, and reading the result.
#pragma once

#include <testing/traces.hpp>

namespace testing {

inline const fs::path recordings = shared_dir() / "data/recordings";
/// Small files of each format, which are also what the fuzzer starts from.
inline const fs::path samples = source_dir() / "tests/fuzz/import/corpus";

struct Imported {
    explicit Imported(const fs::path& input) : result(keel({"import", input, "-o", directory})) {
        REQUIRE_MESSAGE(result.status == 0, result.err);
    }

    [[nodiscard]] Json report() const { return json_report(directory); }
    [[nodiscard]] std::vector<Json> events(const std::string& kind) const {
        std::vector<Json> found = exported_events(directory);
        std::erase_if(found, [&](const Json& event) { return event["kind"] != kind; });
        return found;
    }

    Scratch scratch;
    fs::path directory = scratch / "trace";
    Result result;
};

inline Imported import_of_text(const std::string& text, const char* name = "profile.json") {
    const Scratch scratch;
    write_file(scratch / name, text);
    return Imported(scratch / name);
}

/// What keel import says of a file that it refuses.
inline std::string refusal_of(const std::string& text, const char* name) {
    const Scratch scratch;
    write_file(scratch / name, text);
    const Result result = keel({"import", name, "-o", "trace"}, {}, scratch.path());
    CHECK(result.status != 0);
    CHECK(std::distance(fs::directory_iterator(scratch.path()), {}) == 1);
    return result.err;
}

inline std::string replaced(std::string text, const std::string& part, const std::string& by) {
    const size_t at = text.find(part);
    REQUIRE(at != std::string::npos);
    return text.replace(at, part.size(), by);
}

/// The row of a table that has this value, or null.
inline Json row_with(const Json& table, const char* key, const Json& value) {
    for (const Json& row : table)
        if (row[key] == value) return row;
    return nullptr;
}

inline double path_in(const Json& report, const std::string& state = {}) {
    double ns = 0;
    for (const Json& row : report["breakdown"])
        if (state.empty() || row["state"] == state) ns += row["time_ns"].get<double>();
    return ns;
}

}  // namespace testing
