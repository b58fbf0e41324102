"""kfd-uvm: the speed of its parser, and the event rate that it takes through the driver's FIFO."""

import os
import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, measure, median, print_table

RATES = [3_000, 10_000, 30_000, 100_000, 1_000_000]
STORM_SECONDS = 0.2


def parsing(bench: Bench) -> None:
    samples = [measure([bench.program("bench-kfd-parse")]) for _ in range(bench.rounds)]
    peer = median(samples, "sscanf")
    names = {"parser": "Keel's parser", "pairing": "with pairing", "sscanf": "sscanf"}
    print_table("Parsing KFD's event lines", ["", "million lines/s", "times sscanf"],
                [[name, f"{median(samples, key):.1f}", f"{median(samples, key) / peer:.1f}"]
                 for key, name in names.items()])
    bench.at_least("KFD lines parsed, millions a second", median(samples, "parser"), 5)


def storm(bench: Bench, reader: str, rate: int, cores: list[int]) -> Sample:
    """The simulated driver writes lines at `rate`, and counts those that its FIFO drops."""
    with tempfile.TemporaryDirectory() as folder:
        prefix: list[object] = [bench.keel, "run", "-q", "-p", "kfd-uvm", "-s", "output.formats=[]",
                                "-o", Path(folder) / "trace", "--"]
        if reader != "Keel":
            prefix = ["env", f"LD_LIBRARY_PATH={newer_runtime(bench)}",
                      f"HSA_SVM_PROFILE={folder}/log"]
        return measure([bench.build / "bin/keel-gpusim", "--linux", "6.1", "--", *prefix,
                        bench.program("kfd-paging"), "storm", rate, STORM_SECONDS, *cores])


def newer_runtime(bench: Bench) -> Path:
    return bench.build / "conda/rocm6/lib"


def fifo(bench: Bench, placement: str, cores: list[int]) -> None:
    readers = ["Keel"] + (["ROCr's HSA_SVM_PROFILE"] if newer_runtime(bench).exists() else [])
    samples = bench.take_turns({(reader, rate): partial(storm, bench, reader, rate, cores)
                                for rate in RATES for reader in readers})
    rows = []
    highest = dict.fromkeys(readers, 0.0)
    for (reader, rate), runs in samples.items():
        reached = median(runs, "lines_per_second")
        clean = sum(run["dropped"] == 0 for run in runs)
        lost = sum(run["dropped"] for run in runs) / sum(run["lines"] for run in runs)
        rows.append([reader, f"{rate:,}", f"{reached:,.0f}", f"{clean} of {len(runs)}",
                     f"{lost:.2%}"])
        if 2 * clean > len(runs):
            highest[reader] = max(highest[reader], reached)
    print_table(f"Storms of {STORM_SECONDS} s through a simulated 1 KiB FIFO, {placement}",
                ["reader", "lines/s asked", "reached", "runs with no loss", "lines lost"], rows)
    print_table("The highest rate at which most runs lose nothing", ["reader", "lines/s"],
                [[reader, f"{rate:,.0f}"] for reader, rate in highest.items()])


def run(bench: Bench) -> None:
    parsing(bench)
    if not bench.program("kfd-paging").exists():
        return
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) > 1:
        fifo(bench, "the reader on a core of its own", [cores[-1], cores[0]])
    fifo(bench, "the reader on the busy core", [cores[0], cores[0]])
