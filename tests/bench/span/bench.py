"""An empty span, to disk, beside two bare clock reads, LTTng-UST, uftrace and Tracy."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, measure, median, output, print_table

SPANS = 4_000_000
BUFFER_MB = 32 * 1.048576


@contextlib.contextmanager
def lttng_daemon() -> Iterator[None]:
    """Uses a running lttng-sessiond if there is one, else starts one for the while."""
    def alive() -> bool:
        listing = subprocess.run(["lttng", "--no-sessiond", "list"], capture_output=True)
        return listing.returncode == 0

    if alive():
        yield
        return
    with subprocess.Popen(["lttng-sessiond", "--no-kernel", "--quiet"]) as daemon:
        try:
            while not alive():
                if daemon.poll() is not None:
                    raise RuntimeError("lttng-sessiond did not start")
                time.sleep(0.1)
            yield
        finally:
            daemon.terminate()


def with_lttng(bench: Bench, threads: int, spans: int, out: Path) -> Sample:
    name = f"span-{os.getpid()}"
    output(["lttng", "create", name, "--output", out])
    try:  # a blocking channel, since the default one discards events
        output(["lttng", "enable-channel", "-u", "-s", name, "--subbuf-size=1M", "--num-subbuf=8",
                "--blocking-timeout=inf", "spans"])
        output(["lttng", "add-context", "-u", "-s", name, "-c", "spans", "-t", "vtid"])
        output(["lttng", "enable-event", "-u", "-s", name, "-c", "spans", "span:*"])
        output(["lttng", "start", name])
        return measure([bench.program("span-lttng"), threads, spans],
                       {"LTTNG_UST_ALLOW_BLOCKING": 1})
    finally:
        output(["lttng", "destroy", name])


def with_uftrace(bench: Bench, threads: int, spans: int, out: Path) -> Sample:
    return measure(["uftrace", "record", "--no-libcall", "--no-event", "-P", "^empty_span$",
                    "-d", out / "trace", bench.program("span-peer"), threads, spans])


def with_tracy(bench: Bench, threads: int, spans: int, out: Path) -> Sample:
    """In a network of its own, since Tracy listens on a port and broadcasts that it does."""
    return measure(["unshare", "-rn", bench.program("span-tracy"), threads, spans],
                   {"TRACY_NO_SYS_TRACE": 1, "TRACY_NO_INVARIANT_CHECK": 1})


def with_keel(bench: Bench, threads: int, spans: int, out: Path, config: str = "") -> Sample:
    (out / "keel.toml").write_text(f'output.directory = "{out}/trace"\n{config}')
    return measure([bench.program("span-bench"), threads, spans],
                   {"LD_PRELOAD": bench.core, "KEEL_CONFIG": out / "keel.toml"})


def with_keel_run(bench: Bench, threads: int, spans: int, out: Path) -> Sample:
    return measure([bench.keel, "run", "-q", "-f", "none", "-o", out, "--",
                    bench.program("span-bench"), threads, spans])


def with_nothing(bench: Bench, threads: int, spans: int, out: Path) -> Sample:
    return measure([bench.program("span-bench"), threads, spans, "floor"])


Tracer = Callable[[Bench, int, int, Path], Sample]


def one_run(bench: Bench, tracer: Tracer, threads: int, spans: int) -> Sample:
    with tempfile.TemporaryDirectory(dir=bench.build) as out:
        sample = tracer(bench, threads, spans, Path(out))
        size = sum(file.stat().st_size for file in Path(out).rglob("*") if file.is_file())
        return {**sample, "span_bytes": size / (threads * spans)}


def run(bench: Bench) -> None:
    cores = len(os.sched_getaffinity(0))
    peers: dict[str, Tracer] = {"uftrace": with_uftrace, "LTTng-UST": with_lttng}
    if bench.program("span-tracy").exists():
        peers["Tracy, in memory"] = with_tracy
    else:
        print("Tracy is left out: it comes from conda-forge, by micromamba")
    tracers: dict[str, tuple[Tracer, int]] = {
        "two clock reads": (with_nothing, SPANS),
        "Keel": (with_keel, SPANS),
        "Keel, closed by keel run": (with_keel_run, SPANS),
        "Keel, event off": (partial(with_keel, config='events.exclude = ["bench.*"]'), 25 * SPANS),
        **{name: (peer, SPANS // 4) for name, peer in peers.items()}}
    with lttng_daemon():
        samples = bench.take_turns({(name, threads): partial(one_run, bench, tracer, threads, spans)
                                    for name, (tracer, spans) in tracers.items()
                                    for threads in (1, cores)})
    print_table("An empty span: ns, minimum / median",
                ["tracer", "1 thread", f"{cores} threads", "bytes on disk"],
                [[name, *(f"{least(samples[name, n], 'span_ns'):.1f} / "
                          f"{median(samples[name, n], 'span_ns'):.1f}" for n in (1, cores)),
                  f"{median(samples[name, 1], 'span_bytes'):.2f}"] for name in tracers])

    def ratio(threads: int) -> float:
        return (median(samples["Keel", threads], "span_ns")
                / median(samples["two clock reads", threads], "span_ns"))

    bench.at_most("span / two clock reads, one thread", ratio(1), 1.2)
    bench.at_most("span / two clock reads, every core busy", ratio(cores), 2)
    for threads in (1, cores):
        bench.at_most(f"span / the cheapest peer's, {threads} thread(s)",
                      median(samples["Keel", threads], "span_ns")
                      / min(median(samples[peer, threads], "span_ns") for peer in peers), 1)
    bench.at_most("span that is off, ns", median(samples["Keel, event off", 1], "span_ns"), 1)
    bench.at_most("bytes a span, as written (with chunk headers)",
                  median(samples["Keel", 1], "span_bytes"), 16)
    bench.at_most("bytes a span, closed",
                  median(samples["Keel, closed by keel run", 1], "span_bytes"), 6)

    full = bench.take_turns({"full": partial(
        one_run, bench, partial(with_keel, config='buffer.when_full = "overwrite"'), 1, SPANS)}, 1)
    added_mb = (least(full["full"], "peak_kib")
                - least(samples["two clock reads", 1], "peak_kib")) * 1024e-6
    bench.at_most("memory beyond a buffer that is all in use, MB", added_mb - BUFFER_MB, 8)
