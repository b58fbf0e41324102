"""Names the phases of a program for the Keel profiler, and reads the traces that Keel wrote.

    with keel.range("step"):                    # does nothing unless Keel is profiling
        keel.counter("loss", train_step())

    kernels = keel.report("trace")["kernels"].to_pandas()
"""

from ._markers import counter, mark, name_thread, pause, resume
from ._markers import range as range  # noqa: F401
from ._traces import Error, Table, events, report

# `range` is left out so that `from keel import *` does not hide the built-in one.
__all__ = ["Error", "Table", "counter", "events", "mark", "name_thread", "pause", "report",
           "resume"]
