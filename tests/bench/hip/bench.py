"""What hip-tracer and markers add to a call, on the real HIP runtimes over keel-gpusim.

These are times of the calling thread, and say nothing about a GPU."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Optional

from export.release import release_keel
from harness import Bench, Sample, least, measure, median, print_table

CALLS = ["hipGetDevice", "hipStreamGetFlags", "hipLaunchKernel"]
OURS = "hip-tracer,markers"


def sample(bench: Bench, newer: bool, shims: bool = False, plugins: Optional[str] = None,
           paused: bool = False, pass_through: bool = False) -> Sample:
    """`plugins` is None for no Keel, and empty for the default ones."""
    env: dict[str, object] = {}
    if newer:
        env["LD_LIBRARY_PATH"] = bench.build / "conda/rocm6/lib"
    if pass_through:
        env["HSA_TOOLS_LIB"] = env["LD_PRELOAD"] = bench.program("libpass-through-tool.so")
        env["PASS_THROUGH_ON_REQUEST"] = 1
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


def launch_without_stack(bench: Bench, prefix: Optional[Path], settings: str = "") -> Sample:
    """With the HSA and HIP plugins of the Keel under `prefix`, or untraced."""
    with tempfile.TemporaryDirectory() as folder:
        env: dict[str, object] = {}
        if prefix is not None:
            config = Path(folder) / "keel.toml"
            config.write_text('enable = ["hsa-tracer", "hip-tracer"]\n'
                              f'output.directory = "{folder}/trace"\n{settings}')
            core = prefix / "lib/libkeel.so"
            env = {"KEEL_CONFIG": config, "HSA_TOOLS_LIB": core,
                   "LD_PRELOAD": f"{core} {prefix}/lib/keel/shims/libkeel-hip.so"}
        return measure([bench.build / "bin/keel-gpusim", "--", bench.program("bench-hip")], env)


def compare_with_release(bench: Bench) -> None:
    case = partial(launch_without_stack, bench)
    samples = bench.take_turns({
        "untraced": partial(case, None),
        "release": partial(case, release_keel(bench).parents[1]),
        "Keel": partial(case, bench.build, "stacks.at_calls = false"),
    })
    ns = {how: least(runs, "hipLaunchKernel") for how, runs in samples.items()}
    print_table("A launch without its stack, in ns", list(ns), [[f"{n:.0f}" for n in ns.values()]])
    bench.at_most("time added to a launch without its stack, over the release's",
                  (ns["Keel"] - ns["untraced"]) / (ns["release"] - ns["untraced"]), 2 / 3)


def run_on(bench: Bench, name: str, newer: bool) -> None:
    case = partial(sample, bench, newer)
    samples = bench.take_turns({
        "untraced": case,
        "shims alone": partial(case, shims=True),
        "paused": partial(case, plugins=OURS, paused=True),
        "recording": partial(case, plugins=OURS),
        "all plugins, paused": partial(case, plugins="", paused=True, pass_through=True),
        "all plugins, recording": partial(case, plugins="", pass_through=True),
    })
    print_table(f"{name}: ns a call", ["", *CALLS, "roctx push and pop"],
                [[how, *(f"{least(runs, key):.1f}" if key in runs[0] else "-"
                         for key in [*CALLS, "range"])] for how, runs in samples.items()])
    for call in CALLS:
        bench.at_most(f"{name}, {call}: paused over shims alone",
                      median(samples["paused"], f"{call}_ratio") /
                      median(samples["shims alone"], f"{call}_ratio"), 1.02)
    bench.at_most(f"{name}, hipLaunchKernel: all plugins paused over a pass-through queue",
                  median(samples["all plugins, paused"], "hipLaunchKernel_ratio"), 1.02)
    recording = median(samples["all plugins, recording"], "hipLaunchKernel_ratio")
    print(f"A recorded launch takes {recording:.2f} times one through a pass-through queue.")


def run(bench: Bench) -> None:
    for name, program in (("The system's HIP", "bench-hip"), ("HIP 6.3.3", "bench-hip-rocm6")):
        if bench.program(program).exists():
            run_on(bench, name, program.endswith("rocm6"))
        else:
            print(f"\n{name}: skipped, as {program} was not built")
    if bench.program("bench-hip").exists():
        compare_with_release(bench)
