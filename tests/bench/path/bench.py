"""The report with its critical path, beside the release's without; and MPI calls beside EZTrace."""

import json
import os
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, median, mpirun, output, print_table
from report.bench import Traces, usage

MANY = 100_000_000
ROUND_TRIPS = 500_000


def job(bench: Bench, folder: Path, ranks: int, events: int) -> Path:
    trace = Path(tempfile.mkdtemp(dir=folder))
    output([bench.program("job-bench"), trace, ranks, events // ranks // 3])
    return trace


def reports(bench: Bench, traces: Traces) -> None:
    cases = {"GPU events": partial(traces.training),
             "MPI, 64 ranks": partial(job, bench, traces.folder, 64),
             "MPI, 4,096 ranks": partial(job, bench, traces.folder, 4096)}
    rows = []
    for name, make in cases.items():
        small, large = make(MANY // 10), make(MANY)
        samples = bench.take_turns({"release": partial(usage, [traces.release, "report", large]),
                                    "now": partial(usage, [bench.keel, "report", large]),
                                    "a tenth": partial(usage, [bench.keel, "report", small])},
                                   min(bench.rounds, 3))
        old, new, tenth = (least(runs, "seconds") for runs in samples.values())
        peak_mb = least(samples["now"], "peak_mb")
        rows.append([name, f"{old:.1f}", f"{new:.1f}", f"{tenth:.1f}", f"{peak_mb:.0f}"])
        bench.at_most(f"report / the release's time: {name}", new / old, 2)
        bench.at_most(f"report, MB: {name}", peak_mb, 512)
        bench.at_most(f"report, ten times the events: {name}", new / tenth, 12)
    print_table("The report of 100 million events, on one core",
                ["trace", "seconds, release", "now", "a tenth of the events", "peak MB"], rows)


def round_trip(bench: Bench, tracer: Sequence[object]) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        text = output([*mpirun(2, spinning=True),
                       *(str(word).replace("{out}", scratch) for word in tracer),
                       bench.program("mpi-waits-openmpi"), "ping_pong", ROUND_TRIPS])
    times = [json.loads(line)["all_ns"] for line in text.splitlines() if line.startswith("{")]
    return {"ns": max(times) / ROUND_TRIPS}


def ping_pong(bench: Bench, _: Traces) -> None:
    libraries = next((bench.build / "eztrace").rglob("libeztrace-openmpi.so")).parent
    tracers: dict[str, list[object]] = {
        "none": [],
        "Keel": [bench.keel, "run", "-q", "-f", "none", "-o", "{out}", "--"],
        "EZTrace": ["env", f"LD_LIBRARY_PATH={libraries}", "LD_PRELOAD=libeztrace-openmpi.so",
                    "EZTRACE_TRACE=openmpi", "EZTRACE_TRACE_DIR={out}"]}
    samples = bench.take_turns({name: partial(round_trip, bench, tracer)
                                for name, tracer in tracers.items()})
    # The host moves the two cores about, which makes a few rounds twice as fast as the others.
    ns = {name: median(runs, "ns") for name, runs in samples.items()}
    print_table("A ping-pong's round trip (medians)", ["tracer", "ns", "added"],
                [[name, f"{ns[name]:.0f}", f"{ns[name] - ns['none']:.0f}"] for name in ns])
    bench.at_most("ping-pong: Keel's cost / EZTrace's",
                  (ns["Keel"] - ns["none"]) / (ns["EZTrace"] - ns["none"]), 1)


def run(bench: Bench) -> None:
    """KEEL_BENCH_PATH names the parts to run, if not all."""
    for part in (reports, ping_pong):
        if part.__name__ in os.environ.get("KEEL_BENCH_PATH", part.__name__):
            with tempfile.TemporaryDirectory(dir=bench.build) as folder:
                part(bench, Traces(bench, Path(folder)))
