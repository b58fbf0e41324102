"""What the ompt plugin adds to each callback, beside EZTrace and a tool that only stamps."""

import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, measure, median, print_table

# Each writes several buffers' worth of events, so that the disk's share of the cost is in it.
LOADS = {"regions": 800_000, "barriers": 1_500_000, "dynamic": 200_000, "locks": 1_500_000,
         "critical": 1_500_000, "fib": 28, "untied": 27, "depend": 26}
RECURSIVE = ("fib", "untied", "depend")


def under_floor(bench: Bench, mode: str, argv: list[object]) -> Sample:
    return measure(argv, {"OMP_FLOOR": mode,
                          "OMP_TOOL_LIBRARIES": bench.program("libomp-floor.so")})


def under_keel(bench: Bench, settings: str, argv: list[object]) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "keel.toml"
        config.write_text(f'[output]\ndirectory = "{scratch}/trace"\n{settings}')
        return measure(argv, {"LD_PRELOAD": bench.core, "KEEL_CONFIG": config})


def under_eztrace(bench: Bench, argv: list[object]) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        libraries = next((bench.build / "eztrace").rglob("libeztrace-ompt.so")).parent
        return measure(argv, {"LD_LIBRARY_PATH": libraries, "LD_PRELOAD": "libeztrace-ompt.so",
                              "EZTRACE_TRACE": "ompt", "EZTRACE_TRACE_DIR": scratch})


def compare(bench: Bench, load: str, threads: int) -> dict[str, list[Sample]]:
    size = LOADS[load]
    if threads > 1:  # threads that meet are many times slower
        size = size - 4 if load in RECURSIVE else size // 20
    argv = [bench.program("omp-load"), load, threads, size]
    return bench.take_turns({
        "none": partial(measure, argv, {"OMP_TOOL": "disabled"}),
        "empty": partial(under_floor, bench, "empty", argv),
        "stamp": partial(under_floor, bench, "stamp", argv),
        "keel": partial(under_keel, bench, "", argv),
        "eztrace": partial(under_eztrace, bench, argv)})


def run(bench: Bench) -> None:
    # With one thread no cache line moves between cores, so the minima are steady.
    rows = []
    for load, size in LOADS.items():
        callbacks = under_floor(bench, "count", [bench.program("omp-load"), load, 1,
                                                 size])["callbacks"]
        ms = {tool: least(samples, "wall_ms") for tool, samples in compare(bench, load, 1).items()}
        ns = {tool: (ms[tool] - ms["none"]) * 1e6 / callbacks for tool in ms}
        rows.append([load, f"{callbacks:,.0f}", f"{ms['none']:.1f}",
                     *(f"{ns[tool]:.1f}" for tool in ("empty", "stamp", "keel", "eztrace")),
                     f"{ms['keel'] / ms['none']:.2f}"])
        bench.at_most(f"OMPT {load}: ns a callback above stamp-and-store",
                      ns["keel"] - ns["stamp"], 10)
        bench.at_most(f"OMPT {load}: Keel's cost / EZTrace's", ns["keel"] / ns["eztrace"], 1)
    print_table("OMPT, 1 thread: ns added to each callback (minima)",
                ["load", "callbacks", "no tool, ms", "empty tool", "stamp-and-store", "Keel",
                 "EZTrace", "Keel's slowdown"], rows)

    rows = []
    for load in LOADS:
        ms = {tool: median(samples, "wall_ms") for tool, samples in compare(bench, load, 2).items()}
        rows.append([load, f"{ms['none']:.1f}",
                     *(f"{ms[tool] / ms['none']:.2f}" for tool in ("stamp", "keel", "eztrace"))])
    print_table("OMPT, 2 threads: slowdown (medians)",
                ["load", "no tool, ms", "stamp-and-store", "Keel", "EZTrace"], rows)
