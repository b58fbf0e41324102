"""beside_strace.py KEEL: runs programs once under strace and once under Keel, and compares the
calls and bytes of each file. It prints how many of each agreed."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

OPERATIONS = {
    "open": "open openat creat", "read": "read pread64 readv preadv preadv2",
    "write": "write pwrite64 writev pwritev pwritev2", "sync": "fsync fdatasync"}
OPERATION_OF = {call: name for name, calls in OPERATIONS.items() for call in calls.split()}

SCRIPT = """
import os, threading
def work(name):
    with open(name, "wb", buffering=0) as raw:
        for _ in range(50): raw.write(b"x" * 1000)
        os.fsync(raw.fileno())
    with open(name + ".txt", "w") as text:
        for i in range(20000): print(i, file=text)
    with open(name + ".txt") as text: assert len(list(text)) == 20000
thread = threading.Thread(target=work, args=("out/thread",))
thread.start()
work("out/main")
thread.join()
if os.fork() == 0:
    work("out/child")
    os._exit(0)
os.wait()
"""
PROGRAMS = {
    "dd": ["dd", "if=in/7", "of=out/copy", "bs=1000", "conv=fsync", "status=none"],
    "tar -c": ["tar", "-cf", "out/all.tar", "in"],
    "tar -x": ["tar", "-xf", "given.tar", "-C", "out"],
    "Python": ["/usr/bin/python3", "-c", SCRIPT]}

# The calls, or the bytes, of one operation on one file.
Figures = Counter[tuple[str, str, str]]


def by_strace(program: list[str], folder: Path) -> Figures:
    subprocess.run(["strace", "-ff", "-y", "-s0", "-o", folder / "log", "-e",
                    "trace=" + ",".join(OPERATION_OF), *program], cwd=folder, check=True)
    figures: Figures = Counter()
    for log in folder.glob("log.*"):
        for call, arguments, result, opened in re.findall(r"^(\w+)\((.*)\) += (\d+)(?:<(.*)>)?$",
                                                          log.read_text(), re.MULTILINE):
            if "O_PATH" in arguments:  # the C library's own, inside tar's call of fchmodat
                continue
            path = opened or re.findall(r"<(.*?)>", arguments)[0]
            figures[path, OPERATION_OF[call], "calls"] += 1
            figures[path, OPERATION_OF[call], "bytes"] += 0 if opened else int(result)
    return figures


def by_keel(keel: str, program: list[str], folder: Path) -> Figures:
    subprocess.run([keel, "run", "-q", "-f", "none", "-o", "trace", "-p", "io-tracer", "--",
                    *program], cwd=folder, check=True)
    report = json.loads(subprocess.check_output([keel, "report", "--json", folder / "trace"]))
    assert report["lost"] == 0
    figures: Figures = Counter()
    for row in report["io.by_file"]:
        figures[row["path"], row["operation"], "calls"] += row["count"] - row["errors"]
        figures[row["path"], row["operation"], "bytes"] += row["bytes"] or 0
    return figures


def measure(keel: str, program: list[str], with_keel: bool) -> Figures:
    """Only the test's own files: the loader and the C library read others without any wrapper."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        (folder / "in").mkdir()
        (folder / "out").mkdir()
        for number in range(8):
            (folder / f"in/{number}").write_bytes(os.urandom(number * 12345))
        subprocess.run(["tar", "-cf", "given.tar", "in"], cwd=folder, check=True)
        figures = by_keel(keel, program, folder) if with_keel else by_strace(program, folder)
        return +Counter({(path.removeprefix(str(folder)), operation, what): figure
                         for (path, operation, what), figure in figures.items()
                         if path.startswith(f"{folder}/")})


def main() -> None:
    for name, program in PROGRAMS.items():
        expected = measure(sys.argv[1], program, False)
        found = measure(sys.argv[1], program, True)
        assert found == expected, (name, "only strace:", expected - found, "only Keel:",
                                   found - expected)
        totals = {what: sum(figure for key, figure in found.items() if key[2] == what)
                  for what in ("calls", "bytes")}
        assert totals["calls"] > 20, name
        print(name, totals)


if __name__ == "__main__":
    main()
