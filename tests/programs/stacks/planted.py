"""planted.py CASE: each case has one cause, on the line that is marked with its name."""

import argparse
import gc
import importlib
import multiprocessing
import queue
import subprocess
import sys
import threading
import time


def crunch(seconds: float) -> int:
    total = 0
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        total += sum(i * i for i in range(100_000))  # planted: crunch
    return total


def load(batches: "queue.Queue[int]") -> None:
    for batch in range(10):
        time.sleep(0.07)  # planted: loader
        batches.put(batch)


def consume() -> None:
    batches: "queue.Queue[int]" = queue.Queue()
    threading.Thread(target=load, args=(batches,)).start()
    for _ in range(10):
        batches.get()  # planted: consumer


def collect() -> None:
    garbage = [[i] for i in range(200_000)]
    end = time.thread_time() + 0.7
    while garbage and time.thread_time() < end:
        gc.collect()  # planted: collect


def load_late() -> None:
    end = time.thread_time() + 0.6
    while time.thread_time() < end:
        importlib.reload(argparse)  # planted: import


def pool() -> None:
    with multiprocessing.Pool(2) as workers:
        workers.map(crunch, [0.8, 0.05], 1)  # planted: pool


def wait() -> None:
    time.sleep(0.6)  # planted: sleep


def shell() -> None:
    subprocess.run(["sleep", "0.6"], check=True)  # planted: shell


if __name__ == "__main__":
    cases = {"crunch": lambda: crunch(0.6), "loader": consume, "collect": collect, "pool": pool,
             "sleep": wait, "shell": shell, "import": load_late}
    cases[sys.argv[1]]()
