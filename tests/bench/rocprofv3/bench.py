"""The host time and memory that Keel and rocprofv3 add to one HIP program, over keel-gpusim.

KEEL_TEST_ROCPROFV3 names the rocprofv3 command. It needs a ROCr and a HIP that register with
rocprofiler-register; KEEL_TEST_ROCR names their folder. Both tools write CSV files."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, measure, median, print_table

LAUNCHES = 30_000
CALLS = 400_000
WORK = {"start": (0, 0), "launches": (LAUNCHES, 0), "calls": (0, CALLS)}

WITH_USAGE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"result cpu_ms={(used.ru_utime + used.ru_stime) * 1e3} peak_kb={used.ru_maxrss}")
"""

# For each comparison, the options of rocprofv3 and of `keel run`.
SETTINGS: dict[str, tuple[list[str], list[str]]] = {
    "HIP calls, kernels and copies": (
        ["--hip-runtime-trace", "--kernel-trace", "--memory-copy-trace"],
        ["-p", "agent-topology,hip-tracer,hsa-tracer", "-s", "plugins.hsa-tracer.api=[]",
         "-s", "plugins.hsa-tracer.memory=false", "-s", "stacks.at_calls=false"]),
    "everything": (["--sys-trace"], []),
}


def sample(bench: Bench, tool: str, options: list[str], launches: int, calls: int) -> Sample:
    """Adds the CPU time and the peak memory of the whole run, with the writing of its files."""
    libraries = f"{os.environ['KEEL_TEST_ROCR']}:{bench.build / 'conda/rocm6/lib'}"
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "output")
        prefixes: dict[str, list[object]] = {
            "untraced": [],
            "rocprofv3": [os.environ["KEEL_TEST_ROCPROFV3"], *options, "-f", "csv", "-d", output,
                          "--"],
            "Keel": [bench.keel, "run", "-q", *options, "-f", "csv", "-o", output, "--"],
        }
        result = measure([sys.executable, "-c", WITH_USAGE, bench.build / "bin/keel-gpusim", "--",
                          "env", f"LD_LIBRARY_PATH={libraries}", *prefixes[tool],
                          bench.program("bench-host-time-rocm6"), launches, calls],
                         {"ROCR_VISIBLE_DEVICES": 0})
        launcher_kb = result["parent_kb"] if tool == "Keel" else 0
        result["memory_mb"] = (result["peak_kb"] + launcher_kb) * 1024e-6
        for name, count in (("kernel_trace", launches), ("hip_api_trace", launches + calls)):
            rows = sum(file.read_bytes().count(b"\n") for file in output.rglob(f"*_{name}.csv"))
            if tool != "untraced" and rows < count:
                raise RuntimeError(f"{tool} has {rows} rows of {name}, and not {count}")
        return result


def figures(runs: dict[str, list[Sample]]) -> dict[str, float]:
    return {
        "a launch, on its thread (ns)": median(runs["launches"], "launch_ns"),
        "a call, on its thread (ns)": median(runs["calls"], "call_ns"),
        "start and exit, CPU (ms)": least(runs["start"], "cpu_ms"),
        f"{LAUNCHES} launches, all CPU (ms)": least(runs["launches"], "cpu_ms"),
        f"{CALLS} calls, all CPU (ms)": least(runs["calls"], "cpu_ms"),
        "peak memory at the start (MB)": median(runs["start"], "memory_mb"),
        "peak memory with the launches (MB)": median(runs["launches"], "memory_mb"),
    }


def run(bench: Bench) -> None:
    if not {"KEEL_TEST_ROCPROFV3", "KEEL_TEST_ROCR"} <= os.environ.keys():
        print("\nrocprofv3: skipped, as KEEL_TEST_ROCPROFV3 or KEEL_TEST_ROCR is not set")
        return
    cases: dict[tuple[str, str], list[str]] = {("untraced", ""): []}
    for setting, (theirs, ours) in SETTINGS.items():
        cases.update({("rocprofv3", setting): theirs, ("Keel", setting): ours})
    samples = bench.take_turns({(case, work): partial(sample, bench, case[0], options, *counts)
                                for work, counts in WORK.items()
                                for case, options in cases.items()})
    found = {case: figures({work: samples[case, work] for work in WORK}) for case in cases}
    for setting in SETTINGS:
        rows = []
        for what, alone in found["untraced", ""].items():
            theirs_added = found["rocprofv3", setting][what] - alone
            ours_added = found["Keel", setting][what] - alone
            rows.append([what, f"{alone:.0f}", f"{theirs_added:.0f}", f"{ours_added:.0f}"])
            bench.at_most(f"{setting}, {what}: added over rocprofv3's", ours_added / theirs_added,
                          0.5)
        print_table(f"Recording {setting}", ["", "untraced", "rocprofv3 adds", "Keel adds"], rows)
