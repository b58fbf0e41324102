"""What stacks and sampling cost, beside libunwind, perf, py-spy and the release."""

import functools
import json
import resource
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from export.release import release_keel
from harness import Bench, Sample, least, measure, median, output, print_table

PYTHON = ["/usr/bin/python3", Path(__file__).with_name("deep.py")]
STACK_BYTES = 16384  # what Keel's sampler copies


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run_in_scratch(*commands: Sequence[object]) -> Sample:
    """Runs each with a new path in place of "{out}", and adds up their CPU time and output."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "out"
        before = cpu_seconds()
        sample: Sample = {}
        for command in commands:
            sample.update(measure([str(word).replace("{out}", str(out)) for word in command]))
        sample["cpu_s"] = cpu_seconds() - before
        files = [file for file in Path(scratch).rglob("*") if file.is_file()]
        sample["bytes"] = sum(file.stat().st_size for file in files)
        if (out / "keel-run").exists() and any(out.glob("*.samples")):
            report = json.loads(output([commands[0][0], "report", "--json", out]))
            sample["whole"] = report["sampled_programs"][0]["whole_fraction"] or 0
            sample["samples"] = report["samples"]
        return sample


def keel_run(keel: Path, *options: str) -> list[object]:
    return [keel, "run", "-q", "-f", "none", "-o", "{out}", *options, "--"]


def compare_stacks(bench: Bench) -> None:
    program = [*PYTHON, bench.program("libbench-stack-cost.so")]
    samples = bench.take_turns({
        setting: functools.partial(run_in_scratch, [
            *keel_run(bench.keel, "-p", "markers", "-s", f"stacks.at_calls={setting}"), *program])
        for setting in ("true", "false")})
    runs = samples["true"]
    added_bytes = (median(runs, "bytes") - median(samples["false"], "bytes")) / runs[0]["events"]
    ours_ns, peer_ns = least(runs, "stack_ns"), least(runs, "libunwind_ns")
    print_table(f"A warm stack of {runs[0]['frames']:.0f} native and 30 Python frames",
                ["unwinder", "ns"], [["Keel, native and Python", f"{ours_ns:.0f}"],
                                     ["unw_backtrace, native only", f"{peer_ns:.0f}"]])
    bench.at_most("time for a stack, over unw_backtrace's", ours_ns / peer_ns, 2)
    bench.at_most("bytes that a stack adds to its event", added_bytes, 4)


def samplers(bench: Bench, language: str,
             program: Sequence[object]) -> dict[str, list[list[object]]]:
    """The commands that give each one's report."""
    cases: dict[str, list[list[object]]] = {
        "none": [[*program]], "Keel": [[*keel_run(bench.keel), *program]],
        "Keel, by signal": [[*keel_run(bench.keel, "-s", "plugins.sampler.signal=true"), *program]]}
    if shutil.which("perf"):
        cases["perf"] = [["perf", "record", "-q", "-N", "-e", "task-clock", "-F", 101,
                          "--call-graph", f"dwarf,{STACK_BYTES}", "-o", "{out}", *program],
                         ["perf", "report", "--stdio", "-i", "{out}"]]
    if language == "Python" and (spy := bench.build / "conda/py-spy/bin/py-spy").exists():
        # It often exits with 1 after a good recording, when it finds that its child is gone.
        cases["py-spy"] = [["sh", "-c", '"$@" || test -s {out}', "sh", spy, "record", "-r", 101,
                            "-f", "raw", "-o", "{out}", "--", *program]]
    return cases


def compare_sampling(bench: Bench, language: str, program: Sequence[object]) -> None:
    samples = bench.take_turns({name: functools.partial(run_in_scratch, *commands)
                                for name, commands in samplers(bench, language, program).items()})
    slowdown = {name: 100 * (least(runs, "seconds") / least(samples["none"], "seconds") - 1)
                for name, runs in samples.items()}
    print_table(f"A CPU-bound {language} program, sampled 101 times a second: "
                f"the best of {bench.rounds} rounds",
                ["sampler", "s", "slower by", "CPU s, with the report", "trace, KB"],
                [[name, f"{least(runs, 'seconds'):.3f}", f"{slowdown[name]:.1f}%",
                  f"{least(runs, 'cpu_s'):.3f}", f"{median(runs, 'bytes') / 1e3:.0f}"]
                 for name, runs in samples.items()])
    ours = samples["Keel"]
    bench.at_most(f"{language}: slowdown by sampling, %", slowdown["Keel"], 2)
    bench.at_least(f"{language}: whole stacks, %", 100 * median(ours, "whole"), 95)
    for peer in sorted(samples.keys() & {"perf", "py-spy"}):
        bench.at_most(f"{language}: CPU time, over {peer}'s",
                      least(ours, "cpu_s") / least(samples[peer], "cpu_s"), 1)
    if "perf" in samples:
        bench.at_most(f"{language}: trace, as % of perf's",
                      100 * median(ours, "bytes") / median(samples["perf"], "bytes"), 5)


def compare_with_release(bench: Bench) -> None:
    keels = {"release": release_keel(bench), "Keel": bench.keel}
    loop = ("s=$(date +%s%N); for i in $(seq 300); do /bin/true; done; "
            "echo result us=$((($(date +%s%N) - s) / 300000))")
    cases: dict[str, tuple[list[object], str, float]] = {
        "start of an idle process, us": (["sh", "-c", loop], "us", 1.0),
        "short OpenMP region, ns": ([bench.program("bench-regions")], "ns", 1.1)}
    rows = []
    for what, (program, key, limit) in cases.items():
        samples = bench.take_turns({
            name: functools.partial(run_in_scratch, [*keel_run(keel), *program])
            for name, keel in keels.items()})
        best = {name: least(runs, key) for name, runs in samples.items()}
        rows.append([what, f"{best['release']:.0f}", f"{best['Keel']:.0f}"])
        bench.at_most(f"{what.rpartition(',')[0]}, over the release's",
                      best["Keel"] / best["release"], limit)
    print_table("With everything on by default", ["", "release", "Keel"], rows)


def run(bench: Bench) -> None:
    compare_stacks(bench)
    compare_sampling(bench, "C", [bench.program("bench-busy")])
    compare_sampling(bench, "Python", PYTHON)
    compare_with_release(bench)
