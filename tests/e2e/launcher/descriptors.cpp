// The launcher holds nothing open that the program has closed. In each script the program waits at
// the pipe "go" until the other side has seen the effect, so a fault shows as a timeout.
#include "shell.hpp"

using namespace testing;

TEST_CASE("a reader sees the end as soon as the program closes its end of a pipe") {
    for (const std::string pipeline :
         {"$RUN sh -c 'exec >&-; : <go'", "keel run -- sh -c 'exec >&-; : <go' 2>/dev/null",
          "$RUN sh -c 'exec >&- 2>&-; : <go' 2>&1",
          "$RUN sh -c 'exec 7>&-; : <go' 7>&1 >/dev/null"}) {
        CAPTURE(pipeline);
        const Scratch folder;
        CHECK(
            bash("mkfifo go; " + pipeline + " | { timeout 30 cat; echo $?; : >go; }", folder).out ==
            "0\n");
    }
}

TEST_CASE("a writer gets SIGPIPE as soon as the program closes its standard input") {
    const Scratch folder;
    const Result result = bash(R"(mkfifo go
        { timeout 30 env --default-signal yes; echo $? >&2; : >go; } |
            $RUN sh -c 'exec <&-; : <go')",
                               folder);
    CHECK(result.err == "141\n");
}

TEST_CASE("an inherited lock is held for as long as the program holds it") {
    const Scratch folder;
    CHECK(bash(R"(exec 9>lock; flock 9
        exec $RUN sh -c 'flock -n lock true || echo held; exec 9>&-; flock -w 30 lock echo free')",
               folder)
              .out == "held\nfree\n");

    write_file(folder / "lock.py", R"(import fcntl, os, sys
fd = os.open("lock", os.O_WRONLY)
os.set_inheritable(fd, True)
try:
    fcntl.lockf(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
except OSError:
    sys.exit("held")
os.execvp(sys.argv[1], sys.argv[1:])
)");
    CHECK(bash("python3 lock.py $RUN sh -c 'python3 lock.py true; :'", folder).err == "held\n");
}

TEST_CASE("streams that were closed stay closed, and Keel writes nothing in their place") {
    const Scratch folder;
    const Result result = bash(R"(keel run -o t -f jsonl -- sh -c '
            for n in 0 1 2; do test -e /proc/$$/fd/$n && exit 1; done
            recorder steps 1 5; exit 7' <&- >&- 2>&-
        echo $?; grep -rl "keel: " t; grep -c test.step t/trace.jsonl
        keel export t -f jsonl -o - >&-; echo $?)",
                               folder);
    CHECK(result.out == "7\n5\n1\n");
    CHECK_CONTAINS(result.err, "cannot write standard output");
}

TEST_CASE("a quiet launcher still reports an error into a pipe that the program closed at exit") {
    const Scratch folder;
    CHECK_CONTAINS(
        bash("keel run -q -o t -f chrome -- cp /etc/passwd t/trace.json 2>&1 | cat", folder).out,
        "would replace");
}

TEST_CASE("the launcher keeps a rank's PMI socket, whose closing would have mpirun kill it") {
    const Scratch folder;
    CHECK(bash("PMI_FD=7 $RUN sh -c 'cd /proc/$PPID/fd; readlink 7 8' 7</dev/zero 8</dev/full |"
               "grep /dev/",
               folder)
              .out == "/dev/zero\n");
}
