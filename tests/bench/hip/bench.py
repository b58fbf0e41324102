"""What hip-tracer and markers add to a call, on the real HIP runtimes over keel-gpusim.

These are times of the calling thread, and say nothing about a GPU."""

import tempfile
from functools import partial
from typing import Optional

from harness import Bench, Sample, least, measure, print_table

CALLS = {"get_device": "hipGetDevice", "stream_flags": "hipStreamGetFlags",
         "launch": "kernel launch", "range": "roctx push and pop"}
OURS = "hip-tracer,markers"


def sample(bench: Bench, newer: bool, shims: bool = False, plugins: Optional[str] = None,
           paused: bool = False) -> Sample:
    """`plugins` is None for no Keel, and empty for the default ones."""
    env: dict[str, object] = {}
    if newer:
        env["LD_LIBRARY_PATH"] = bench.build / "conda/rocm6/lib"
    if shims:
        env["LD_PRELOAD"] = " ".join(str(bench.build / f"lib/keel/shims/libkeel-{name}.so")
                                     for name in ("hip", "markers"))
    with tempfile.TemporaryDirectory() as folder:
        argv: list[object] = [bench.build / "bin/keel-gpusim", "--"]
        if plugins is not None:
            argv += [bench.keel, "run", "-q", "-o", f"{folder}/trace", "-s", "output.formats=[]",
                     *(["-p", plugins] if plugins else []), "--"]
        argv.append(bench.program("bench-hip-rocm6" if newer else "bench-hip"))
        return measure([*argv, *(["paused"] if paused else [])], env)


def run_on(bench: Bench, name: str, newer: bool) -> None:
    case = partial(sample, bench, newer)
    samples = bench.take_turns({
        "untraced": case,
        "shims alone": partial(case, shims=True),
        "paused": partial(case, plugins=OURS, paused=True),
        "recording": partial(case, plugins=OURS),
        "all plugins, paused": partial(case, plugins="", paused=True),
        "all plugins, recording": partial(case, plugins=""),
    })
    ns = {how: {key: least(runs, key) for key in CALLS if key in runs[0]}
          for how, runs in samples.items()}
    print_table(f"{name}: ns a call", ["", *CALLS.values()],
                [[how, *(f"{times[key]:.1f}" if key in times else "-" for key in CALLS)]
                 for how, times in ns.items()])
    for key in ("get_device", "stream_flags", "launch"):
        bench.at_most(f"{name}, {CALLS[key]}: paused over shims alone",
                      ns["paused"][key] / ns["shims alone"][key], 1.02)


def run(bench: Bench) -> None:
    for name, program in (("The system's HIP", "bench-hip"), ("HIP 6.3.3", "bench-hip-rocm6")):
        if bench.program(program).exists():
            run_on(bench, name, program.endswith("rocm6"))
        else:
            print(f"\n{name}: skipped, as {program} was not built")
