"""How fast each format exports, how large it is and how much memory it takes."""

import functools
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Bench, Sample, least, output, print_table

FORMATS = ["perfetto", "jsonl", "chrome", "csv", "sqlite"]
SPANS = 3_000_000
GPU_ROUNDS = 100_000
EVENTS_PER_GPU_ROUND = 11


def run_keel(bench: Bench, *arguments: object) -> Sample:
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in (bench.keel, *arguments)],
                               stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise RuntimeError(f"keel {arguments} exited with {process.returncode}")
    return {"seconds": time.perf_counter() - start, "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_mb": usage.ru_maxrss / 1024}


def export(bench: Bench, trace: Path, format_name: str) -> Sample:
    folder = trace.with_name("output")
    folder.mkdir()
    sample = run_keel(bench, "export", trace, "-f", format_name, "-o", folder / format_name)
    sample["bytes"] = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    shutil.rmtree(folder)
    return sample


def record(bench: Bench, trace: Path, mode: str, count: int) -> Path:
    config = trace.with_suffix(".toml")
    config.write_text("enable = []\n[output]\nformats = []\n")
    output([bench.keel, "run", "-q", "-c", config, "-o", trace, "--",
            bench.program("export-events"), mode, count])
    return trace


def compare(bench: Bench, what: str, trace: Path, events: int) -> Sample:
    """Returns the Perfetto export's best figures."""
    cases = {name: functools.partial(export, bench, trace, name) for name in FORMATS}
    samples = bench.take_turns(cases, min(bench.rounds, 3))
    print_table(f"Exporting {events:,} {what}",
                ["format", "million events/s", "CPU ns/event", "time / JSONL's", "bytes/event",
                 "peak MB"],
                [[name, f"{events / least(runs, 'seconds') / 1e6:.2f}",
                  f"{least(runs, 'cpu_seconds') / events * 1e9:.0f}",
                  f"{least(runs, 'seconds') / least(samples['jsonl'], 'seconds'):.2f}",
                  f"{runs[0]['bytes'] / events:.0f}", f"{least(runs, 'peak_mb'):.0f}"]
                 for name, runs in samples.items()])
    best = {key: least(samples["perfetto"], key) for key in ("seconds", "peak_mb")}
    bench.at_least(f"Perfetto export of {what}, million a second",
                   events / best["seconds"] / 1e6, 3)
    return best


def run(bench: Bench) -> None:
    # Not in /tmp, which is often memory.
    with tempfile.TemporaryDirectory(dir=bench.build) as name:
        folder = Path(name)
        compare(bench, "GPU events with fields and arrows",
                record(bench, folder / "gpu", "gpu", GPU_ROUNDS), GPU_ROUNDS * EVENTS_PER_GPU_ROUND)
        small = compare(bench, "spans", record(bench, folder / "spans", "spans", SPANS), SPANS)
        trace = record(bench, folder / "large", "spans", 10 * SPANS)
        large = min((export(bench, trace, "perfetto") for _ in range(min(bench.rounds, 3))),
                    key=lambda sample: sample["seconds"])
        bench.at_most("Perfetto export of ten times the spans, time ratio",
                      large["seconds"] / small["seconds"], 12)
        bench.at_most(f"Perfetto export of {10 * SPANS:,} spans, peak MB", large["peak_mb"], 256)
