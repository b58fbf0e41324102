"""deep.py [LIBRARY]: 30 Python frames deep, calls the library, or else computes and times that."""

import ctypes
import sys
import time


def descend(depth: int) -> None:
    if depth > 2:
        descend(depth - 1)
    elif len(sys.argv) > 1:
        ctypes.CDLL(sys.argv[1]).measure()
    else:
        start = time.perf_counter()
        total = 0
        for number in range(80_000_000):
            total ^= number
        print(f"result seconds={time.perf_counter() - start}")


descend(30)
