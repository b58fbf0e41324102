"""How fast the report reads, beside the release and babeltrace2, and how it scales."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from json import loads
from pathlib import Path

from export.release import release_keel
from harness import Bench, Sample, least, output, print_table
from span.bench import lttng_daemon, with_lttng

SPANS = 10_000_000
PEER_SPANS = 1_000_000
RANKS = 1000
EVENTS_PER_STEP = 772  # of training-bench
DEPTHS = (10, 1000)


def usage(argv: Sequence[object], cores: int = 1) -> Sample:
    """The wall time and peak memory of a command that is held to that many cores."""
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    start = time.perf_counter()
    child = subprocess.Popen(["taskset", "-c", allowed, *map(str, argv)],
                             stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise RuntimeError(f"{argv} exited with {child.returncode}")
    return {"seconds": time.perf_counter() - start, "peak_mb": used.ru_maxrss * 1024e-6}


class Traces:
    """Records traces with the release, so that both it and this build can read them."""

    def __init__(self, bench: Bench, folder: Path) -> None:
        self.bench = bench
        self.folder = folder
        self.release = release_keel(bench)

    def record(self, program: str, *arguments: object, plugins: str = "") -> Path:
        trace = Path(tempfile.mkdtemp(dir=self.folder))
        output([self.release, "run", "-q", "-f", "none", "-p", plugins, "-o", trace, "--",
                self.bench.program(program), *arguments])
        return trace

    def training(self, events: int, depth: int = 3) -> Path:
        return self.record("training-bench", events // (EVENTS_PER_STEP + depth - 3), depth)

    def events_in(self, trace: Path) -> int:
        return int(loads(output([self.bench.keel, "report", "--json", trace]))["events"])


def with_copies(trace: Path, processes: int) -> Path:
    """Copies of one process's files, which cost a reader as much as real ranks do."""
    for file in [*trace.glob("*.meta"), *trace.glob("*.log")]:
        for rank in range(1, processes):
            shutil.copy(file, trace / f"rank{rank}-{file.name}")
    return trace


def beside_the_release(bench: Bench, traces: Traces) -> None:
    kinds = {
        "GPU events in ranges": (traces.training(SPANS), 2),
        "OpenMP tasks": (traces.record("omp-load", "fib", 2, 29, plugins="ompt"), 2),
        "Untied OpenMP tasks": (traces.record("omp-load", "untied", 2, 28, plugins="ompt"), 2),
        "Short OpenMP regions": (traces.record("omp-load", "regions", 2, 10**6, plugins="ompt"), 1),
        "Bare spans": (traces.record("span-bench", 1, SPANS), 1),
        "Bare ranges": (traces.record("export-markers", "spans", SPANS, plugins="markers"), 1),
        f"Bare spans of {RANKS} processes": (
            with_copies(traces.record("span-bench", 1, SPANS // RANKS), RANKS), 1)}
    keels = (traces.release, bench.keel)
    samples = bench.take_turns({(name, keel): partial(usage, [keel, "report", trace])
                                for name, (trace, _) in kinds.items() for keel in keels})
    rows = []
    for name, (trace, target) in kinds.items():
        events = traces.events_in(trace)
        old, new = (least(samples[name, keel], "seconds") for keel in keels)
        rows.append([name, f"{events:,}", f"{events / old / 1e6:.1f}", f"{events / new / 1e6:.1f}",
                     f"{old / new:.2f}",
                     *(f"{least(samples[name, keel], 'peak_mb'):.0f}" for keel in keels)])
        bench.at_least(f"report / the release's speed: {name}", old / new, target)
    print_table("Reading on one core", ["trace", "events", "million a second, release", "now",
                                        "ratio", "peak MB, release", "now"], rows)


def scaling(bench: Bench, traces: Traces) -> None:
    job = with_copies(traces.training(SPANS // 4), 4)
    shallow, deep = (traces.training(SPANS // 2, depth) for depth in DEPTHS)
    cases = {"4 GPU processes, one core": (job, 1), "4 GPU processes, two cores": (job, 2),
             f"Ranges {DEPTHS[0]} deep": (shallow, 1), f"Ranges {DEPTHS[1]} deep": (deep, 1),
             "Bare spans": (traces.record("span-bench", 1, 10 * SPANS), 1),
             "GPU events in ranges": (traces.training(10 * SPANS), 1),
             "OpenMP tasks": (traces.record("omp-load", "fib", 2, 34, plugins="ompt"), 1)}
    samples = bench.take_turns({name: partial(usage, [bench.keel, "report", trace], cores)
                                for name, (trace, cores) in cases.items()}, min(bench.rounds, 3))
    events = {name: traces.events_in(trace) for name, (trace, _) in cases.items()}
    rates = {name: events[name] / least(samples[name], "seconds") / 1e6 for name in cases}
    print_table("Scaling", ["trace", "events", "million a second", "peak MB"],
                [[name, f"{events[name]:,}", f"{rates[name]:.1f}",
                  f"{least(samples[name], 'peak_mb'):.0f}"] for name in cases])
    one_core, two_cores, shallow_name, deep_name, *largest = cases
    bench.at_least("report, two cores / one", rates[two_cores] / rates[one_core], 1.6)
    bench.at_most(f"report, time at depth {DEPTHS[1]} / at depth {DEPTHS[0]}",
                  rates[shallow_name] / rates[deep_name], 1.2)
    for name in largest:
        bench.at_most(f"report of 100 million events, MB: {name}",
                      least(samples[name], "peak_mb"), 512)


def beside_babeltrace(bench: Bench, traces: Traces) -> None:
    with lttng_daemon():
        with_lttng(bench, 1, PEER_SPANS, traces.folder / "ctf")
    peer = ["babeltrace2", traces.folder / "ctf", "-c", "sink.utils.counter", "-p", "step=+0"]
    ours = [bench.keel, "report", traces.record("span-bench", 1, SPANS)]
    samples = bench.take_turns({"peer": partial(usage, peer), "ours": partial(usage, ours)}, 3)
    ratio = least(samples["peer"], "seconds") / least(samples["ours"], "seconds")
    bench.at_least("report / babeltrace2 only counting", ratio * SPANS / PEER_SPANS, 5)


def run(bench: Bench) -> None:
    """KEEL_BENCH_REPORT names the parts to run, if not all."""
    for part in (beside_the_release, scaling, beside_babeltrace):
        if part.__name__ in os.environ.get("KEEL_BENCH_REPORT", part.__name__):
            with tempfile.TemporaryDirectory(dir=bench.build) as folder:
                part(bench, Traces(bench, Path(folder)))
