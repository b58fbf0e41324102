// What every test shares: where things are, scratch folders, skipping, and running programs.
#pragma once

#include <doctest/doctest.h>
#include <sys/types.h>

#include <filesystem>
#include <map>
#include <ostream>
#include <string>
#include <vector>

namespace testing {

namespace fs = std::filesystem;
using Arguments = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

fs::path source_dir();
fs::path build_dir();
/// A program or library from tests/programs.
fs::path built(const std::string& name);
/// Outside test files: "../shared" beside the project. It may be absent.
fs::path shared_dir();
/// The environment that `tools/dev test` made from tools/conda/NAME.txt. It may be absent.
fs::path conda_prefix(const std::string& name);

/// Marks the running case as skipped, unless one of its checks fails. In CI the reason must name
/// a need that tests/skips/check_skips.py lists, and that the machine really does not meet.
void skip(const std::string& reason);
/// Whether `path` exists; skips if not. Use as `if (!present(path)) return;`.
bool present(const fs::path& path);

std::string read_file(const fs::path& path);
void write_file(const fs::path& path, const std::string& text);
inline bool contains(const std::string& text, const std::string& part) {
    return text.find(part) != std::string::npos;
}

/// A folder that is removed with this object.
class Scratch {
public:
    Scratch();
    ~Scratch();
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    [[nodiscard]] const fs::path& path() const { return path_; }
    fs::path operator/(const std::string& name) const { return path_ / name; }

private:
    fs::path path_;
};

struct Result {
    int status = 0;  ///< as a shell has it: 128 + N after signal N
    std::string out;
    std::string err;
};

/// A running program, in a process group of its own. `env` is added to the test's environment.
class Process {
public:
    explicit Process(const Arguments& arguments, const Environment& env = {},
                     const fs::path& directory = {});
    ~Process();
    Process(const Process&) = delete;
    Process& operator=(const Process&) = delete;

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Waits until standard output holds `text`; false after 60 seconds.
    [[nodiscard]] bool wait_for_output(const std::string& text) const;
    /// Waits for the end. After 200 seconds the group is killed and the test fails.
    Result wait();

private:
    Scratch outputs_;
    pid_t pid_ = 0;
};

Result run(const Arguments& arguments, const Environment& env = {}, const fs::path& directory = {});
/// Runs the keel command of this build.
Result keel(const Arguments& arguments, const Environment& env = {},
            const fs::path& directory = {});

}  // namespace testing

/// Checks that `text` holds `part`, and shows both if not.
/// `text` is evaluated once and beforehand, since doctest hangs on a check inside a message.
#define CHECK_CONTAINS(text, part)                                                       \
    do {                                                                                 \
        const std::string whole_text(text); /* NOLINT(*-copy-initialization) */          \
        CHECK_MESSAGE(::testing::contains(whole_text, part), "no \"", std::string(part), \
                      "\" in:\n", whole_text);                                           \
    } while (false)
