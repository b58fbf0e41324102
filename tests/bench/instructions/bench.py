"""An OpenMP callback and the start of a process, beside the release, counted with callgrind.

A count of instructions does not depend on the host. It covers every thread of the process, so the
checksums and the writing are in it, but not the work that the kernel does.
"""

import os
import re
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from export.release import release_keel
from harness import Bench, Sample, measure, median, output, print_table

Environment = dict[str, str]

# Each load runs at two sizes. The difference leaves out what a process pays only once.
LOADS = {"regions": (2_000, 42_000), "barriers": (2_000, 82_000), "dynamic": (500, 20_500),
         "locks": (2_000, 102_000), "critical": (2_000, 102_000), "fib": (12, 22),
         "untied": (12, 21), "depend": (12, 20)}

ON_REQUEST = ["-s", "plugins.statistics.enabled=true",
              "-s", "plugins.pal-counters.counters=SQ_WAVES"]
IO_TRACER = ["-s", "plugins.io-tracer.enabled=true"]  # the release has none


def callgrind(argv: Sequence[object], env: Mapping[str, object]) -> Sample:
    """The instructions and system calls of all the program's threads."""
    with tempfile.TemporaryDirectory() as scratch:
        counts = Path(scratch) / "counts"
        output(["valgrind", "--tool=callgrind", "--collect-systime=yes",
                f"--callgrind-out-file={counts}", *argv], env)
        totals = re.findall(r"^totals: (\d+) (\d+)", counts.read_text(), re.MULTILINE)[0]
    return {"instructions": float(totals[0]), "system_calls": float(totals[1])}


def added_variables(argv: Sequence[object]) -> Environment:
    """What a launcher, which is to run `env -0`, adds to our environment."""
    variables = dict(entry.split("=", 1) for entry in output(argv).split("\0") if entry)
    return {name: value for name, value in variables.items() if os.environ.get(name) != value}


def under_keel_run(keel: Path, scratch: str, options: Sequence[str] = ()) -> Environment:
    trace = Path(tempfile.mkdtemp(dir=scratch)) / "trace"
    return added_variables([keel, "run", "-q", "-f", "none", "-o", trace, *options,
                            "--", "env", "-0"])


def under_keel_env(keel: Path) -> Environment:
    # The first process to start would add the run's variables, so this `env` gets no preload.
    variables = added_variables(
        ["sh", "-c", 'eval "$("$0" env)"; PRELOAD=$LD_PRELOAD LD_PRELOAD= env -0', keel])
    variables["LD_PRELOAD"] = variables.pop("PRELOAD")
    return variables


def callbacks_table(bench: Bench, release: Path, scratch: str) -> None:
    floor = {"OMP_TOOL_LIBRARIES": str(bench.program("libomp-floor.so"))}
    # A region's stack is walked again every 0.2 ms. Valgrind slows the program down, so it counts
    # many more walks for each region than a real run makes. The last case leaves them out.
    cases: list[tuple[str, str, list[str]]] = [(load, load, []) for load in LOADS]
    cases.append(("regions, no stacks", "regions", ["-s", "stacks.at_calls=false"]))
    rows = []
    for name, load, options in cases:
        small, large = ([bench.program("omp-load"), load, 1, size] for size in LOADS[load])
        counting = {**floor, "OMP_FLOOR": "count"}
        callbacks = measure(large, counting)["callbacks"] - measure(small, counting)["callbacks"]
        tools = {"empty": {**floor, "OMP_FLOOR": "empty"},
                 "release": under_keel_run(release, scratch),
                 "now": under_keel_run(bench.keel, scratch, options)}
        each = {tool: (callgrind(large, env)["instructions"]
                       - callgrind(small, env)["instructions"]) / callbacks
                for tool, env in tools.items()}
        old, new = each["release"] - each["empty"], each["now"] - each["empty"]
        rows.append([name, f"{each['empty']:.1f}", f"{old:.1f}", f"{new:.1f}", f"{new / old:.2f}"])
        bench.at_most(f"OMPT {name}: instructions a callback / the release's", new / old, 0.75)
    print_table("OMPT, 1 thread: instructions for each callback",
                ["load", "program and runtime, with an empty tool", "the release adds",
                 "Keel adds", "ratio"], rows)


def start_table(bench: Bench, release: Path, scratch: str) -> None:
    def by_hand(keel: Path) -> Environment:
        return {"LD_PRELOAD": under_keel_env(keel)["LD_PRELOAD"]}

    run = partial(under_keel_run, scratch=scratch)
    pairs = {
        "keel run": (run(release), run(bench.keel)),
        "keel env": (under_keel_env(release), under_keel_env(bench.keel)),
        "keel run, all plugins but io-tracer": (run(release, options=ON_REQUEST),
                                                run(bench.keel, options=ON_REQUEST)),
        "keel run, all plugins": (run(release, options=ON_REQUEST),
                                  run(bench.keel, options=ON_REQUEST + IO_TRACER)),
        "LD_PRELOAD alone": (by_hand(release), by_hand(bench.keel))}
    cases: dict[tuple[str, str], Environment] = {("nothing", ""): {}}
    for name, (old, new) in pairs.items():
        cases[name, "release"], cases[name, "now"] = old, new
    samples = bench.take_turns({
        case: partial(measure, [bench.program("start-bench"), *map("=".join, env.items())])
        for case, env in cases.items()})
    costs = {case: {key: median(samples[case], key) for key in ("cpu_us", "page_faults")}
             for case in cases}
    bench.at_most("later start of a process that records nothing, ms",
                  median(samples["keel run", "now"], "start_ms")
                  - median(samples["nothing", ""], "start_ms"), 2)
    # Valgrind's own launcher is preloaded too, and would be the first process of a run by hand.
    for case, env in cases.items():
        if case[0] != "LD_PRELOAD alone":
            costs[case].update(callgrind(["/bin/true"], env))

    columns = {"instructions": "instructions", "page_faults": "page faults",
               "system_calls": "system calls", "cpu_us": "CPU time, us"}
    rows = []
    for name in pairs:
        row = [name]
        for key, title in columns.items():
            if key not in costs[name, "now"]:
                row.append("")
                continue
            before, after = (costs[name, build][key] - costs["nothing", ""][key]
                             for build in ("release", "now"))
            row.append(f"{after:,.0f} / {before:,.0f} = {after / before:.2f}")
            if key in ("instructions", "cpu_us"):
                bench.at_most(f"start-up, {name}: {title} / the release's", after / before, 0.5)
        rows.append(row)
    print_table("Added to /bin/true: Keel / the release", ["started by", *columns.values()], rows)


def run(bench: Bench) -> None:
    release = release_keel(bench)
    with tempfile.TemporaryDirectory() as scratch:
        callbacks_table(bench, release, scratch)
        start_table(bench, release, scratch)
