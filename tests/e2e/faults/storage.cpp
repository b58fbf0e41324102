// Storage that fails, stalls, or is shared with others.
#include <unistd.h>

#include <csignal>
#include <utility>

#include "fault_case.hpp"

using namespace faults;

namespace {

const std::string small_buffer = "buffer.size = '256KiB'\n";

}  // namespace

TEST_CASE("a full disk costs counted events, not the program") {
    if (!programs_exist()) return;
    if (run({"unshare", "-rm", "true"}).status != 0) return skip("no mount namespace to be had");
    const std::string script = R"(mkdir "the trace" && unshare -rm sh -c '
        mount -t tmpfs -o size=1m none "the trace" && "$@"; echo $?; cp -r "the trace" copy' sh "$@"
        cp -r copy/. "the trace")";
    const Tracer tracer = each_tracer();
    const auto attempt = compare(
        {.program = scenario("marks", 100000), .config = small_buffer, .script = script}, tracer);
    const ReportedTotals account = attempt->account();
    CHECK(account.lost > 0);
    CHECK(account.written.marks + account.lost == attempt->made().marks);
    CHECK_FALSE(account.complete);
    // With no launcher nothing has read the original, and its buffer is not a copy's to remove.
    CHECK(fs::is_empty(attempt->node_local()) == (tracer == Tracer::keel_run));
}

TEST_CASE("a file size limit costs counted events, not the program") {
    if (!programs_exist()) return;
    const ReportedTotals account =
        compare_and_count({scenario("limit", 200000), small_buffer}, each_tracer());
    CHECK(account.written.marks > 20000);
    CHECK_CONTAINS(account.gaps, "not writable");
}

TEST_CASE("a file size limit below the buffer's size loses nothing that fits") {
    if (!programs_exist()) return;
    const FaultCase limited{.program = scenario("marks", 1000),
                            .script = R"(ulimit -f 1000; exec "$@")"};
    CHECK(compare_and_count(limited, each_tracer()).complete);
}

TEST_CASE("an unwritable directory is refused at once, or under the preload costs only the trace") {
    if (!programs_exist()) return;
    const FaultCase blocked{.program = scenario("marks", 1000),
                            .script = R"(ln -s /proc "the trace"; exec "$@")"};
    ProgramRun refused(blocked, Tracer::keel_run);
    CHECK(refused.result().status == 2);
    CHECK(refused.made().marks == 0);
    CHECK_CONTAINS(refused.result().err, "cannot write a trace");

    const std::string said = compare(blocked, Tracer::preload)->result().err;
    CHECK(said.starts_with("keel: cannot write a trace"));
    CHECK(said.find('\n') == said.size() - 1);
}

TEST_CASE("a message of Keel's into a broken pipe does not end the program") {
    if (!programs_exist()) return;
    const std::string script =
        R"(ln -s /proc "the trace"; mkfifo pipe; exec 3<>pipe 2>pipe 3<&-; exec "$@")";
    CHECK(compare({.program = scenario("marks", 5), .script = script}, Tracer::preload)
              ->result()
              .status == 7);
}

TEST_CASE("a directory that is deleted during the run costs only the trace, and the user is told") {
    if (!programs_exist()) return;
    const auto remove = [](ProgramRun& it) {
        while (fs::exists(it.trace())) run({"rm", "-rf", it.trace()});
        it.go();
    };
    const auto attempt =
        compare({.program = scenario("wait", 30000), .config = small_buffer, .meanwhile = remove},
                each_tracer());
    CHECK_CONTAINS(attempt->result().err, attempt->trace());
    CHECK(fs::is_empty(attempt->node_local()));
}

TEST_CASE("slow and partial writes lose nothing") {
    if (!programs_exist()) return;
    CHECK(compare_and_count({scenario("marks", 60000), small_buffer, stalling()}, each_tracer())
              .complete);
}

TEST_CASE("while writes hang, a program that may drop events runs on, and they are counted") {
    if (!programs_exist()) return;
    const auto hang_writes = [](ProgramRun& it) {
        write_file(it.file("stalled"), "");
        it.go();
        CHECK(it.process().wait_for_output("done"));
        fs::remove(it.file("stalled"));
    };
    const ReportedTotals account =
        compare_and_count({scenario("wait", 100000), small_buffer + "buffer.when_full = 'drop'",
                           stalling(), hang_writes},
                          each_tracer());
    CHECK(account.lost > 80000);
    CHECK_CONTAINS(account.gaps, "buffer full");
}

TEST_CASE("while a program waits for a write that hangs, SIGTERM still ends it") {
    if (!programs_exist()) return;
    const auto terminate = [](ProgramRun& it) {
        write_file(it.file("stalled"), "");
        it.go();
        for (uint64_t seen = 0; std::exchange(seen, it.made().marks) != seen;) usleep(100000);
        kill(it.process().pid(), SIGTERM);
    };
    ProgramRun attempt({scenario("wait", 100000), small_buffer, stalling(), terminate},
                       Tracer::preload);
    CHECK(attempt.result().status == 128 + SIGTERM);
    CHECK(attempt.account().written.marks - attempt.made().marks <= 1);
}

TEST_CASE("a buffer.directory that cannot be used costs nothing, and the user is told") {
    if (!programs_exist()) return;
    ProgramRun attempt({.program = scenario("segv", 5), .script = R"(rmdir ../node; exec "$@")"},
                       Tracer::keel_run);
    attempt.result();
    CHECK(attempt.account().written.marks == attempt.made().marks);
    CHECK_CONTAINS(testing::keel({"report", attempt.trace()}).out, "buffer.directory");
}

TEST_CASE("Keel itself may be installed under a path with a space") {
    if (!programs_exist()) return;
    const std::string script = R"(mkdir "my keel"; cp -r "$0/bin" "$0/lib" "$0/share" "my keel"
        [ ! -e "$0/bin/keel-gpusim" ] || "my keel/bin/keel-gpusim" -- sh -c 'exec 3</dev/kfd'
        exec "my keel/bin/keel" run -q -c keel.toml -- "$@")";
    ProgramRun attempt({{"sh", "-c", script, build_dir(), built("faults"), "marks", "5"}},
                       Tracer::none);
    CHECK(attempt.result().err == "");
    CHECK(attempt.account().written.marks == 9);
}

TEST_CASE("trace files follow the umask and hold no environment") {
    if (!programs_exist()) return;
    const std::string look = R"(
        "$0" run -q -f perfetto,jsonl,chrome,csv,sqlite -o t -- "$1" segv 5
        LD_PRELOAD="$LD_PRELOAD $2" KEEL_SETTINGS='output.directory = "u"' "$1" segv 5
        "$0" pause u; "$0" report t --html t/page.html
        grep -rl hunter2 t u
        find t u -printf '%y %m\n' | sort -u)";
    for (const auto& [umask, modes] : std::map<std::string, std::string>{
             {"077", "d 700\nf 600\n"}, {"027", "d 750\nf 640\n"}, {"022", "d 755\nf 644\n"}}) {
        ProgramRun attempt(
            {.program = {"sh", "-c", "umask " + umask + look, build_dir() / "bin/keel",
                         built("faults"), build_dir() / "lib/libkeel.so"},
             .env = {{"SECRET", "hunter2"}}},
            Tracer::none);
        const std::string& out = attempt.result().out;
        CHECK(out.substr(out.find('\n') + 1) == modes);
    }
}

TEST_CASE("links that were planted in the trace directory are not followed") {
    if (!programs_exist()) return;
    const auto plant = [](ProgramRun& it) {
        write_file(it.file("victim"), "untouched");
        fs::create_directory(it.file("victims"));
        const std::vector<std::string> names{"trace.pftrace", "trace.jsonl", "trace.json",
                                             "trace.db", "keel-control"};
        std::error_code twice;
        for (const std::string& name : names)
            fs::create_symlink(it.file("victim"), it.trace() / name, twice);
        fs::create_symlink(it.file("victims"), it.trace() / "csv");
        it.go();
    };
    ProgramRun attempt(
        {.program = {build_dir() / "bin/keel", "run", "-q", "-c", "keel.toml", "-f",
                     "perfetto,jsonl,chrome,csv,sqlite", built("faults"), "wait", "5"},
         .meanwhile = plant},
        Tracer::none);
    CHECK(attempt.result().err == "");
    testing::keel({"pause", attempt.trace()});
    CHECK(read_file(attempt.file("victim")) == "untouched");
    CHECK(fs::is_empty(attempt.file("victims")));
    for (const auto& entry : fs::directory_iterator(attempt.trace()))
        CHECK_MESSAGE(!entry.is_symlink(), entry.path());
    CHECK(attempt.account().written.marks == 14);
}

TEST_CASE("another user's link in a shared folder does not become the trace directory") {
    const Scratch shared;
    const Scratch victim;
    fs::permissions(shared.path(), fs::perms::all | fs::perms::sticky_bit);
    fs::create_symlink(victim.path(), shared / "mine");
    fs::create_symlink(victim.path(), shared / "theirs");
    if (lchown((shared / "theirs").c_str(), 65534, 65534) != 0)
        return skip("only root can act as another user");
    for (const char* name : {"theirs", "theirs/below"}) {
        const Result result = testing::keel({"run", "-o", shared / name, "--", "true"});
        CHECK(result.status == 2);
        CHECK_CONTAINS(result.err, "user 65534");
    }
    CHECK(fs::is_empty(victim.path()));
    CHECK(testing::keel({"run", "-o", shared / "mine", "--", "true"}).status == 0);
}
