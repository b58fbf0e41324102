// What the recording plugin watches: the file of keel pause, and the names of ranges.
#include <fnmatch.h>

#include <base/replace_file.hpp>
#include <clocale>
#include <random>
#include <recording/file_watch.hpp>
#include <recording/name_patterns.hpp>
#include <testing/testing.hpp>

using namespace keel::recording;

namespace {

constexpr uint64_t ms = 1'000'000;
using Times = std::vector<uint64_t>;

/// When the file is read, in ms, if it is looked at every 200 ms for that long and never changes.
Times reads_of(FileWatch& watch, const FileWatch::Version& version, uint64_t from_ms,
               uint64_t to_ms, bool fail = false) {
    Times reads;
    for (uint64_t now = from_ms; now < to_ms; now += 200) {
        if (!watch.needs_reading(version, now * ms)) continue;
        reads.push_back(now);
        if (fail) watch.read_failed(now * ms);
    }
    return reads;
}

}  // namespace

TEST_CASE("a file that does not change is read twice, and an absent one never") {
    FileWatch watch;
    CHECK(reads_of(watch, {}, 0, 10'000).empty());
    CHECK(reads_of(watch, {5, 30, 1234 * ms, 1234 * ms}, 10'000, 90'000) == Times{10'000, 10'200});
    CHECK(reads_of(watch, {5, 30, 1234 * ms, 1238 * ms}, 90'000, 99'000) == Times{90'000, 90'200});
    CHECK(reads_of(watch, {}, 99'000, 110'000).empty());
}

TEST_CASE("a file with times in whole seconds is read again once no other can share them") {
    FileWatch watch;
    CHECK(reads_of(watch, {5, 30, 2000 * ms, 2000 * ms}, 0, 60'000) == Times{0, 2200});
}

TEST_CASE("a read that fails is tried again, but seldom") {
    FileWatch watch;
    CHECK(reads_of(watch, {5, 30, 1, 1}, 0, 5000, true) == Times{0, 200, 2200, 4200});
}

TEST_CASE("a file that is replaced has another version") {
    const testing::Scratch scratch;
    const std::string path = scratch / "request";
    CHECK(FileWatch::version_of(path).inode == 0);
    keel::base::replace_file(path, "a");
    const FileWatch::Version first = FileWatch::version_of(path);
    CHECK(first.inode != 0);
    CHECK(FileWatch::version_of(path) == first);
    keel::base::replace_file(path, "b");
    CHECK(FileWatch::version_of(path) != first);
}

TEST_CASE("patterns of names match as fnmatch does, in any locale") {
    std::mt19937 random(1);
    const auto text_of = [&random](const std::vector<std::string>& pieces) {
        std::string text;
        for (auto count = random() % 6; count > 0; --count)
            text += pieces[random() % pieces.size()];
        return text;
    };
    int matches = 0;
    for (const char* locale : {"C", "C.UTF-8"}) {
        REQUIRE(std::setlocale(LC_ALL, locale) != nullptr);
        for (int round = 0; round < 10'000; ++round) {
            const std::string pattern = text_of({"a", "b", "*", "*", "?", "[", "]", "!", "-", "\\",
                                                 "[a-b]", "[!a]", "[[:digit:]]", "[:alpha:]", "é"});
            const NamePatterns compiled({pattern});
            for (int i = 0; i < 20; ++i) {
                const std::string name = text_of({"a", "a", "b", "7", "]", "[", "-", "*", "é"});
                const bool expected = fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
                const std::optional<bool> answer = compiled.match(name.c_str());
                if (answer.value_or(expected) != expected) FAIL_CHECK(pattern, " on ", name);
                matches += answer.value_or(false) ? 1 : 0;
            }
        }
    }
    std::setlocale(LC_ALL, "C");
    CHECK(matches > 10'000);
    CHECK(NamePatterns({"x", "step [0-9]?*"}).match("step 12") == std::optional(true));
    CHECK(NamePatterns({"x", "step [0-9]?*"}).match("étape 12") == std::optional(false));
}
