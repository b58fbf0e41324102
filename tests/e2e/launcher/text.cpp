// Names that a terminal or a browser would obey are shown as text.
#include <testing/traces.hpp>

#include "shell.hpp"

using namespace testing;

namespace {

// An escape code, a bell, a one-character escape code, a bidi override and a bidi isolate.
const std::vector<std::string> controls{"\x1b", "\x07", "\xc2\x9b", "\xe2\x80\xae", "\xe2\x81\xa6"};
const std::string shown = R"(é\x1b\x07\x9b\u202e\u2066z)";

std::string hostile_name() {
    std::string name = "é";
    for (const std::string& control : controls) name += control;
    return name + "z";
}

}  // namespace

TEST_CASE("control characters in a program's, marker's or file's name never reach the terminal") {
    const Scratch folder;
    const Environment env{{"NAME", hostile_name()}};
    write_file(folder / "mark.py", R"(import ctypes, os
roctx = ctypes.CDLL(None)
roctx.roctxRangePushA(os.environb[b"NAME"])
roctx.roctxRangePop()
os.kill(os.getpid(), 15)
)");
    const std::map<std::string, std::string> expected_by_command{
        {R"(cp /usr/bin/python3 "$NAME"; keel run -o "t$NAME" -- "./$NAME" mark.py)",
         shown + " ended by signal"},
        {R"(keel report t*)", shown},
        {R"(keel report t* --json)", R"(\u009b\u202e\u2066z)"},
        {R"(keel report t* --html -)", R"(\\x9b\\u202e\\u2066z)"},
        {R"(keel diff t* t* --json)", R"(\u009b\u202e\u2066z)"},
        {R"(keel export t* -f jsonl)", shown},
        {R"(keel export t* -o "no/$NAME")", shown},
        {R"(keel report t* --kind "$NAME")", R"(\u202e)"},
        {R"(keel report "no$NAME")", shown},
        {R"(keel run -- "no$NAME")", shown},
        {R"(keel run -c "no$NAME" -- true)", shown},
        {R"(touch "x$NAME"; keel run -- "./x$NAME")", shown},
        {R"(keel plugin check "$NAME.so")", shown},
        {R"(keel "$NAME")", shown}};
    for (const auto& entry : expected_by_command) {  // the one that makes the trace sorts first
        INFO(entry.first);
        const Result result = bash(entry.first, folder, env);
        const std::string output = result.out + result.err;
        CHECK_CONTAINS(output, entry.second);
        for (const std::string& control : controls) CHECK_FALSE(contains(output, control));
    }
    CHECK(json_report(folder / ("t" + hostile_name()))["program"] == hostile_name());
}

TEST_CASE("the command that the summary suggests works for a name with an escape code in it") {
    const Scratch folder;
    const std::string summary =
        bash(R"(keel run -p "" -f none -o $'it\'s\e\\' -- recorder steps 1 5)", folder).err;
    CHECK_CONTAINS(bash(summary.substr(summary.rfind("keel report")), folder).out, "5 events");
}
