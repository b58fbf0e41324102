"""What the benchmarks share. Each tests/bench/NAME/bench.py defines `run(bench: Bench) -> None`."""

import os
import re
import statistics
import subprocess
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional, TypeVar

Key = TypeVar("Key", bound=Hashable)
Sample = dict[str, float]


def output(argv: Sequence[object], env: Optional[Mapping[str, object]] = None) -> str:
    """Runs a command to its end and returns its standard output."""
    added = {name: str(value) for name, value in (env or {}).items()}
    done = subprocess.run([str(word) for word in argv], env={**os.environ, **added}, text=True,
                          capture_output=True, timeout=600)
    if done.returncode != 0:
        raise RuntimeError(f"{argv} exited with {done.returncode}:\n{done.stderr}")
    return done.stdout


def mpirun(ranks: int, spinning: bool = False) -> list[object]:
    """Open MPI's, over shared memory. Unless `spinning`, a rank that waits gives up its core."""
    settings = {"pml": "ob1", "btl": "self,vader", "oob_tcp_if_include": "lo",
                "mpi_yield_when_idle": int(not spinning)}
    return ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none",
            *(word for pair in settings.items() for word in ("--mca", *pair)), "-n", ranks]


def measure(argv: Sequence[object], env: Optional[Mapping[str, object]] = None) -> Sample:
    """The values on the program's "result KEY=NUMBER ..." lines, and its elapsed_ms."""
    start = time.perf_counter()
    text = output(argv, env)
    sample = {"elapsed_ms": (time.perf_counter() - start) * 1e3}
    for line in re.findall(r"^result .*", text, re.MULTILINE):
        sample.update((key, float(value)) for key, value in re.findall(r"(\w+)=([-\d.e+]+)", line))
    return sample


def least(samples: Sequence[Sample], key: str) -> float:
    return min(sample[key] for sample in samples)


def median(samples: Sequence[Sample], key: str) -> float:
    return statistics.median(sample[key] for sample in samples)


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Prints Markdown."""
    lines = [[str(cell) for cell in row] for row in [header, *rows]]
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for line in lines:
        print("| " + " | ".join(c.ljust(w) for c, w in zip(line, widths)) + " |", flush=True)


@dataclass
class Bench:
    build: Path
    rounds: int
    targets: list[tuple[str, str, str, str]] = field(default_factory=list)

    @property
    def keel(self) -> Path:
        return self.build / "bin/keel"

    @property
    def core(self) -> Path:
        return self.build / "lib/libkeel.so"

    def program(self, name: str) -> Path:
        return self.build / "tests/bin" / name

    def take_turns(self, cases: Mapping[Key, Callable[[], Sample]],
                   rounds: Optional[int] = None) -> dict[Key, list[Sample]]:
        """Runs the cases in rotation, so that a noisy spell hits them all."""
        samples: dict[Key, list[Sample]] = {key: [] for key in cases}
        for _ in range(rounds or self.rounds):
            for key, case in cases.items():
                samples[key].append(case())
        return samples

    def at_most(self, what: str, measured: float, limit: float) -> None:
        """Adds a line to the closing table of targets."""
        self._target(what, measured, f"at most {limit:g}", measured <= limit)

    def at_least(self, what: str, measured: float, limit: float) -> None:
        self._target(what, measured, f"at least {limit:g}", measured >= limit)

    def _target(self, what: str, measured: float, goal: str, met: bool) -> None:
        self.targets.append((what, f"{measured:.2f}", goal, "met" if met else "MISSED"))
