// The analysis of samples with scripted times, whose results are exact.
#include <analysis/diff.hpp>
#include <random>
#include <testing/sample_script.hpp>

#include "planted.hpp"

using namespace testing;

namespace {

constexpr uint64_t ms = SampleScript::ms;
constexpr uint64_t period_ms = SampleScript::period_ms;

/// "KIND MILLISECONDS WHERE" for each finding.
std::vector<std::string> brief(const Json& report) {
    std::vector<std::string> lines;
    for (const Json& finding : report["findings"])
        lines.push_back(finding["kind"].get<std::string>() + " " +
                        std::to_string(finding["time_ns"].get<uint64_t>() / ms) + " " +
                        finding["where"].get<std::string>());
    return lines;
}

}  // namespace

TEST_CASE("scripted: each of the main thread's moments goes to one finding") {
    SampleScript script;
    script.process(1, 0);
    script.process(2, 1);
    script.spend(100, 0, 300, KEEL_RUNNING, "parse", 5);
    script.spend(100, 300, 400, KEEL_RUNNING, "parse", 6);
    script.spend(100, 400, 700, KEEL_SLEEPING, "retry", 9);
    script.spend(100, 700, 1500, KEEL_WAITING_FOR_MESSAGE, "gather", 12);
    script.spend(200, 0, 1500, KEEL_RUNNING, "solve", 20);
    script.spend(101, 0, 1500, KEEL_SLEEPING, "heartbeat", 30);
    const Json report = script.report();
    CHECK(brief(report) == std::vector<std::string>{
                               "waiting_for_workers 800 solve (app.py:20), in another process, "
                               "while gather (app.py:12) waits",
                               "hot_function 400 75% in parse (app.py:5); 25% in parse (app.py:6)",
                               "blocking_line 300 retry (app.py:9)"});
    CHECK(report["recorded_ns"] == 1500 * ms);
    CHECK(report["samples"] == 450);
    CHECK(total_of(report["functions"], "function", "parse", "self_ns") == 400 * ms);
}

TEST_CASE("scripted: code that is in no file is the user's only if the whole stack begins in it") {
    const auto lines_of = [](const std::vector<keel_frame>& frames) {
        SampleScript script;
        script.process(1, 0);
        script.spend(100, 0, 500, KEEL_RUNNING, frames);
        return script.report()["lines"];
    };
    const keel_frame typed{
        .kind = KEEL_FRAME_SOURCE, .function = "<module>", .file = "<string>", .line = 2};
    CHECK(lines_of({typed}).at(0)["location"] == "<string>:2");
    CHECK(lines_of({typed, {.kind = KEEL_FRAME_UNKNOWN}}).empty());
    CHECK(lines_of({typed, SampleScript::frame("namedtuple", 7, false)}).empty());
}

TEST_CASE("scripted: a thread that sleeps in the background is not blamed for a wait at a socket") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 500, KEEL_WAITING_FOR_MESSAGE, "download", 3);
    script.spend(101, 0, 500, KEEL_SLEEPING, "heartbeat", 30);
    CHECK(brief(script.report()) ==
          std::vector<std::string>{"blocking_line 500 download (app.py:3)"});
}

TEST_CASE("scripted: of two workers that sleep, the one that wakes with the waiter is named") {
    SampleScript script;
    script.process(1, 0);
    for (uint64_t from_ms = 0; from_ms < 900; from_ms += 300) {
        script.spend(100, from_ms, from_ms + 300, KEEL_WAITING_FOR_LOCK, "train", 3);
        script.spend(101, from_ms, from_ms + 300, KEEL_SLEEPING, "load", 20);
    }
    script.spend(100, 900, 1300, KEEL_WAITING_FOR_LOCK, "linger", 9);
    script.spend(100, 1300, 1500, KEEL_RUNNING, "save", 12);
    script.spend(102, 0, 750, KEEL_SLEEPING, "heartbeat", 30);
    script.spend(102, 750, 1500, KEEL_SLEEPING, "heartbeat", 30);
    CHECK(brief(script.report()) ==
          std::vector<std::string>{"waiting_for_workers 900 load (app.py:20), in another thread, "
                                   "while train (app.py:3) waits",
                                   "blocking_line 400 linger (app.py:9)",
                                   "hot_function 200 save (app.py:12)"});
}

TEST_CASE("scripted: a library's own threads compute for the line that waits for them") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 500, KEEL_WAITING_FOR_LOCK, "step", 7);
    script.spend(101, 0, 500, KEEL_RUNNING, "_work", 1);
    CHECK(brief(script.report()) == std::vector<std::string>{"hot_function 500 step (app.py:7)"});
}

TEST_CASE("scripted: a library that polls waits for its workers, and a line that sleeps does not") {
    const auto findings = [](const char* callee, uint64_t sleep_ms) {
        SampleScript script;
        script.process(1, 0);
        for (uint64_t from_ms = 0; from_ms < 1000; from_ms += sleep_ms)
            script.spend(100, from_ms, from_ms + sleep_ms, KEEL_SLEEPING, "fit", 5, callee);
        script.spend(101, 0, 1000, KEEL_RUNNING, "grow", 20);
        return brief(script.report());
    };
    CHECK(findings("retrieve", 10) ==
          std::vector<std::string>{"waiting_for_workers 1000 grow (app.py:20), in another thread, "
                                   "while fit (app.py:5) waits"});
    CHECK(findings("nanosleep", 10) ==
          std::vector<std::string>{"blocking_line 1000 fit (app.py:5), in its call of nanosleep"});
    CHECK(findings("back_off", 500) ==
          std::vector<std::string>{"blocking_line 1000 fit (app.py:5), in its call of back_off"});
}

TEST_CASE(
    "scripted: a helper that a library starts with python -c is not one of the user's lines") {
    keel_frame command = SampleScript::frame("<module>", 1, true);
    command.file = "<string>";
    SampleScript script;
    script.process(1, 0);
    script.process(2, 1);
    script.spend(100, 0, 300, KEEL_SLEEPING, {command});
    script.spend(200, 0, 300, KEEL_WAITING_FOR_MESSAGE,
                 {SampleScript::frame("serve", 9, false), command});
    CHECK(total_of(script.report()["lines"], "function", "<module>", "blocked_ns") == 300 * ms);
}

TEST_CASE("scripted: time inside libgomp is in a runtime, in the breakdown as in the finding") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 100, KEEL_RUNNING, "solve", 5);
    script.spend(100, 100, 400, KEEL_RUNNING,
                 {SampleScript::nameless("/opt/gcc/lib/libgomp.so.1"),
                  SampleScript::frame("solve", 5, true)});
    const Json report = script.report();
    CHECK(total_of(report["breakdown"], "state", "in a runtime", "time_ns") == 300 * ms);
    CHECK(total_of(report["breakdown"], "state", "computing", "time_ns") == 100 * ms);
    CHECK(report["findings"][0]["time_ns"] == 300 * ms);
    CHECK_CONTAINS(report["findings"][0]["what"], "inside GCC's OpenMP runtime");
}

TEST_CASE("scripted: keel diff tells the nameless code of two libraries apart") {
    const auto report = [](const char* busy_library) {
        SampleScript script;
        script.process(1, 0);
        script.spend(100, 0, 5000, KEEL_RUNNING, {SampleScript::nameless(busy_library)});
        return script.analysed();
    };
    const std::string text =
        to_text(compare(report("/usr/lib/libold.so"), report("/usr/lib/libnew.so")), 200);
    CHECK_CONTAINS(text, "(no name) in libold.so");
    CHECK_CONTAINS(text, "(no name) in libnew.so");
}

TEST_CASE("scripted: keel diff does not say that a function without samples is gone, or new") {
    const auto report = [](uint64_t logging_ms) {
        SampleScript script;
        script.process(1, 0);
        script.spend(100, 0, 500, KEEL_RUNNING, "solve", 5);
        if (logging_ms != 0) script.spend(100, 500, 500 + logging_ms, KEEL_RUNNING, "log", 9);
        return script.analysed();
    };
    const auto row_of_log = [&](uint64_t old_ms, uint64_t new_ms) {
        const Json diff = Json::parse(to_json(compare(report(old_ms), report(new_ms)), false));
        for (const Json& row : diff["functions"])
            if (row["name"] == "log")
                return Json{row["verdict"], row["old_ns"], row["new_ns"], row["judged_change"]};
        return Json();
    };
    CHECK(row_of_log(1000, 0) == Json{"faster", 1000 * ms, 0, -1});
    CHECK(row_of_log(0, 1000) == Json{"slower", 0, 1000 * ms, nullptr});
    CHECK(row_of_log(60, 0) == Json{"noise", 60 * ms, 0, 0});
}

TEST_CASE("scripted: a call is named after the function, and not after its decorator") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 300, KEEL_RUNNING,
                 {SampleScript::frame("Forest.fit", 9, false),
                  SampleScript::frame("checked.<locals>.wrapper", 2, false),
                  SampleScript::frame("main", 3, true)});
    CHECK(brief(script.report()) ==
          std::vector<std::string>{"hot_function 300 main (app.py:3), in its call of Forest.fit"});
}

TEST_CASE("scripted: setting up a GPU is start-up, and not the computing of its caller") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 300, KEEL_RUNNING, "main", 3, "cuInit");
    script.spend(100, 300, 400, KEEL_RUNNING, "main", 4);
    const Json report = script.report();
    CHECK(brief(report) ==
          std::vector<std::string>{"hot_function 300 main (app.py:3), in its call of cuInit",
                                   "hot_function 100 main (app.py:4)"});
    CHECK_CONTAINS(report["findings"][0]["what"], "one-time cost");
}

TEST_CASE("scripted: the host function that nvcc makes of a kernel is not the user's line") {
    const auto line_behind = [](const char* stub, const char* function) {
        SampleScript script;
        script.process(1, 0);
        script.spend(100, 0, 300, KEEL_RUNNING,
                     {SampleScript::frame(stub, 1, true), SampleScript::frame(function, 2, true),
                      SampleScript::frame("main", 3, true)});
        return script.report()["lines"].at(0)["line"];
    };
    CHECK(line_behind("__wrapper__device_stub_spin<1>", "spin<1>") == 3);
    CHECK(line_behind("__device_stub__Z4bumpPi", "bump") == 3);
    CHECK(line_behind("__device_stub__ZN4mesh5solveEPf", "mesh::solve") == 3);
    CHECK(line_behind("__device_stub__Zap_kernel", "Zap") == 2);  // Clang's, from a launcher
}

TEST_CASE(
    "scripted: a damaged samples file gets a notice, keeps the rest, and leaves the events "
    "complete") {
    SampleScript script;
    script.process(1, 0);
    script.spend(100, 0, 300, KEEL_RUNNING, "parse", 5);
    script.spend(100, 300, 600, KEEL_RUNNING, "parse", 5);
    const Json report = script.report({}, 7);
    CHECK(brief(report) == std::vector<std::string>{"hot_function 300 parse (app.py:5)"});
    CHECK_CONTAINS(report["notices"].dump(), "is cut short or damaged");
    CHECK(report["complete"] == true);
}

TEST_CASE("scripted: findings never add up to more than the run, and adjoining windows add up") {
    for (uint32_t seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        SampleScript script;
        const uint64_t processes = 1 + random() % 4;
        for (uint64_t number = 1; number <= processes; ++number) {
            script.process(number, random() % number);
            for (uint64_t tid = 100 * number, last = tid + random() % 3; tid <= last; ++tid) {
                script.thread(tid, random() % 2 == 0 ? "0" : "0-3");
                for (uint64_t now_ms = 0, length_ms = 0; now_ms < 2000; now_ms += length_ms) {
                    length_ms = period_ms * (1 + random() % 40);
                    script.spend(tid, now_ms, now_ms + length_ms,
                                 static_cast<keel_activity>(random() % KEEL_ACTIVITY_COUNT),
                                 std::array{"a", "b", "_c"}[random() % 3], 1 + random() % 3);
                }
            }
        }
        const uint64_t middle_ns = random() % 2000 * ms + 1;
        const Json whole = script.report();
        const Json first = script.report({.to_ns = middle_ns, .clip = true});
        const Json second = script.report({.from_ns = middle_ns, .clip = true});
        for (const Json& report : {whole, first, second}) {
            uint64_t found_ns = 0;
            for (const Json& finding : report["findings"])
                found_ns += finding["time_ns"].get<uint64_t>();
            CHECK(found_ns <= report["recorded_ns"]);
            CHECK(report["recorded_ns"] <= report["duration_ns"]);
        }
        CHECK(first["samples"].get<uint64_t>() + second["samples"].get<uint64_t>() ==
              whole["samples"]);
        for (const char* column : {"self_ns", "blocked_ns"})
            CHECK(total_of(first["functions"], "function", "a", column) +
                      total_of(second["functions"], "function", "a", column) ==
                  total_of(whole["functions"], "function", "a", column));
    }
}
