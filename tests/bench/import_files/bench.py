"""keel import beside Python's json.load of the same file, and its memory for files of 2 GB."""

import gzip
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from harness import Bench, Sample, least, print_table

LARGE_BYTES = 2_000_000_000
SMALL_BYTES = 100_000_000
RECORDINGS = Path(__file__).parents[4] / "shared/data/recordings"
LOAD = "import gzip, json, sys; p = sys.argv[1]; json.load((gzip.open if '.gz' in p else open)(p))"
KERNEL = "void at::native::elementwise_kernel<128, 4, " + "at::native::functor<float>, " * 6


def torch_events() -> Iterator[str]:
    """In Kineto's layout. Each launch is in two operators and three Python calls."""
    def event(category: str, name: str, tid: int, us: int, length: int, args: str) -> str:
        return (f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {tid}, '
                f'"tid": {tid},\n    "ts": {us}.125, "dur": {length}.500,\n'
                f'    "args": {{\n      {args}\n    }}\n  }},\n')

    for n in itertools.count(1):
        us = 2_000_000_000_000 + 40 * n
        yield "".join([
            *(event("python_function", f"model.py({n % 97 + level}): forward", 77, us + level,
                    30 - 2 * level, f'"Python parent id": {n}, "Python id": {n}, "Ev Idx": {n}')
              for level in range(3)),
            *(event("cpu_op", name, 77, us + 4 + level, 18 - 2 * level,
                    f'"External id": {n},"Record function id": 0, "Ev Idx": {n}')
              for level, name in enumerate(["aten::linear", "aten::addmm"])),
            event("cuda_runtime", "hipLaunchKernel", 77, us + 8, 5,
                  f'"External id": {n}, "cid": 107, "correlation": {n}, "grid": [64, 1, 1], '
                  '"block": [256, 1, 1], "shared memory": 0'),
            event("kernel", f"{KERNEL}{n % 50}>()", 2, us + 16, 20,
                  f'"External id": {n}, "device": 2, "stream": 0, "correlation": {n}')])


def rocprof_kernels() -> Iterator[str]:
    for n in itertools.count(1):
        yield (f'{{"size":184,"kind":1,"operation":2,"thread_id":77,"correlation_id":{{"internal":'
               f'{n},"external":0}},"start_timestamp":{10**13 + 9000 * n},"end_timestamp":'
               f'{10**13 + 9000 * n + 7000},"dispatch_info":{{"size":72,"agent_id":{{"handle":5}},'
               f'"queue_id":{{"handle":1}},"kernel_id":1,"dispatch_id":{n},"private_segment_size":'
               '0,"group_segment_size":0,"workgroup_size":{"x":256,"y":1,"z":1},"grid_size":{"x":'
               '4096,"y":1,"z":1}},"stream_id":{"handle":0}},')


def rocprof_calls() -> Iterator[str]:
    """The shortest rows that rocprofv3 writes, and so the most events for each byte."""
    for n in itertools.count(1):
        yield (f'"HIP_RUNTIME_API","hipLaunchKernel",77,{77 + n % 2},{n},{10**13 + 900 * n},'
               f'{10**13 + 900 * n + 700}\n')


FORMATS: dict[str, tuple[str, Callable[[], Iterator[str]], str]] = {
    "torch.json": ('{"schemaVersion": 1, "traceEvents": [\n', torch_events, "{}]}"),
    "results.json": ('{"rocprofiler-sdk-tool":[{"metadata":{"pid":77},"agents":[{"id":{"handle":5},'
                     '"type":2,"node_id":1}],"strings":{"buffer_records":[{"kind":"NONE"}]},'
                     '"kernel_symbols":[{"kernel_id":1,"kernel_name":"step"}],'
                     '"buffer_records":{"kernel_dispatch":[', rocprof_kernels, "0]}}]}"),
    "hip_api_trace.csv": ('"Domain","Function","Process_Id","Thread_Id","Correlation_Id",'
                          '"Start_Timestamp","End_Timestamp"\n', rocprof_calls, "")}


def generate(path: Path, size_bytes: int) -> Path:
    start, parts, end = FORMATS[path.name]
    with path.open("w") as file:
        written = file.write(start)
        for part in parts():
            if (written := written + file.write(part)) >= size_bytes:
                break
        file.write(end)
    return path


def usage(argv: Sequence[object]) -> Sample:
    child = subprocess.Popen([*map(str, argv)], stderr=subprocess.DEVNULL)
    _, status, used = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode != 0:
        raise RuntimeError(f"{argv} exited with {child.returncode}")
    return {"seconds": used.ru_utime + used.ru_stime, "peak_mb": used.ru_maxrss * 1024e-6}


def keel_import(bench: Bench, file: Path) -> Sample:
    with tempfile.TemporaryDirectory(dir=bench.build) as trace:
        return usage([bench.keel, "import", file, "-o", trace])


def speed(bench: Bench, folder: Path) -> None:
    files = [generate(folder / name, SMALL_BYTES) for name in FORMATS if name.endswith(".json")]
    for packed in (RECORDINGS / f"{name}.json.gz" for name in ("mi300-qwen", "gfx950-rocprofv3")):
        if not packed.exists():
            print(f"not measured: there is no {packed.name}")
            continue
        files += [folder / packed.stem, packed]
        with gzip.open(packed) as source, files[-2].open("wb") as plain:
            shutil.copyfileobj(source, plain)
    rows = []
    for file in files:
        samples = bench.take_turns({"Keel": partial(keel_import, bench, file),
                                    "Python": partial(usage, [sys.executable, "-c", LOAD, file])},
                                   min(bench.rounds, 5))
        ours, theirs = (least(runs, "seconds") for runs in samples.values())
        rows.append([file.name, f"{file.stat().st_size / 1e6:.1f}", f"{ours:.3f}", f"{theirs:.3f}",
                     *(f"{least(runs, 'peak_mb'):.0f}" for runs in samples.values())])
        bench.at_most(f"keel import / json.load: {file.name}", ours / theirs, 1)
    print_table("keel import beside json.load, in CPU time",
                ["file", "MB", "seconds, Keel", "Python", "peak MB, Keel", "Python"], rows)


def memory(bench: Bench, folder: Path) -> None:
    rows = []
    for name in FORMATS:
        used = keel_import(bench, generate(folder / name, LARGE_BYTES))
        (folder / name).unlink()
        rows.append([name, f"{used['seconds']:.1f}", f"{used['peak_mb']:.0f}"])
        bench.at_most(f"keel import of 2 GB, MB: {name}", used["peak_mb"], 512)
    print_table("keel import of 2 GB", ["file", "CPU seconds", "peak MB"], rows)


def run(bench: Bench) -> None:
    """KEEL_BENCH_IMPORT names the parts to run, if not all."""
    for part in (speed, memory):
        if part.__name__ in os.environ.get("KEEL_BENCH_IMPORT", part.__name__):
            with tempfile.TemporaryDirectory(dir=bench.build) as folder:
                part(bench, Path(folder))
