// NAME.json is what Keel 0.1.0 reports for the stored trace of that name, and never changes.
// Today's report may add keys. Any other difference must be listed in corrections.json, as a JSON
// Patch with its reason.
#include <testing/traces.hpp>

using namespace testing;

namespace {

const fs::path folder = source_dir() / "tests/e2e/pinned";

void check_holds(const Json& today, const Json& pinned, const std::string& path) {
    if (pinned.is_object() && today.is_object()) {
        for (const auto& [key, value] : pinned.items()) {
            REQUIRE_MESSAGE(today.contains(key), path, " has lost the key ", key);
            check_holds(today[key], value, path + "/" + key);
        }
    } else if (pinned.is_array() && today.is_array() && today.size() == pinned.size()) {
        for (size_t i = 0; i < pinned.size(); ++i)
            check_holds(today[i], pinned[i], path + "/" + std::to_string(i));
    } else if (pinned.is_number_float() && today.is_number()) {
        CHECK_MESSAGE(today.get<double>() == doctest::Approx(pinned.get<double>()).scale(0), path);
    } else {
        CHECK_MESSAGE(today == pinned, path);
    }
}

}  // namespace

TEST_CASE("the reports of the stored traces change only where a figure was corrected") {
    const Json corrections = Json::parse(read_file(folder / "corrections.json"));
    for (const std::string name : {"format-1", "h100-train"}) {
        Json expected = Json::parse(read_file(folder / (name + ".json")));
        for (const Json& correction : corrections.value(name, Json::array())) {
            CHECK(correction.contains("why"));
            expected = expected.patch(correction.at("patch"));
        }
        const Scratch copy;  // reading may collect a pool
        fs::copy(source_dir() / "tests/traces" / name, copy.path());
        check_holds(json_report(copy.path()), expected, name);
    }
}
