// Statistics outlive their process, and a report admits it when they have not.
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <saved_statistics.hpp>
#include <testing/traces.hpp>

using namespace testing;

namespace {

/// With no save but that at exit, only the lasting memory can give the right figures.
const std::string statistics = "[plugins.statistics]\ninterval = '1h'\n";

Arguments work(Arguments steps) {
    steps.insert(steps.begin(), built("statistics-work"));
    return steps;
}

Json row_of(const Json& report, const std::string& name) {
    for (const Json& row : report["statistics"])
        if (row["name"] == name) return row;
    return {{"count", 0}, {"timed", 0}};
}

void check_whole(const Json& report, int steps) {
    const Json row = row_of(report, "step");
    REQUIRE(row["count"] == steps);
    CHECK(row["timed"] == steps);
    CHECK(row["min_ns"] <= row["mean_ns"]);
    CHECK(row["mean_ns"] <= row["max_ns"]);
    CHECK_MESSAGE(report["complete"] == true, report["gaps"].dump());
}

void check_named_as_incomplete(const Json& report, const std::string& cause) {
    CHECK(report["complete"] == false);
    CHECK_CONTAINS(report["gaps"].dump(), "the statistics of statistics-work (pid " +
                                              report["processes"][0]["pid"].dump() + ")");
    CHECK_CONTAINS(report["gaps"].dump(), cause);
}

/// The files of a trace that hold this text.
std::vector<fs::path> files_with(const fs::path& trace, const std::string& text) {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(trace))
        if (entry.is_regular_file() && contains(read_file(entry.path()), text))
            files.push_back(entry.path());
    return files;
}

bool has_copy_of_five(const fs::path& trace) {
    for (const auto& entry : fs::directory_iterator(trace))
        if (entry.path().extension() == ".statistics" &&
            keel::statistics::parse_statistics_file(read_file(entry.path())).events() == 5)
            return true;
    return false;
}

const std::string label_of_step("marker.range\0step", 17);

}  // namespace

TEST_CASE("every event is counted however the process ends") {
    const Via via = either_way();
    for (const std::string ending : {"exit", "_exit", "exec", "kill"}) {
        CAPTURE(ending);
        check_whole(Trace({work({"spans=100000", ending}), statistics, via}).report(), 100'000);
        // The parent's events are counted once, and not again by each child.
        check_whole(Trace({work({"spans=7", "workers=4", "spans=25000", ending}), statistics, via})
                        .report(),
                    100'007);
    }
}

TEST_CASE("threads that meet new names together lose none to a kill") {
    const Json report = Trace({work({"threads=1200", "kill"}), statistics, either_way()}).report();
    CHECK(report["complete"] == true);
    CHECK(row_of(report, "name 0")["timed"] == 4);
    CHECK(row_of(report, "name 900")["timed"] == 4);
    int counted = 0;
    for (const Json& row : report["statistics"]) counted += row["count"].get<int>();
    CHECK(counted == 4 * 1200);
}

TEST_CASE("a kill in the midst of counting leaves figures that agree") {
    for (int round = 0; round < 10; ++round) {
        const Scratch scratch;
        write_file(scratch / "k.toml", "output.directory = 't'\n" + statistics + "max_names=50000");
        Process process(work({"spans=5", "say=ready", "threads=1000000000"}),
                        {{"LD_PRELOAD", build_dir() / "lib/libkeel.so"}, {"KEEL_CONFIG", "k.toml"}},
                        scratch.path());
        REQUIRE(process.wait_for_output("ready"));
        usleep(round * 300);
        kill(process.pid(), SIGKILL);
        process.wait();
        check_whole(json_report(scratch / "t"), 5);
    }
}

TEST_CASE("a process that can no longer open files loses no figures") {
    const Via via = either_way();
    for (const std::string change : {"nofile", "setuid", "chroot"}) {
        if (change != "nofile" && geteuid() != 0) return skip("only root can setuid and chroot");
        for (const std::string ending : {"exit", "kill"}) {
            CAPTURE(change);
            CAPTURE(ending);
            const Json report = Trace({work({"spans=1", change, "spans=999", "names=500", ending}),
                                       statistics, via})
                                    .report();
            check_whole(report, 1000);
            CHECK(report["statistics"].size() == 501);
        }
    }
}

TEST_CASE("a normal exit leaves the figures in their file alone") {
    const Trace trace({work({"spans=3"}), statistics, either_way()});
    const auto files = files_with(trace.directory(), R"("marker.range" "step" 0 )");
    REQUIRE(files.size() == 1);
    CHECK(files[0].extension() == ".statistics");
    CHECK(files_with(trace.directory(), label_of_step).empty());
}

TEST_CASE("a killed process whose figures are gone or damaged is named") {
    const Trace trace({work({"spans=1000", "kill"}), statistics, Via::preload});
    const auto files = files_with(trace.directory(), label_of_step);
    REQUIRE(files.size() == 1);
    SUBCASE("gone") {
        fs::remove(files[0]);
        check_named_as_incomplete(trace.report(), "is gone");
    }
    SUBCASE("damaged") {
        std::string bytes = read_file(files[0]);
        bytes[bytes.find(label_of_step)] = 'x';
        write_file(files[0], bytes);
        check_named_as_incomplete(trace.report(), "is damaged");
    }
}

TEST_CASE("once its buffer is gone, a process has the figures of its last copy") {
    const Scratch scratch;
    write_file(scratch / "k.toml", "output.directory = 't'\nplugins.statistics.interval = '10ms'");
    Process process(work({"spans=5", "say=ready", "hang"}),
                    {{"LD_PRELOAD", build_dir() / "lib/libkeel.so"}, {"KEEL_CONFIG", "k.toml"}},
                    scratch.path());
    REQUIRE(process.wait_for_output("ready"));
    CHECK(row_of(json_report(scratch / "t"), "step")["count"] == 5);
    for (int waits = 0; !has_copy_of_five(scratch / "t"); ++waits) {
        REQUIRE(waits < 6000);
        usleep(10'000);
    }
    kill(process.pid(), SIGKILL);
    process.wait();
    for (const fs::path& file : files_with(scratch / "t", label_of_step)) fs::remove(file);
    const Json report = json_report(scratch / "t");
    CHECK(row_of(report, "step")["count"] == 5);
    check_named_as_incomplete(report, "is gone");
}

TEST_CASE("with no room for its figures a process goes on counting, and is named if killed") {
    const Arguments steps{"spans=1", "fsize=60000", "names=900", "spans=9"};
    Arguments killed = steps;
    killed.emplace_back("kill");
    check_named_as_incomplete(Trace({work(killed), statistics}).report(), "ran out of room");

    const Trace trace({work(steps), statistics});
    CHECK(trace.result().status == 0);
    check_whole(trace.report(), 10);
    CHECK(trace.report()["statistics"].size() == 901);
}

TEST_CASE("workers that count one event take little disk") {
    constexpr int workers = 100;
    const Trace trace({work({"workers=100", "spans=1", "_exit"}), statistics, Via::preload});
    int64_t bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(trace.directory()))
        if (struct stat status{}; stat(entry.path().c_str(), &status) == 0)
            bytes += status.st_blocks * 512;
    CHECK(bytes < workers * 80'000);
    check_whole(trace.report(), workers);
}

TEST_CASE("counting, filtering by range and pausing take under 2 KiB of the caller's stack") {
    const std::string ranges = "[plugins.recording]\nranges = ['step [0-4]?', 'st*p ?[!x]']\n";
    for (const std::string& config : {statistics, ranges, statistics + ranges}) {
        CAPTURE(config);
        const Trace trace({work({"stack"}), config});
        CHECK(std::stoi(trace.result().out) <= 2048);
        if (config == ranges)
            CHECK(trace.events("marker.range").size() == 101);
        else
            CHECK(row_of(trace.report(), "step éé")["count"] == 1);
    }
}
