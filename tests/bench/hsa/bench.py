"""What tracing adds to a call to the HSA runtime, beside the cost of an SDK span."""

import tempfile
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, measure, print_table

CALLS = {"store_ns": "2 arguments", "query_ns": "5 arguments, with an agent and an output"}


def time_calls(bench: Bench, api: str) -> Sample:
    with tempfile.TemporaryDirectory() as scratch:
        keel: list[object] = [bench.keel, "run", "-q", "-p", "hsa-tracer",
                              "-s", f"plugins.hsa-tracer.api={api}", "-s", "output.formats=[]",
                              "-o", Path(scratch) / "trace", "--"]
        return measure([bench.build / "bin/keel-gpusim", "--", *(keel if api else []),
                        bench.program("hsa-call-bench")])


def run(bench: Bench) -> None:
    if not bench.program("hsa-call-bench").exists():
        print("hsa: skipped, since the GPU tests were not built")
        return
    settings = {"untraced": "", "excluded": "[]", "traced": '["default"]'}
    samples = bench.take_turns({how: partial(time_calls, bench, api)
                                for how, api in settings.items()})
    span_ns = least(samples["traced"], "span_ns")
    print_table(f"One HSA call, in ns; an SDK span with no fields takes {span_ns:.1f}",
                ["", *CALLS.values()],
                [[how, *(f"{least(runs, key):.1f}" for key in CALLS)]
                 for how, runs in samples.items()])
    added_ns = max(least(samples["traced"], key) - least(samples["untraced"], key) for key in CALLS)
    bench.at_most("SDK spans that tracing adds to an HSA call", added_ns / span_ns, 2)
