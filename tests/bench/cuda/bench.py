"""What tracing adds to a launch-bound training step, beside Nsight Systems and torch.profiler.

A shared host's speed drifts by more than a tracer costs. So one training under each tracer is alive
at once, they take turns of a few steps, and each turn is compared with the untraced one beside it.
"""

import importlib.util
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness import Bench, Sample, measure, median, print_table

TRAIN = Path(__file__).parents[2] / "programs/cuda-tracer/train.py"
TURNS, STEPS_PER_TURN = 20, 10
PEER = "Nsight Systems"
Tracers = Mapping[str, Sequence[object]]


def command(tracer: Sequence[object], folder: Path) -> list[str]:
    return [str(word).replace("{out}", str(folder / "out")) for word in tracer]


class Training:
    """One process of train.py, which runs steps when it is asked to."""

    def __init__(self, tracer: Sequence[object], way: str, folder: Path) -> None:
        folder.mkdir()
        for pipe in ("steps", "times"):
            os.mkfifo(folder / pipe)
        # The shell marks the program's end and, if it fails, ends the wait for its pipes.
        script = '"$@" --pipes "$0" && echo ended || { : <>"$0/steps" <>"$0/times"; false; }'
        self.folder = folder
        self.process = subprocess.Popen(
            command([*tracer, "sh", "-c", script, folder, sys.executable, TRAIN, way], folder),
            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def wait_until_warm(self) -> None:
        self.steps = open(self.folder / "steps", "w")
        self.times = open(self.folder / "times")

    def step_ms(self) -> float:
        print(STEPS_PER_TURN, file=self.steps, flush=True)
        return float(self.times.readline())

    def finish(self) -> Sample:
        self.steps.close()
        self.times.close()
        sample: Sample = {}
        for line in self.process.stdout or []:
            if found := re.match(r"result rss_mb=(\d+)", line):
                sample["rss_mb"] = float(found[1])
            elif line == "ended\n":
                ended = time.perf_counter()
            elif line.startswith("keel: trace in"):
                sample["summary_s"] = time.perf_counter() - ended
        if self.process.wait() != 0:
            raise RuntimeError(f"{self.process.args!r} exited with {self.process.returncode}")
        return sample


def train_side_by_side(tracers: Tracers, shuffler: random.Random) -> dict[str, Sample]:
    with tempfile.TemporaryDirectory() as scratch:
        runs = {name: Training(tracer, "profiled" if name == "torch.profiler" else "eager",
                               Path(scratch) / str(number))
                for number, (name, tracer) in enumerate(tracers.items())}
        for training in runs.values():
            training.wait_until_warm()
        turns = [{name: runs[name].step_ms() for name in shuffler.sample(list(runs), len(runs))}
                 for _ in range(TURNS)]
        return {name: {"step_ms": median(turns, name),
                       "added_ms": statistics.median(turn[name] - turn["none"] for turn in turns),
                       **training.finish()} for name, training in runs.items()}


def spread(runs: Sequence[Sample], key: str, digits: int) -> str:
    values = [run[key] for run in runs]
    return "{:.{d}f} ({:.{d}f} to {:.{d}f})".format(statistics.median(values), min(values),
                                                    max(values), d=digits)


def compare_training(bench: Bench, tracers: Tracers) -> None:
    shuffler = random.Random(0)
    rounds = [train_side_by_side(tracers, shuffler) for _ in range(bench.rounds)]
    samples = {name: [each[name] for each in rounds] for name in tracers}
    share = {name: median(runs, "added_ms") / median(samples[PEER], "added_ms")
             for name, runs in samples.items()}
    added_mb = {name: median(runs, "rss_mb") - median(samples["none"], "rss_mb")
                for name, runs in samples.items()}
    print_table(f"A training step: median (range) of {bench.rounds} rounds of {TURNS} turns",
                ["tracer", "ms", "added ms", "of Nsight's", "added MB"],
                [[name, spread(runs, "step_ms", 2), spread(runs, "added_ms", 2),
                  f"{share[name]:.2f}", f"{added_mb[name]:.0f}"] for name, runs in samples.items()])
    bench.at_most("time added to a training step, over Nsight Systems'", share["Keel"], 0.6)
    bench.at_most("time added to a training step by a paused Keel, %",
                  100 * median(samples["Keel, paused"], "added_ms")
                  / median(samples["none"], "step_ms"), 2)
    bench.at_most("MB added to the training", added_mb["Keel"], 100)
    bench.at_most("seconds from the training's exit to its summary",
                  median(samples["Keel"], "summary_s"), 1)


def compare_launches(bench: Bench, tracers: Tracers) -> None:
    samples: dict[str, list[Sample]] = {name: [] for name in tracers}
    for name in list(tracers) * 3:
        with tempfile.TemporaryDirectory() as scratch:
            samples[name].append(measure(command(
                [*tracers[name], bench.program("cuda-scenarios"), "launch_loop"], Path(scratch))))
    print_table("The launch of an empty kernel", ["tracer", "ns: median (range)"],
                [[name, spread(runs, "launch_ns", 0)] for name, runs in samples.items()])


def run(bench: Bench) -> None:
    scenarios = bench.program("cuda-scenarios")
    nsys = os.environ.get("NSYS") or shutil.which("nsys")
    if not scenarios.exists() or subprocess.run([scenarios]).returncode != 0:
        print("cuda: skipped, since there is no NVIDIA GPU or no CUDA toolkit")
        return
    if not nsys or not importlib.util.find_spec("torch"):
        print("cuda: skipped, since it needs PyTorch, and nsys on PATH or named by NSYS")
        return
    keel = [bench.keel, "run", "-o", "{out}"]
    tracers: Tracers = {
        "none": [],
        "CUPTI alone, no calls":
            ["env", f"CUDA_INJECTION64_PATH={bench.program('libcupti-count.so')}"],
        "Keel": [*keel, "--"],
        PEER: [nsys, "profile", "-t", "cuda,nvtx", "-s", "none", "--cpuctxsw=none", "-o", "{out}"]}
    compare_launches(bench, tracers)
    compare_training(bench, {
        **tracers, "Keel, all calls": [*keel, "-f", "none", "-s", 'plugins.cuda-tracer.api=["*"]',
                                       "--"],
        "CUPTI alone, empty callbacks":
            ["env", f"CUDA_INJECTION64_PATH={bench.program('libcupti-idle.so')}"],
        "Keel, paused": [*keel, "-s", "plugins.recording.start_paused=true", "--"],
        "torch.profiler": []})
