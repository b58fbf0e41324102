"""What io-tracer adds to a call, beside the cost of an SDK span."""

import tempfile
from functools import partial

from harness import Bench, Sample, least, measure, print_table

CALLS = ["read", "write", "fwrite", "open"]


def traced(bench: Bench, stacks: str, *program: object) -> Sample:
    with tempfile.TemporaryDirectory(dir=bench.build) as out:
        return measure([bench.keel, "run", "-q", "-f", "none", "-o", out, "-p", "io-tracer",
                        "-s", f"stacks.at_calls={stacks}", "--", *program])


def run(bench: Bench) -> None:
    program = bench.program("io-call-bench")
    samples = bench.take_turns({
        "alone": partial(measure, [program]),
        "alone, with an idle thread": partial(measure, [program, "threaded"]),
        "without stacks": partial(traced, bench, "false", program),
        "with stacks": partial(traced, bench, "true", program),
        "span": partial(traced, bench, "false", bench.program("span-bench"), 1, 1_000_000)})
    span_ns = least(samples.pop("span"), "span_ns")
    print_table(f"One call, in ns; an SDK span with no fields takes {span_ns:.1f}", ["", *CALLS],
                [[how, *(f"{least(runs, call):.1f}" for call in CALLS)]
                 for how, runs in samples.items()])
    # A second thread makes each call dearer in the C library and the kernel, and any recording
    # brings Keel's threads.
    for baseline in ("alone", "alone, with an idle thread"):
        for call in CALLS:
            added_ns = least(samples["without stacks"], call) - least(samples[baseline], call)
            bench.at_most(f"SDK spans added to {call} {baseline}", added_ns / span_ns, 3)
