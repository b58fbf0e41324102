"""OpenMP while Keel is paused, beside a tool whose callbacks return at once."""

import re
import shutil
import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, measure, print_table

# The size for timing, and a smaller one for counting instructions.
LOADS = {"regions": (300_000, 20_000), "barriers": (1_500_000, 50_000), "dynamic": (200_000, 5_000),
         "locks": (1_500_000, 50_000), "critical": (1_500_000, 50_000), "fib": (27, 20),
         "untied": (26, 20), "depend": (25, 19)}


def run_load(bench: Bench, tool: str, load: str, size: int, counted: bool = False) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        config, counts = Path(scratch) / "keel.toml", Path(scratch) / "counts"
        config.write_text(f'[output]\ndirectory = "{scratch}/trace"\n'
                          "[plugins.recording]\nstart_paused = true\n")
        variables = ([f"LD_PRELOAD={bench.core}", f"KEEL_CONFIG={config}"] if tool == "keel" else
                     ["OMP_FLOOR=empty", f"OMP_TOOL_LIBRARIES={bench.program('libomp-floor.so')}"])
        counter = ["valgrind", "--tool=cachegrind", "--cache-sim=no", "--trace-children=yes",
                   f"--cachegrind-out-file={counts}"] if counted else []
        sample = measure([*counter, "env", *variables, bench.program("omp-load"), load, 1, size])
        if counted:
            sample["instructions"] = float(re.findall(r"summary: (\d+)", counts.read_text())[0])
        return sample


def instructions(bench: Bench, tool: str, load: str, size: int) -> float:
    """Those of the load alone, without the start and the exit."""
    whole, start = (run_load(bench, tool, load, n, True)["instructions"] for n in (size, 1))
    return whole - start


def run(bench: Bench) -> None:
    rows = []
    for load, (size, small) in LOADS.items():
        samples = bench.take_turns({tool: partial(run_load, bench, tool, load, size)
                                    for tool in ("empty", "keel")})
        empty, keel = (least(samples[tool], "wall_ms") for tool in ("empty", "keel"))
        counted = "-"
        if shutil.which("valgrind"):
            floor, paused = (instructions(bench, tool, load, small) for tool in ("empty", "keel"))
            counted = f"{paused / floor:.3f}"
        rows.append([load, f"{empty:.1f}", f"{keel:.1f}", f"{keel / empty:.3f}", counted])
        bench.at_most(f"OMPT {load}, paused: time over that with empty hooks", keel / empty, 1.02)
    print_table("OMPT while paused, 1 thread (minima)",
                ["load", "empty hooks, ms", "Keel paused, ms", "time ratio", "instruction ratio"],
                rows)
