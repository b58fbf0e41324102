"""A small transformer whose training is launch-bound, run in the ways that PyTorch's users do."""

import argparse
import contextlib
import importlib
import os
import resource
import time
from pathlib import Path
from typing import Any

# By name, so that checking this file's types needs no PyTorch.
torch: Any = importlib.import_module("torch")

WAYS = ["eager", "loader", "compiled", "graphs", "profiled"]


def profiler() -> Any:
    return torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])


class Training:
    def __init__(self, way: str) -> None:
        torch.manual_seed(0)
        layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
        self.model = torch.nn.TransformerEncoder(layer, 1 if way == "compiled" else 6).cuda()
        self.optimizer = torch.optim.AdamW(self.model.parameters(), capturable=way == "graphs")
        self.batch = torch.randn(8, 64, 256, device="cuda")
        self.way = way
        self.graph: Any = None
        if way == "compiled":
            self.model = torch.compile(self.model)
        if way == "graphs":
            with torch.cuda.stream(torch.cuda.Stream()):
                self.run(3)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                self.step(self.batch)
            self.graph = graph

    def step(self, batch: Any) -> None:
        self.optimizer.zero_grad()
        self.model(batch).square().mean().backward()
        self.optimizer.step()

    def run(self, steps: int) -> None:
        batches = [self.batch] * steps
        if self.way == "loader":
            batches = torch.utils.data.DataLoader(torch.randn(8 * steps, 64, 256), batch_size=8,
                                                  num_workers=2, pin_memory=True,
                                                  multiprocessing_context="fork")
        for batch in batches:
            torch.cuda.nvtx.range_push("step")
            if self.graph:
                self.graph.replay()
            else:
                self.step(batch.cuda(non_blocking=True))
            torch.cuda.nvtx.range_pop()
        torch.cuda.synchronize()


def pin_launching_threads() -> None:
    """Puts this thread and autograd's on the same two cores in every run; tools' threads roam."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[-1:])
    for task in Path("/proc/self/task").iterdir():
        if (task / "comm").read_text().startswith("pt_autograd"):
            os.sched_setaffinity(int(task.name), cores[-2:][:1])


def take_turns(training: Training, folder: Path) -> None:
    """Runs as many steps as each line of one pipe asks for, and writes their time to another."""
    pin_launching_threads()
    with open(folder / "steps") as requests, open(folder / "times", "w") as times:
        for line in requests:
            begin = time.perf_counter()
            training.run(int(line))
            print((time.perf_counter() - begin) / int(line) * 1e3, file=times, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("way", choices=WAYS)
    parser.add_argument("--warm-up", type=int, default=20)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--pipes", type=Path, help="a folder of pipes that say when to run")
    parser.add_argument("--only-warm", action="store_true", help="pause the tracer until warm")
    arguments = parser.parse_args()

    if arguments.only_warm:
        torch.cuda.init()
        torch.cuda.profiler.stop()
    training = Training(arguments.way)
    training.run(arguments.warm_up)
    if arguments.only_warm:
        torch.cuda.profiler.start()
    with profiler() if arguments.way == "profiled" else contextlib.nullcontext():
        if arguments.pipes:
            take_turns(training, arguments.pipes)
        else:
            training.run(arguments.steps)
    print(f"result rss_mb={resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f}")


if __name__ == "__main__":
    main()
