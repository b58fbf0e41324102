"""How fast the report reads, beside babeltrace2 on the same spans, and how it scales."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from export.bench import EVENTS_PER_GPU_ROUND, GPU_ROUNDS, record as record_events
from harness import Bench, Sample, least, output, print_table
from span.bench import lttng_daemon, with_lttng

SPANS = 10_000_000
PEER_SPANS = 1_000_000
RANKS = 1000


def usage(argv: Sequence[object]) -> Sample:
    """The wall time and peak memory of a command that is held to one core."""
    core = min(os.sched_getaffinity(0))
    start = time.perf_counter()
    child = subprocess.Popen(["taskset", "-c", str(core), *map(str, argv)],
                             stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise RuntimeError(f"{argv} exited with {child.returncode}")
    return {"seconds": time.perf_counter() - start, "peak_mb": used.ru_maxrss * 1024e-6}


def record(bench: Bench, directory: Path, spans: int) -> Path:
    output([bench.keel, "run", "-q", "-f", "none", "-o", directory, "--",
            bench.program("span-bench"), 1, spans])
    return directory


def many_ranks(bench: Bench, directory: Path) -> Path:
    """Copies of one process's files, which cost a reader as much as real ranks do."""
    record(bench, directory, 10_000)
    for file in [*directory.glob("*.meta"), *directory.glob("*.log")]:
        for rank in range(1, RANKS):
            shutil.copy(file, directory / f"rank{rank}-{file.name}")
    return directory


def run(bench: Bench) -> None:
    with tempfile.TemporaryDirectory(dir=bench.build) as folder:
        scratch = Path(folder)
        with lttng_daemon():
            with_lttng(bench, 1, PEER_SPANS, scratch / "ctf")
        small = record(bench, scratch / "small", SPANS)
        large = record(bench, scratch / "large", 10 * SPANS)
        ranks = many_ranks(bench, scratch / "ranks")
        gpu = record_events(bench, scratch / "gpu", "gpu", GPU_ROUNDS)
        paging = record_events(bench, scratch / "paging", "paging", GPU_ROUNDS)
        cases: dict[str, tuple[int, list[object]]] = {
            "babeltrace2, counting": (PEER_SPANS, ["babeltrace2", scratch / "ctf", "-c",
                                                   "sink.utils.counter", "-p", "step=+0"]),
            "keel report": (SPANS, [bench.keel, "report", small]),
            "keel report, ten times": (10 * SPANS, [bench.keel, "report", large]),
            f"keel report, {RANKS} processes": (10_000 * RANKS, [bench.keel, "report", ranks]),
            "keel report, GPU events in ranges": (GPU_ROUNDS * EVENTS_PER_GPU_ROUND,
                                                  [bench.keel, "report", gpu]),
            "keel report, and page events": (GPU_ROUNDS * (EVENTS_PER_GPU_ROUND + 2),
                                             [bench.keel, "report", paging])}
        samples = bench.take_turns(
            {name: partial(usage, argv) for name, (_, argv) in cases.items()}, min(bench.rounds, 3))

    rates = {name: spans / least(samples[name], "seconds") / 1e6
             for name, (spans, _) in cases.items()}
    print_table("Reading on one core", ["reader", "events", "million a second", "peak MB"],
                [[name, f"{spans:,}", f"{rates[name]:.1f}",
                  f"{least(samples[name], 'peak_mb'):.0f}"]
                 for name, (spans, _) in cases.items()])
    peer, report, tenfold, processes, *_ = cases
    bench.at_least("report, million events a second", rates[report], 10)
    bench.at_least(f"report of {RANKS} processes, million events a second", rates[processes], 10)
    bench.at_least("report / babeltrace2", rates[report] / rates[peer], 5)
    bench.at_most("report, time for ten times the events", 10 * rates[report] / rates[tenfold], 12)
    bench.at_most("report of 100 million events, MB", least(samples[tenfold], "peak_mb"), 256)
    bench.at_most(f"report of {RANKS} processes, MB", least(samples[processes], "peak_mb"), 256)
