// A page that the keel command has written, to be used in Chromium.
#pragma once

#include <nlohmann/json.hpp>

#include "script.hpp"

namespace testing {

using Json = nlohmann::json;

class Page {
public:
    /// `command` is keel's arguments, without --html.
    explicit Page(Arguments command) : command_(command) {
        command.insert(command.end(), {"--html", file()});
        const Result result = keel(command);
        REQUIRE_MESSAGE(result.status == 0, result.err);
    }

    /// Skips the test if there is no browser.
    static bool can_open() {
        if (run({"sh", "-c", "command -v chromium"}).status == 0) return true;
        skip("no chromium");
        return false;
    }

    [[nodiscard]] fs::path file() const { return scratch_ / "page.html"; }

    /// What the same command gives with --json.
    [[nodiscard]] Json json() const {
        Arguments command = command_;
        command.emplace_back("--json");
        return Json::parse(keel(command).out);
    }

    /// What the script returns. It can call the functions of tests/browser/use_page.js.
    [[nodiscard]] Json use(const std::string& script, const std::string& address = "") const {
        const Result result = run({"python3", "-B", source_dir() / "tests/browser/use_page.py",
                                   file().string() + address, script});
        REQUIRE_MESSAGE(result.status == 0, result.err);
        return Json::parse(result.out);
    }

private:
    Scratch scratch_;
    Arguments command_;
};

/// The value of "1,200", "12.5 ms", "3.00 KiB" or "45.0%".
inline double value_of(std::string text) {
    static const std::map<std::string, double> units{
        {"", 1},     {"%", 0.01}, {" ns", 1},        {" us", 1e3},      {" ms", 1e6},
        {" s", 1e9}, {" B", 1},   {" KiB", 1 << 10}, {" MiB", 1 << 20}, {" GiB", 1 << 30}};
    std::erase(text, ',');
    size_t length = 0;
    const double number = std::stod(text, &length);
    return number * units.at(text.substr(length));
}

/// The page shows three digits.
inline doctest::Approx shown_as(double value) {
    return doctest::Approx(value).epsilon(0.0051).scale(0.1);
}

inline fs::path stored_trace(const char* name) { return source_dir() / "tests/traces" / name; }

}  // namespace testing
