"""Whether following a finding's advice saves the time that the finding gives."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial

from harness import Bench, Sample, median, mpirun, output, print_table


def untraced(argv: Sequence[object]) -> Sample:
    return {"ms": max(json.loads(line)["all_ns"] for line in output(argv).splitlines()) / 1e6}


def claimed(bench: Bench, kind: str, argv: Sequence[object]) -> Sample:
    with tempfile.TemporaryDirectory() as trace:
        output([bench.keel, "run", "-q", "-f", "none", "-o", trace, "--", *argv])
        findings = json.loads(output([bench.keel, "report", "--json", trace]))["findings"]
    return {"ms": sum(each["time_ns"] for each in findings
                      if kind in (each["kind"], *each["also"])) / 1e6}


def programs(bench: Bench) -> dict[str, list[object]]:
    """By the kind of their findings. Each follows the advice if it gets one more argument."""
    waits = bench.program("mpi-waits-openmpi")
    chosen: dict[str, list[object]] = {
        **{kind: [bench.program("bench-loops"), kind] for kind in ("imbalance", "lock_contention")},
        **{kind: [*mpirun(2), waits, kind, 30] for kind in ("late_sender", "late_receiver")},
        "collective_wait": [*mpirun(4), waits, "moving", 32],
        "serialised_ranks": [*mpirun(4), waits, "chain", 20]}
    stalls = bench.program("stalls-cuda")
    if not stalls.exists() or subprocess.run([stalls, ""], capture_output=True).returncode != 0:
        print("savings: the GPU's findings are skipped, since there is no NVIDIA GPU")
        return chosen
    return chosen | {kind: [stalls, kind]
                     for kind in ("frequent_waits", "pageable_copy", "frequent_allocation")}


def run(bench: Bench) -> None:
    rows = []
    for kind, argv in programs(bench).items():
        samples = bench.take_turns({"before": partial(untraced, argv),
                                    "after": partial(untraced, [*argv, "fixed"]),
                                    "said": partial(claimed, bench, kind, argv)})
        before, after, said = (median(runs, "ms") for runs in samples.values())
        rows.append([kind, *(f"{ms:.0f}" for ms in (before, after, before - after, said))])
        bench.at_most(f"{kind}: the saving differs from Keel's figure, %",
                      100 * abs(before - after - said) / max(said, 1e-3), 25)
    print_table("What a fix saves, in ms (medians)",
                ["finding", "before", "after", "saved", "Keel said"], rows)
