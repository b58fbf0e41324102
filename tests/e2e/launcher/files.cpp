// Keel's outputs, and the user's files around them.
#include <set>
#include <testing/traces.hpp>

#include "shell.hpp"

using namespace testing;

namespace {

/// Each is followed by a path. "plain" is a third party's exporter.
const std::vector<std::string> file_commands{
    "keel export t -f perfetto -o ", "keel export t -f jsonl -o ", "keel export t -f chrome -o ",
    "keel export t -f sqlite -o ",   "keel export t -f plain -o ", "keel report t --html "};
const std::string csv_command = "keel export t -f csv -o ";

/// A folder with the trace "t" and the empty folder "out".
class ExportFolder {
public:
    ExportFolder() {
        write_file(folder_ / "keel.toml",
                   "plugin_path = [\"" + built("exporters").string() + "\"]\nenable = []");
        REQUIRE(shell("mkdir out; keel run -q -f none -o t -- recorder steps 1 500").status == 0);
    }

    Result shell(const std::string& script, Environment env = {}) const {
        env["KEEL_CONFIG"] = folder_ / "keel.toml";
        return bash(script, folder_, env);
    }
    [[nodiscard]] std::string text(const std::string& file) const {
        return read_file(folder_ / file);
    }
    /// The names in a folder, each followed by a space.
    [[nodiscard]] std::string listing(const std::string& name) const {
        std::string names;
        for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder_ / name), {}))
            names += path.filename().string() + " ";
        return names;
    }
    fs::path operator/(const std::string& name) const { return folder_ / name; }

private:
    Scratch folder_;
};

Environment interrupted_by(int signal) {
    return {{"LD_PRELOAD", built("liblauncher-interrupter.so")},
            {"INTERRUPT_WITH", std::to_string(signal)}};
}

}  // namespace

TEST_CASE("an output is added to a job's log through /dev/stdout, and goes through a pipe") {
    const ExportFolder place;
    for (const std::string& command : file_commands) {
        CAPTURE(command);
        const Result result =
            place.shell("set -e; " + command + "whole; { echo results; " + command +
                        "/dev/stdout; echo later; } >log\n"
                        "rm -f pipe; mkfifo pipe; cat pipe >piped &\n" +
                        command + "pipe; wait; test -p pipe");
        REQUIRE_MESSAGE(result.status == 0, result.err);
        REQUIRE(!place.text("whole").empty());
        CHECK((place.text("log") == "results\n" + place.text("whole") + "later\n"));
        CHECK((place.text("piped") == place.text("whole")));
    }
}

TEST_CASE("a replaced file keeps its mode, and the user's links stay links") {
    const ExportFolder place;
    for (const std::string& command : file_commands) {
        CAPTURE(command);
        const Result result = place.shell(
            "rm -f out/*; echo old >out/file; chmod 664 out/file; umask 077\n"
            "ln -s file out/link; ln -s new out/dangling\n" +
            command + "out/link && " + command + "out/dangling; stat -c '%a %F' out/*");
        CHECK(result.out ==
              "777 symbolic link\n664 regular file\n777 symbolic link\n600 regular file\n");
        CHECK((place.text("out/file") == place.text("out/new")));
    }
}

TEST_CASE("a page or a third party's export that fails leaves the earlier one whole") {
    const ExportFolder place;
    write_file(place / "out/old", "old");
    CHECK_CONTAINS(place.shell("ulimit -f 4; trap '' XFSZ; keel report t --html out/old").err,
                   "cannot write out/old: File too large");
    CHECK_CONTAINS(place.shell("PLAIN_MODE=fail keel export t -f plain -o out/old").err,
                   ": out/old went wrong");
    CHECK(place.text("out/old") == "old");
    CHECK(place.listing("out") == "old ");
}

TEST_CASE("an interrupted output leaves nothing, also where a file must have a name") {
    const ExportFolder place;
    write_file(place / "out/old", "old");
    std::vector<std::string> commands{csv_command + "out", csv_command + "out/new",
                                      "env -C out keel plugin new mine"};
    for (const std::string& command : file_commands) commands.push_back(command + "out/old");
    for (const bool needs_name : {false, true}) {
        for (const int signal : {SIGINT, SIGTERM, SIGKILL}) {
            for (const std::string& command : commands) {
                INFO(command, ", signal ", signal, ", needs a name: ", needs_name);
                Environment env = interrupted_by(signal);
                if (needs_name) env["NO_UNNAMED_FILES"] = "1";
                CHECK(place.shell("exec env --default-signal " + command, env).status ==
                      128 + signal);
                const auto is_clean = [&] { return place.listing("out") == "old "; };
                const bool swept_later =
                    signal == SIGKILL && (needs_name || contains(command, "plain"));
                REQUIRE((swept_later ? eventually(is_clean) : is_clean()));
                CHECK(place.text("out/old") == "old");
            }
        }
    }
}

TEST_CASE("outputs are the same where a file must have a name, or few may be open") {
    const ExportFolder place;
    std::string script = "set -e; mkdir $TO; " + csv_command + "$TO/csv\n";
    for (size_t i = 0; i < file_commands.size(); ++i)
        script += file_commands[i] + "$TO/" + std::to_string(i) + "\n";
    REQUIRE(place.shell(script, {{"TO", "unnamed"}}).status == 0);
    REQUIRE(place
                .shell(script, {{"TO", "named"},
                                {"LD_PRELOAD", built("liblauncher-interrupter.so")},
                                {"NO_UNNAMED_FILES", "1"}})
                .status == 0);
    CHECK(place.shell("diff -r named unnamed").status == 0);

    const Result many = place.shell(R"(
        keel run -q -f none -o many -- sh -c 'for i in $(seq 24); do export-events gpu; done'
        keel export many -f csv -o roomy; ulimit -n 40; keel export many -f csv -o tight
        diff -r roomy tight && find tight -type f | wc -l)");
    REQUIRE_MESSAGE(!many.out.empty(), many.err);
    CHECK(std::stoi(many.out) > 40);
}

TEST_CASE("Ctrl-C during the export ends the loop, and leaves the trace and no part of a file") {
    const ExportFolder place;
    const Result result = place.shell(R"(exec env --default-signal bash -c '
        for i in 1 2; do keel run -o run$i -f jsonl -- recorder steps 1 70; echo after; done')",
                                      interrupted_by(SIGINT));
    CHECK(result.status == 128 + SIGINT);
    CHECK(result.out == "");
    CHECK_CONTAINS(result.err, "interrupted; the trace is whole: keel report run1\n");
    CHECK_FALSE(contains(place.listing("run1"), ".keel-"));
    CHECK_FALSE(fs::exists(place / "run1/trace.jsonl"));
    const Json report = json_report(place / "run1");
    CHECK(report["events"] == 70);
    CHECK(report["complete"] == true);
}

TEST_CASE("an automatic export that has no room says so, and leaves the others and the status") {
    const ExportFolder place;
    const Result result = place.shell(R"(ulimit -S -f 40
        keel run -q -o r -f jsonl,plain -- sh -c 'ulimit -f unlimited; recorder steps 1 999; exit 3')");
    CHECK(result.status == 3);
    CHECK_CONTAINS(result.err, "trace.jsonl: File too large");
    CHECK_CONTAINS(result.err, "no jsonl export was written");
    CHECK_FALSE(contains(place.listing("r"), "jsonl"));
    CHECK(place.text("r/trace.plain") == "plain\n");
}

TEST_CASE("keel run refuses, before the program starts, to export over a file of the user's") {
    const ExportFolder place;
    const std::map<std::string, std::string> names{
        {"perfetto", "trace.pftrace"}, {"chrome", "trace.json"}, {"jsonl", "trace.jsonl"},
        {"sqlite", "trace.db"},        {"plain", "trace.plain"}, {"csv", "csv"}};
    for (const auto& entry : names) {
        const std::string& format = entry.first;
        const std::string& name = entry.second;
        CAPTURE(format);
        write_file(place / ("out/" + name), "mine");
        const Result refused = place.shell("keel run -o out -f " + format + " -- echo ran");
        CHECK(refused.status == 2);
        CHECK(refused.out == "");
        CHECK_CONTAINS(refused.err, "out/" + name);
        CHECK(place.listing("out") == name + " ");

        // Nor does a later export into the trace replace it.
        fs::rename(place / ("out/" + name), place / ("t/" + name));
        CHECK(place.shell("keel export t -f " + format).status != 0);
        CHECK(place.text("t/" + name) == "mine");
    }
}

TEST_CASE(
    "an export replaces Keel's own earlier one, also in a copy, until the user writes there") {
    const ExportFolder place;
    const std::string all = "for f in perfetto chrome jsonl sqlite csv plain; do keel export ";
    const Result result =
        place.shell("set -e; " + all + "t -f $f; done; " + all + "t -f $f --to 1ns; done; " + all +
                    "t -f $f; done\n" + "cp -r t copy; " + all + "copy -f $f --to 1ns; done");
    CHECK_MESSAGE(result.status == 0, result.err);
    CHECK(place.shell("echo mine >t/trace.json; keel export t -f chrome").status == 2);
    CHECK(place.text("t/trace.json") == "mine\n");
    CHECK(place.shell("keel export t -f chrome -o t/trace.json").status == 0);
}

TEST_CASE("a folder export, or a file beside the named one, replaces nothing of the user's") {
    const ExportFolder place;
    for (const char* name : {"test.step.csv", "part", "x.index"})
        write_file(place / "out" / name, "mine");
    for (const std::string command :
         {"keel export t -f csv -o out", "PLAIN_MODE=folder keel export t -f plain -o out",
          "PLAIN_MODE=index keel export t -f plain -o out/x"}) {
        CAPTURE(command);
        CHECK_CONTAINS(place.shell(command).err, "which Keel did not write");
        CHECK(place.listing("out") == "part test.step.csv x.index ");
        CHECK(place.shell("cat out/*").out == "mineminemine");
    }
    CHECK(place
              .shell("PLAIN_MODE=index keel export t -f plain -o out/y\n"
                     "PLAIN_MODE=folder keel export t -f plain -o out/z/\n"
                     "cat out/y out/y.index out/z/part")
              .out == "plain\nplain\nplain\n");
}

TEST_CASE("no output replaces one of a trace's own files") {
    const ExportFolder place;
    const Result result =
        place.shell(R"(touch t/a.samples t/rank2-keel-failure; cp -r t before; ln -s t/keel-run link
        for file in t/* link; do
            keel export t -f jsonl -o $file; test $? = 2 || echo export $file
            keel report t --html $file; test $? = 2 || echo report $file
        done; diff -r before t)");
    CHECK(result.out == "");
    CHECK_CONTAINS(result.err, ".meta is part of a trace");
    CHECK(place.shell("touch t/my.log; keel export t -f jsonl -o t/my.log").status == 0);
}

TEST_CASE("a database is sound beside the log or journal of an earlier one") {
    const ExportFolder place;
    write_file(place / "crash.py", R"(import os, sqlite3, sys
db = sqlite3.connect("out/w.db", isolation_level=None)
db.executescript(sys.argv[1])
os._exit(0)
)");
    for (const std::string sql :
         {"pragma journal_mode=wal; create table mine(a)",
          "pragma cache_size=1; begin; create table mine as select zeroblob(3000000)"}) {
        CAPTURE(sql);
        place.shell("keel export t -f sqlite -o out/w.db --to 1ns; python3 crash.py '" + sql + "'");
        REQUIRE(place.listing("out") != "w.db ");
        CHECK(place
                  .shell("keel export t -f sqlite -o out/w.db && sqlite3 out/w.db "
                         "'pragma integrity_check; select count(*) from events'")
                  .out == "ok\n500\n");
        CHECK(place.listing("out") == "w.db ");
    }
}

TEST_CASE("a file that is mounted in its place, as in a container, is written all the same") {
    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const ExportFolder place;
    const Result result = place.shell(R"(seq 99999 >host; touch out/page; keel report t --html whole
        unshare -rm sh -c 'mount --bind host out/page && keel report t --html out/page' &&
        cmp host whole)");
    CHECK_MESSAGE(result.status == 0, result.err);
    CHECK(place.listing("out") == "page ");
}

TEST_CASE("a dash is standard output and a tilde the home folder, never the name of a file") {
    const ExportFolder place;
    CHECK(place.shell("keel report t --html -").out.starts_with("<!doctype html>"));
    CHECK(place.shell("keel run -o - -- true").status == 2);
    for (const std::string format : {"perfetto", "sqlite", "csv", "plain"})
        place.shell("keel export t -o - -f " + format);
    const Result result = place.shell(R"(set -e; cp keel.toml out
        keel run -q -c '~/keel.toml' --output=~/r -- recorder steps 1 5
        keel export '~/r' -f jsonl -o '~/lines'; keel report '~/r' --html=~/page
        keel diff '~/r' '~/r')",
                                      {{"HOME", place / "out"}});
    CHECK_MESSAGE(result.status == 0, result.err);
    CHECK(place.listing("out") == "keel.toml lines page r ");
    CHECK(place.listing(".") == "keel.toml out t ");
}
