"""What tracing adds to a kernel dispatch, on the launching thread, over the simulated driver."""

import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, measure, median, print_table

KEYS = ["bare_ns", "bare_mean_ns", "signalled_ns", "signalled_mean_ns", "wake_ns"]


def launch(bench: Bench, libraries: str, how: str) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        prefixes: dict[str, list[object]] = {
            "untraced": [],
            "pass-through": [f"HSA_TOOLS_LIB={bench.program('libpass-through-tool.so')}"],
            "hsa-tracer": [bench.keel, "run", "-q", "-p", "hsa-tracer", "-s", "output.formats=[]",
                           "-o", Path(scratch) / "trace", "--"],
        }
        return measure([bench.build / "bin/keel-gpusim", "--", "env",
                        f"LD_LIBRARY_PATH={libraries}", *prefixes[how],
                        bench.program("bench-dispatch"), bench.program("kernels-gfx90a.hsaco")])


def run(bench: Bench) -> None:
    if not bench.program("bench-dispatch").exists():
        print("dispatch: skipped, since the GPU tests were not built")
        return
    runtimes = {"the system's ROCr": ""}
    if (newer := bench.build / "conda/rocm6/lib").exists():
        runtimes["ROCr 6.3.3"] = str(newer)
    for runtime, libraries in runtimes.items():
        samples = bench.take_turns({how: partial(launch, bench, libraries, how)
                                    for how in ["untraced", "pass-through", "hsa-tracer"]})
        print_table(f"CPU time of one dispatch on {runtime}, in ns",
                    ["", "no signal", "with warm-up", "the program's signal", "with warm-up",
                     "kernel's end to wake-up (elapsed)"],
                    [[how, *(f"{median(runs, key):.0f}" for key in KEYS)]
                     for how, runs in samples.items()])
        added = max(median(samples["hsa-tracer"], key) - median(samples["pass-through"], key)
                    for key in ["bare_ns", "signalled_ns"])
        bench.at_most(f"us added to a dispatch beyond a pass-through queue, {runtime}",
                      added / 1000, 1)
