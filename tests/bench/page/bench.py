"""The HTML page: its size, and how fast it opens and zooms in headless Chromium."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from export.release import SOURCE
from harness import Bench, Sample, least, median, output, print_table
from path.bench import MANY, job
from report.bench import EVENTS_PER_STEP, usage

# A redraw lasts from the key's handlers to the end of the next frame's painting, less the wait for
# that frame. Half of the keys zoom in, from the whole run, and half zoom out again.
USE = """
    const seen = {open_ms: await opened, redraws: []};
    const switched = performance.now();
    await go("view=timeline");
    seen.switch_ms = performance.now() - switched;
    await key("0");
    for (let step = 0; step < 40; ++step) {
        let frame;
        requestAnimationFrame(() => { frame = performance.now(); });
        const start = performance.now();
        document.dispatchEvent(new KeyboardEvent("keydown", {key: step < 20 ? "w" : "s"}));
        const handled = performance.now() - start;
        await drawn();
        seen.redraws.push(handled + performance.now() - frame);
    }
    return seen;"""


def use(page: Path) -> Sample:
    browser = [sys.executable, "-B", SOURCE / "tests/browser/use_page.py"]
    seen = json.loads(output([*browser, page, USE]))
    return {"open_ms": seen["open_ms"], "switch_ms": seen["switch_ms"],
            "usual_ms": statistics.median(seen["redraws"]), "slowest_ms": max(seen["redraws"])}


def training(bench: Bench, folder: Path) -> Path:
    output([bench.keel, "run", "-q", "-f", "none", "-p", "", "-o", folder / "training", "--",
            bench.program("training-bench"), MANY // EVENTS_PER_STEP, 3])
    return folder / "training"


def run(bench: Bench) -> None:
    cases: dict[str, Callable[[Path], Path]] = {
        "h100-train": lambda _: SOURCE / "tests/traces/h100-train",
        "100 million GPU events": partial(training, bench),
        "4,096 ranks, 10 million events": lambda folder: job(bench, folder, 4096, MANY // 10)}
    rows = []
    for name, make in cases.items():
        with tempfile.TemporaryDirectory(dir=bench.build) as folder:
            trace, page = make(Path(folder)), Path(folder, "page.html")
            text = usage([bench.keel, "report", trace])
            made = usage([bench.keel, "report", trace, "--html", page])
            megabytes = page.stat().st_size / 1e6
            uses = bench.take_turns({name: partial(use, page)})[name]
        figures = [median(uses, key) for key in ("open_ms", "switch_ms", "usual_ms")]
        figures.append(least(uses, "slowest_ms"))
        rows.append([name, f"{megabytes:.1f}", *(f"{ms:.0f}" for ms in figures),
                     f"{made['seconds'] / text['seconds']:.1f}", f"{made['peak_mb']:.0f}"])
        bench.at_most(f"page, MB: {name}", megabytes, 5)
        bench.at_most(f"page, ms to open: {name}", figures[0], 1000)
        bench.at_most(f"page, ms for the slowest zoom: {name}", figures[3], 50)
    print_table("The HTML page", ["trace", "MB", "ms to open", "to show the timeline",
                                  "for a usual zoom", "for the slowest",
                                  "time to write / the text's", "peak MB"], rows)
