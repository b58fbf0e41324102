"""pool.py LIBRARY METHOD: makes events here and in the workers of a multiprocessing pool."""
import ctypes
import multiprocessing
import sys


def work(marks: int) -> int:
    library = ctypes.CDLL(sys.argv[1])
    library.make_regions(ctypes.c_long(1))
    library.make_marks(ctypes.c_long(marks))
    return marks * marks


if __name__ == "__main__":
    work(5)
    # Leaving the block ends the workers with SIGTERM.
    with multiprocessing.get_context(sys.argv[2]).Pool(3) as pool:
        print(pool.map(work, range(0, 9000, 1000)))
