"""Says which tests did not run, and fails in CI if one of them could have.

    check_skips.py BUILD_DIR RESULTS.xml

RESULTS.xml is from `ctest --output-junit`. A test that skips prints "skipped: REASON". The reason
must name one of NEEDS, and this script asks the machine itself whether that need is really unmet.
Tests and programs that CMake left out of BUILD_DIR are judged in the same way.
"""

import ctypes
import ctypes.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ElementTree
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"


class Need(NamedTuple):
    """Something that `tools/dev test` cannot install."""

    name: str
    pattern: str  # how a reason names it
    is_met: Callable[[str], bool]  # is given the words that matched


class Omission(NamedTuple):
    what: str
    reason: str


def succeeds(command: str) -> bool:
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def has_cuda_toolkit() -> bool:
    homes = [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH"), "/usr/local/cuda"]
    return bool(shutil.which("nvcc")) or any(Path(h, "bin/nvcc").exists() for h in homes if h)


def has_close_range() -> bool:
    number, no_descriptor = 436, ctypes.c_uint(2**32 - 1)
    return bool(ctypes.CDLL(None).syscall(number, no_descriptor, no_descriptor, 0) == 0)


def has_overlayfs() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        return succeeds(f"cd {shlex.quote(folder)} && unshare -rm sh -c 'mount -t tmpfs none . && "
                        "cd \"$PWD\" && mkdir l u w m && "
                        "mount -t overlay none -o lowerdir=l,upperdir=u,workdir=w m'")


def has_unnamed_files() -> bool:
    try:
        os.close(os.open(tempfile.gettempdir(), os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


def can_be_another_user() -> bool:
    return os.geteuid() == 0 and succeeds("setpriv --reuid=65534 --regid=65534 --clear-groups true")


# The first need whose pattern is in a reason is the one that it names.
NEEDS = [
    Need("the outside files", re.escape(f"{SHARED}/"), lambda _: SHARED.exists()),
    Need("micromamba", r"/conda/|-rocm6 is absent", lambda _: bool(shutil.which("micromamba"))),
    Need("an outside build", r"KEEL_TEST_[A-Z_]+", lambda variable: variable in os.environ),
    Need("an NVIDIA GPU", r"NVIDIA GPU", lambda _: Path("/dev/nvidiactl").exists()),
    Need("a machine without NVIDIA's driver", r"has an NVIDIA driver",
         lambda _: not ctypes.util.find_library("cuda")),
    Need("CUDA 12.8", r"this CUDA cannot copy in batches", lambda _: False),
    Need("the CUDA toolkit", r"KEEL_(CUDA|CUPTI|NVCC)|/(lib)?(cuda|cupti)-",
         lambda _: has_cuda_toolkit()),
    Need("JAX", r"JAX is not installed", lambda _: succeeds("python3 -c 'import jax'")),
    Need("PyTorch", r"PyTorch is not installed", lambda _: succeeds("python3 -c 'import torch'")),
    Need("CUDA 12.8 or later", r"cannot copy in batches",
         lambda _: not succeeds("nvcc --version | grep -E 'release (11|12\\.[0-7],)'")),
    Need("overlayfs", r"overlayfs", lambda _: has_overlayfs()),
    Need("files with no name", r"no unnamed files", lambda _: has_unnamed_files()),
    Need("a mount namespace", r"mount namespace", lambda _: succeeds("unshare -rm true")),
    Need("namespaces", r"namespace",
         lambda _: succeeds("unshare -r --uts --pid --time --fork --mount-proc --boottime 1 true")),
    Need("root", r"only root|other user|no setuid", lambda _: can_be_another_user()),
    Need("close_range", r"refuses close_range", lambda _: has_close_range()),
    Need("14 GiB of memory", r"GiB of memory",
         lambda _: os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >= 14 << 30),
    Need("no AMD driver", r"has (KFD|the driver)",
         lambda _: not Path("/dev/kfd").exists() and not Path("/sys/class/kfd").exists()),
    Need("no NVIDIA driver", r"has an NVIDIA driver",
         lambda _: not Path("/dev/nvidiactl").exists()),
    Need("no roctx", r"has roctx",
         lambda _: not any(map(ctypes.util.find_library, ["roctx64", "rocprofiler-sdk-roctx"]))),
    # The test measured this itself, and it cannot be asked again afterwards.
    Need("an idle machine", r"the machine itself held one rank up", lambda _: False),
]


def skipped_tests(results: Path) -> Iterator[Omission]:
    cases = list(ElementTree.parse(results).iter("testcase"))
    if not cases:
        yield Omission("every test", f"{results} lists none")
    for case in cases:
        name, output = case.attrib["name"], case.findtext("system-out", "")
        reasons = re.findall(r"^skipped: (.*)", output, re.MULTILINE)
        if not reasons and case.get("status") not in ("run", "fail"):
            reasons = ["it gave no reason"]
        if re.search(r"^\[doctest\] test cases: +0 \|", output, re.MULTILINE):
            reasons = ["its name selects no case"]
        yield from (Omission(name, reason) for reason in dict.fromkeys(reasons))


def left_out_of_build(build: Path, root: Path) -> Iterator[Omission]:
    cache = (build / "CMakeCache.txt").read_text()
    for variable in re.findall(r"^(KEEL_\w+):\w+=.*-NOTFOUND$", cache, re.MULTILINE):
        if variable != "KEEL_LTTNG_LIBRARY":  # only a benchmark needs it
            yield Omission("what needs it", f"CMake did not find {variable}")

    commands = json.loads((build / "compile_commands.json").read_text())
    compiled = {Path(command["file"]).resolve() for command in commands}
    tests = [source for source in root.glob("tests/**/*.cpp")
             if re.search(r'^(TEST_CASE|extern "C" int LLVMFuzzer)', source.read_text(), re.M)]
    for source in sorted([*tests, *root.glob("plugins/**/*.cpp")]):
        if source.resolve() not in compiled:
            name = str(source.relative_to(root))
            yield Omission(name, f"CMake left out {name}")

    # Without one of these, cases that run on each ROCm runtime would pass on just one.
    for environment in sorted(root.glob("tools/conda/*.txt")):
        prefix = build / "conda" / environment.stem
        if not prefix.exists():
            yield Omission("what needs it", f"{prefix} is absent")


def fault_in(reason: str) -> str | None:
    """Why this is no excuse; None if it is one."""
    for need in NEEDS:
        if words := re.search(need.pattern, reason):
            return f"this machine has {need.name}" if need.is_met(words[0]) else None
    return "that is no need which tests/skips/check_skips.py lists"


def main(build: Path, results: Path, root: Path = ROOT) -> int:
    faults = 0
    for what, reason in [*skipped_tests(results), *left_out_of_build(build, root)]:
        fault = fault_in(reason)
        print(f"not run: {what}: {reason}" + (f"\n  NOT EXCUSED: {fault}" if fault else ""))
        faults += fault is not None
    if faults and os.environ.get("CI", "false").lower() not in ("", "0", "false"):
        print(f"CI fails, because {faults} of these could have run here")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), Path(sys.argv[2])))
