"""Uses every marker, and asserts that the marked code behaves as it would unmarked."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import pickle
import threading
import time
from typing import Any, AsyncGenerator, Callable, Generator, Iterator

import keel


@keel.range("recursion")
def factorial(n: int) -> int:
    """Its documentation."""
    return n * factorial(n - 1) if n > 1 else 1


@keel.range("generator")
def doubler() -> Generator[int, int, str]:
    try:
        received = yield 0
        keel.mark("in generator")
        yield 2 * received
    except KeyError:
        yield -1
    return "result"


def batches() -> Iterator[int]:
    with keel.range("across yield"):
        yield 1


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    with keel.range(name):
        yield


class Model:
    @keel.range("static")
    @staticmethod
    def size() -> int:
        return 7


def raises(kind: type[BaseException], action: Callable[[], object]) -> Any:
    try:
        action()
    except kind as error:
        return error
    raise AssertionError(f"no {kind}")


def functions() -> None:
    assert factorial(3) == 6 and factorial.__doc__ == "Its documentation."
    assert pickle.loads(pickle.dumps(factorial)) is factorial
    assert Model().size() == 7
    with contextlib.suppress(KeyError), keel.range("raises"):
        raise KeyError
    with phase("wrapped"), contextlib.ExitStack() as stack:
        stack.enter_context(keel.range("stacked"))
        keel.mark("in wrappers")


def generators() -> None:
    assert inspect.isgeneratorfunction(doubler)
    generator = doubler()
    assert next(generator) == 0
    keel.mark("between steps")
    assert generator.send(4) == 8 and generator.throw(KeyError()) == -1
    assert raises(StopIteration, generator.__next__).value == "result"

    unfinished = batches()
    with keel.range("consumer"):
        next(unfinished)
        keel.mark("in consumer")
    keel.mark("after consumer")
    assert list(unfinished) == []


async def tasks() -> None:
    shared = keel.range("shared by tasks")
    first_left = asyncio.Event()

    async def first() -> None:
        with shared:
            await asyncio.sleep(0)
        keel.mark("first left")
        first_left.set()

    @keel.range("coroutine")
    async def second() -> int:
        with shared:
            await first_left.wait()
        return 2

    closed = []

    @keel.range("stream")
    async def stream() -> AsyncGenerator[int, int]:
        try:
            yield (yield 1)
        except KeyError:
            yield -1
        finally:
            closed.append(True)

    assert inspect.iscoroutinefunction(second) and inspect.isasyncgenfunction(stream)
    assert list(await asyncio.gather(first(), second())) == [None, 2]
    items = stream()
    assert [await items.__anext__(), await items.asend(5), await items.athrow(KeyError())] == \
        [1, 5, -1]
    await items.aclose()
    assert closed == [True]


def threads() -> None:
    shared = keel.range("shared by threads")
    barrier = threading.Barrier(2)

    def work() -> None:
        with shared:
            barrier.wait()
            keel.mark("in thread")

    worker = threading.Thread(target=work)
    worker.start()
    work()
    worker.join()


def mistakes() -> None:
    unchecked: Any = keel
    raises(TypeError, lambda: unchecked.range(factorial))
    raises(TypeError, lambda: unchecked.range("class")(Model))
    raises(TypeError, lambda: unchecked.mark(b"bytes"))
    raises(TypeError, lambda: unchecked.counter("text", "1"))


@keel.range("spin")
def spin() -> None:
    end = time.process_time() + 0.3
    while time.process_time() < end:
        sum(range(10_000))


def main() -> None:
    keel.name_thread("driver")
    functions()
    generators()
    asyncio.run(tasks())
    threads()
    mistakes()
    keel.counter("loss", 0.25)
    keel.mark("größe \udcff")
    keel.pause()
    keel.mark("paused")
    keel.resume()
    keel.mark("resumed")
    spin()
    print("done")


main()
