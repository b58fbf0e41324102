"""shapes.py LIBRARY: calls its probe from frames of each kind, and prints what traceback says."""

import asyncio
import ctypes
import json
import sys
import threading
import traceback
from typing import Callable, Iterator

LIBRARY = ctypes.CDLL(sys.argv[1])


def probe(name: str) -> None:
    _, frames = LIBRARY.probe(name.encode()), traceback.extract_stack()
    print(json.dumps([name, [[frame.name, frame.filename, frame.lineno] for frame in frames]]))


def recurse(depth: int) -> None:
    if depth:
        recurse(depth - 1)
    else:
        probe("deep")


def generate() -> Iterator[int]:
    yield 1
    probe("generator")
    yield 2


async def wait() -> None:
    await asyncio.sleep(0)
    probe("coroutine")


class Größe:
    def __len__(self) -> int:
        try:
            raise ValueError
        except ValueError:
            probe("handler")
        return 0

    def 測定(self) -> None:
        list(map(probe, ["through map"]))


def compiled(blank_lines: int, name: str) -> Callable[[], None]:
    """A long jump in the table of lines, in code that is freed and whose address is used again."""
    names = {"probe": probe}
    text = "def made():\n    x = 1\n" + "\n" * blank_lines + f"    probe({name!r})"
    exec(compile(text, f"/made/\U0001F600{blank_lines}.py", "exec"), names)
    return names.pop("made")  # type: ignore[return-value]


for _ in range(2):
    recurse(60)
    sum(generate())
    asyncio.run(wait())
    len(Größe())
    Größe().測定()
    for lines in (3, 700, 40000):
        compiled(lines, f"compiled {lines}")()
    thread = threading.Thread(target=probe, args=("thread",))
    thread.start()
    thread.join()
