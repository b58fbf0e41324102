"""How fast each format exports, how large it is and how much memory it takes.

The Perfetto export is also measured beside the release's. KEEL_BENCH_EXPORT chooses among the parts
"release", "formats" and "viewer"; by default all run.
"""

import functools
import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Bench, Sample, least, output, print_table

from .release import SOURCE, differences_in_perfetto, release_keel

FORMATS = ["perfetto", "jsonl", "chrome", "csv", "sqlite", "otf2"]
SPANS = 3_000_000
GPU_ROUNDS = 100_000
EVENTS_PER_GPU_ROUND = 11


def run_keel(keel: Path, *arguments: object) -> Sample:
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in (keel, *arguments)],
                               stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    assert process.stderr
    with process.stderr:
        messages = process.stderr.read().decode()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise RuntimeError(f"keel {arguments} exited with {process.returncode}:\n{messages}")
    return {"seconds": time.perf_counter() - start, "cpu_seconds": usage.ru_utime + usage.ru_stime,
            "peak_mb": usage.ru_maxrss / 1024}


def export(keel: Path, trace: Path, format_name: str) -> Sample:
    folder = trace.with_name("output")
    folder.mkdir()
    sample = run_keel(keel, "export", trace, "-f", format_name, "-o", folder / format_name)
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
    cases = {name: functools.partial(export, bench.keel, trace, name) for name in FORMATS}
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


def compare_formats(bench: Bench, folder: Path) -> None:
    compare(bench, "GPU events with fields and arrows",
            record(bench, folder / "gpu", "gpu", GPU_ROUNDS), GPU_ROUNDS * EVENTS_PER_GPU_ROUND)
    small = compare(bench, "spans", record(bench, folder / "spans", "spans", SPANS), SPANS)
    trace = record(bench, folder / "large", "spans", 10 * SPANS)
    large = min((export(bench.keel, trace, "perfetto") for _ in range(min(bench.rounds, 3))),
                key=lambda sample: sample["seconds"])
    bench.at_most("Perfetto export of ten times the spans, time ratio",
                  large["seconds"] / small["seconds"], 12)
    bench.at_most(f"Perfetto export of {10 * SPANS:,} spans, peak MB", large["peak_mb"], 256)


def record_with(keel: Path, trace: Path, *program: object) -> Path:
    output([keel, "run", "-q", "-f", "none", "-p", "markers", "-o", trace, "--", *program])
    return trace


def training_run(folder: Path) -> Path:
    shutil.copytree(SOURCE / "tests/traces/h100-train", folder / "h100-train")
    return folder / "h100-train"


def compare_with_release(bench: Bench, folder: Path) -> None:
    """The release records the traces, so that both can read them."""
    release = release_keel(bench)
    spans = {count: record_with(release, folder / f"{count:,} bare spans",
                                bench.program("export-markers"), "spans", count)
             for count in (SPANS, 10 * SPANS)}
    rows = []
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(cores)[:2])
    for trace, most_bytes, rounds in ((training_run(folder), 20, 30),
                                      (spans[SPANS], 12, 5),
                                      (spans[10 * SPANS], 12, min(bench.rounds, 3))):
        events = json.loads(output([bench.keel, "report", trace, "--json"]))["events"]
        samples = bench.take_turns(
            {"release": functools.partial(export, release, trace, "perfetto"),
             "this build": functools.partial(export, bench.keel, trace, "perfetto")}, rounds)
        ratios = {name: least(runs, "seconds") / least(samples["release"], "seconds")
                  for name, runs in samples.items()}
        rows += [[trace.name, name, f"{least(runs, 'seconds'):.3f}", f"{ratios[name]:.2f}",
                  f"{least(runs, 'cpu_seconds'):.3f}", f"{runs[0]['bytes'] / events:.1f}",
                  f"{least(runs, 'peak_mb'):.0f}"] for name, runs in samples.items()]
        bench.at_most(f"Perfetto export of {trace.name}, bytes an event",
                      samples["this build"][0]["bytes"] / events, most_bytes)
        bench.at_most(f"Perfetto export of {trace.name}, time / release's",
                      ratios["this build"], 0.5)
    print_table(f"The Perfetto export on {len(os.sched_getaffinity(0))} cores, at best",
                ["trace", "Keel", "s", "time / release's", "CPU s", "bytes/event", "peak MB"], rows)
    os.sched_setaffinity(0, cores)


def compare_in_viewer(bench: Bench, folder: Path) -> None:
    perfetto = bench.build / "conda/perfetto"
    if not perfetto.exists():
        print("\nPerfetto's UI is not installed, so the exports are not compared in it.")
        return
    release = release_keel(bench)
    events = bench.program("export-events")
    pairs = []
    for trace in (training_run(folder), record_with(release, folder / "shapes", events, "shapes"),
                  record_with(release, folder / "counters", events, "gpu", 1000)):
        pairs.append((trace.with_suffix(".release.pftrace"), trace.with_suffix(".pftrace")))
        for keel, path in zip((release, bench.keel), pairs[-1]):
            output([keel, "export", trace, "-o", path])
    rows = differences_in_perfetto(perfetto, pairs)
    print_table("What Perfetto's trace processor reads from the release's export and from ours",
                ["trace", "table", "rows", "rows that differ"], rows)
    bench.at_most("Perfetto's tables that differ from the release's",
                  sum(row[-1] != 0 for row in rows), 0)


def run(bench: Bench) -> None:
    # The viewer's part comes last. It makes this process large, and a child's peak memory includes
    # that of its parent at the fork.
    parts = {"release": compare_with_release, "formats": compare_formats,
             "viewer": compare_in_viewer}
    for part in os.environ.get("KEEL_BENCH_EXPORT", ",".join(parts)).split(","):
        if part not in parts:
            raise SystemExit(f"KEEL_BENCH_EXPORT takes {', '.join(parts)}, not {part!r}")
        # Not in /tmp, which is often memory.
        with tempfile.TemporaryDirectory(dir=bench.build) as name:
            parts[part](bench, Path(name))
