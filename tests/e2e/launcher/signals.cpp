// Signals and job control under keel run.
#include "shell.hpp"

using namespace testing;

namespace {

const std::string control_c = "\x03";
const std::string control_z = "\x1a";

Arguments launched(const Arguments& program) {
    Arguments command{build_dir() / "bin/keel", "run", "-q", "-f", "none", "--"};
    command.insert(command.end(), program.begin(), program.end());
    return command;
}

std::string line_for(int signal) { return "[" + std::to_string(signal) + "]"; }

/// The launcher passes signals on in order, so a duplicate would come before this one.
std::string output_at_end(Process& launcher) {
    kill(launcher.pid(), SIGRTMAX);
    const Result result = launcher.wait();
    CHECK(result.status == 0);
    return result.out;
}

bool is_stopped(pid_t process) {
    return contains(read_file("/proc/" + std::to_string(process) + "/status"), "\nState:\tT");
}

}  // namespace

TEST_CASE("every signal that can be caught reaches the program once, however it is sent") {
    for (const bool to_group : {false, true}) {
        CAPTURE(to_group);
        Process launcher(launched({built("launcher-listener")}));
        std::string expected = "ready";
        REQUIRE(launcher.wait_for_output(expected));
        for (int signal = 1; signal < SIGRTMAX; ++signal) {
            const bool kept_by_libc = signal > SIGSYS && signal < SIGRTMIN;
            if (signal == SIGKILL || signal == SIGSTOP || kept_by_libc) continue;
            CAPTURE(signal);
            kill(to_group ? -launcher.pid() : launcher.pid(), signal);
            REQUIRE(launcher.wait_for_output(expected += line_for(signal)));
        }
        CHECK(output_at_end(launcher) == expected);
    }
}

TEST_CASE("real-time signals keep their number, order and values, among others for the group") {
    Process launcher(launched({built("launcher-listener")}));
    REQUIRE(launcher.wait_for_output("ready"));
    constexpr int count = 300;
    std::string expected = "ready";
    for (int value = 0; value < count; ++value) {
        REQUIRE(sigqueue(launcher.pid(), SIGRTMIN, {.sival_int = value}) == 0);
        kill(-launcher.pid(), SIGRTMIN);
        expected += "[" + std::to_string(SIGRTMIN) + "=" + std::to_string(value) + "]";
    }
    std::string out = output_at_end(launcher);
    int for_group = 0;
    for (size_t at = 0; (at = out.find(line_for(SIGRTMIN))) != std::string::npos; ++for_group)
        out.erase(at, line_for(SIGRTMIN).size());
    CHECK(for_group == count);
    CHECK(out == expected);
}

TEST_CASE("the launcher stops with the program, and goes on whichever of them is continued") {
    for (const std::string continued : {"launcher", "program", "group", "killed program"}) {
        CAPTURE(continued);
        const Scratch folder;
        Process launcher(launched({"sh", "-c", "echo $$ >pid; kill -STOP $$; exit 7"}), {},
                         folder.path());
        REQUIRE(eventually([&] { return is_stopped(launcher.pid()); }));
        const pid_t program = std::stoi(read_file(folder / "pid"));
        if (continued == "launcher") kill(launcher.pid(), SIGCONT);
        if (continued == "program") kill(program, SIGCONT);
        if (continued == "group") kill(-launcher.pid(), SIGCONT);
        if (continued == "killed program") kill(program, SIGKILL);
        CHECK(launcher.wait().status == (continued == "killed program" ? 128 + SIGKILL : 7));
    }
}

TEST_CASE("only a death by SIGINT makes the launcher die, and it closes the trace first") {
    const Scratch folder;
    write_file(folder / "status.py", R"(import subprocess, sys
for name, ending in [("int", "kill -INT $$"), ("term", "kill -TERM $$"), ("exit", "exit 130")]:
    print(subprocess.call(["keel", "run", "-q", "-o", name, "--", "env", "--default-signal", "sh",
                           "-c", "recorder ending 9 kill; " + ending]))
)");
    CHECK(bash("python3 status.py", folder).out == "-2\n143\n130\n");
    CHECK(fs::exists(folder / "int/trace.pftrace"));
    CHECK(bash("ls int | grep -c pool", folder).out == "0\n");
}

TEST_CASE("one Ctrl-C at a terminal ends a script's loop of runs") {
    Terminal terminal;
    terminal.type(R"(bash -c 'for i in 1 2; do $RUN sh -c "echo started; exec sleep 60"; )"
                  "echo after; exit; done'\n");
    terminal.read_until("started");
    terminal.type(control_c);
    CHECK_FALSE(contains(terminal.read_until("PROMPT>"), "after"));
    terminal.type("echo status $?\n");
    terminal.read_until("status 130");
}

TEST_CASE("at a terminal a program that stops gives a prompt, and bg and fg resume it") {
    Terminal terminal;
    terminal.type("$RUN sh -c 'kill -STOP $$; read -r a; echo got-$a; read -r a; exit $a'\n");
    CHECK_CONTAINS(terminal.read_until("PROMPT>"), "Stopped");
    terminal.type("bg\n");
    terminal.read_until("Stopped");
    terminal.type("jobs -l\n");
    terminal.read_until("(tty input)");
    terminal.type("fg\none\n");
    terminal.read_until("got-one");
    terminal.type(control_z);
    terminal.read_until("Stopped");
    terminal.type("fg; echo status $?\n5\n");
    terminal.read_until("status 5");
}

TEST_CASE("a program that handles Ctrl-Z and Ctrl-C gets each once, and its job goes on") {
    Terminal terminal;
    terminal.type("$RUN sh -c 'echo \"<$PPID>\"; exec launcher-listener'; echo status $?\n");
    terminal.read_until("<");
    const pid_t launcher = std::stoi(terminal.read_until("ready"));
    terminal.type(control_z);
    CHECK(terminal.read_until("]") == line_for(SIGTSTP));
    terminal.type(control_c);
    CHECK(terminal.read_until("]") == line_for(SIGINT));
    kill(launcher, SIGRTMAX);
    CHECK(terminal.read_until("\n") == "status 0\r\n");
}

TEST_CASE("Ctrl-Z and fg reach the children of a program that makes its own process group") {
    Terminal terminal;
    terminal.type("$RUN timeout 100 sh -c 'echo \"<$$>\"; exec sleep 100'\n");
    terminal.read_until("<");
    const pid_t grandchild = std::stoi(terminal.read_until(">"));
    terminal.type(control_z);
    terminal.read_until("Stopped");
    CHECK(eventually([&] { return is_stopped(grandchild); }));
    terminal.type("fg\n");
    CHECK(eventually([&] { return !is_stopped(grandchild); }));
    kill(grandchild, SIGKILL);
}

TEST_CASE("the program inherits ignored and blocked signals, limits and alarms") {
    const Scratch folder;
    write_file(folder / "parent.py", R"(import os, resource, signal, sys
for ignored in signal.SIGCHLD, signal.SIGINT, signal.SIGTSTP, signal.SIGRTMIN:
    signal.signal(ignored, signal.SIG_IGN)
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGCHLD, signal.SIGRTMAX])
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 200))
os.umask(0o27)
signal.alarm(1000)
os.execvp(sys.argv[1], sys.argv[1:])
)");
    for (const std::string probe :
         {"grep -hE '^(Sig[BI]|Umask|Max)' /proc/self/status /proc/self/limits",
          "python3 -c 'import signal; print(signal.alarm(0) > 0); exit(3)'"}) {
        const Result alone = bash("python3 parent.py " + probe, folder);
        const Result under_keel = bash("python3 parent.py $RUN " + probe, folder);
        REQUIRE_FALSE(alone.out.empty());
        CHECK(under_keel.out == alone.out);
        CHECK(under_keel.status == alone.status);
    }
}

TEST_CASE("keel plugin check works for a caller that ignores SIGCHLD") {
    const Result result = run({"env", "--ignore-signal=CHLD", build_dir() / "bin/keel", "plugin",
                               "check", built("exporters/export-plain.so")});
    CHECK(result.err == "");
    CHECK_CONTAINS(result.out, "ok     version");
}

TEST_CASE("a file on PATH that is not executable gives 126, as in a shell") {
    const Scratch folder;
    CHECK(bash("touch plain; PATH=$PATH:$PWD $RUN plain", folder).status == 126);
}
