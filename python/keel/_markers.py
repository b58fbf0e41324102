"""Ranges, marks and counters.

Arguments are checked with and without Keel, so that a mistake does not wait for a profiled run.
"""

from __future__ import annotations

import functools
import inspect
import sys
from types import FrameType
from typing import Any, AsyncGenerator, Callable, Generator, SupportsFloat, TypeVar, cast

from ._service import find_markers

Function = TypeVar("Function", bound=Callable[..., Any])

_markers = find_markers()

_CAN_BE_SUSPENDED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR

# Functions that enter or leave a context for a `with` statement further out.
_CONTEXT_HELPERS = {"__enter__", "__exit__", "__aenter__", "__aexit__", "enter_context"}

# Stands for a pushed range where a started one has its number.
_PUSHED = -1


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f"a marker's name must be a str, not {type(name).__name__}")
    return name.encode(errors="backslashreplace")


def mark(name: str) -> None:
    """Records a moment."""
    encoded = _encoded(name)
    if _markers is not None:
        _markers.mark(encoded)


def counter(name: str, value: SupportsFloat) -> None:
    """Records a reading. The timeline draws a graph for each name."""
    encoded = _encoded(name)
    if not hasattr(value, "__float__"):
        raise TypeError(f"a counter's value must be a number, not {type(value).__name__}")
    # Converting a tensor waits for the GPU, so that happens only under Keel.
    if _markers is not None:
        _markers.counter_set(encoded, float(value))


def name_thread(name: str) -> None:
    """Names the calling thread in the trace."""
    encoded = _encoded(name)
    if _markers is not None:
        _markers.name_thread(encoded)


def pause() -> None:
    """Stops recording in all threads of this process. Pauses do not nest."""
    if _markers is not None:
        _markers.set_paused(1)


def resume() -> None:
    """Records again after `pause`."""
    if _markers is not None:
        _markers.set_paused(0)


def _frame_of_with(frame: FrameType) -> FrameType:
    """Finds the `with` statement, looking through wrappers such as contextlib's."""
    while (caller := frame.f_back) is not None:
        is_context_manager = (frame.f_code.co_flags & _CAN_BE_SUSPENDED
                              and caller.f_code.co_name in _CONTEXT_HELPERS)
        if not is_context_manager and frame.f_code.co_name not in _CONTEXT_HELPERS:
            break
        frame = caller
    return frame


class range:
    """A named stretch of time: `with keel.range("step"):`, or `@keel.range("step")` on a function.

    A range nests on its thread, and the GPU work that is launched inside it counts towards it. In
    a generator or a coroutine, other code can run before the `with` block ends. There the range
    records only its own start and end, so that it is never blamed for that code.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._encoded = _encoded(name)
        # Threads, tasks and recursive calls may all be inside one object. Each has an entry here,
        # with the identity of its frame and the number of its range.
        self._open: list[tuple[int, int]] = []

    def __enter__(self) -> None:
        if _markers is None:
            return
        frame = _frame_of_with(sys._getframe(1))
        if frame.f_code.co_flags & _CAN_BE_SUSPENDED:
            self._open.append((id(frame), _markers.range_start(self._encoded)))
        else:
            self._open.append((id(frame), _PUSHED))
            _markers.range_push(self._encoded)

    def __exit__(self, *exception: object) -> None:
        if _markers is None or not self._open:
            return
        entries = self._open[::-1]  # a copy, which other threads do not change
        entry = entries[0]
        if len(entries) > 1:
            frame_id = id(_frame_of_with(sys._getframe(1)))
            entry = next((each for each in entries if each[0] == frame_id), entry)
        self._open.remove(entry)
        if entry[1] == _PUSHED:
            _markers.range_pop()
        else:
            _markers.range_stop(entry[1])

    def __call__(self, function: Function) -> Function:
        """Gives each call a range, or for a generator, each step. Without Keel, changes nothing."""
        if inspect.isclass(function):
            raise TypeError("keel.range decorates functions; put it on the class's methods")
        if _markers is None:
            return function
        if isinstance(function, (staticmethod, classmethod)):
            return cast(Function, type(function)(self(function.__func__)))
        wrap = _wrap_function
        if inspect.iscoroutinefunction(function):
            wrap = _wrap_coroutine
        elif inspect.isgeneratorfunction(function):
            wrap = _wrap_generator
        elif inspect.isasyncgenfunction(function):
            wrap = _wrap_async_generator
        return cast(Function, functools.wraps(function)(wrap(self._name, function)))


# A wrapper is the same kind of function as the one that it wraps, because frameworks look at that.
# It holds only a name, and no pointer into Keel, so that it can be pickled for a worker process.


def _wrap_function(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with range(name):
            return function(*arguments, **keywords)
    return wrapper


def _wrap_coroutine(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*arguments: Any, **keywords: Any) -> Any:
        with range(name):
            return await function(*arguments, **keywords)
    return wrapper


class _Steps:
    """Passes each step on to a generator, inside a range that ends where the generator yields."""

    def __init__(self, name: str, generator: Generator[Any, Any, Any]) -> None:
        self.send = _wrap_function(name, generator.send)
        self.throw = _wrap_function(name, generator.throw)
        self.close = generator.close

    def __iter__(self) -> _Steps:
        return self

    def __next__(self) -> Any:
        return self.send(None)


def _wrap_generator(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def wrapper(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        steps = _Steps(name, function(*arguments, **keywords))
        return (yield from cast("Generator[Any, Any, Any]", steps))
    return wrapper


def _wrap_async_generator(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    async def wrapper(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        generator = function(*arguments, **keywords)
        step = generator.asend(None)
        while True:
            try:
                with range(name):
                    item = await step
            except StopAsyncIteration:
                return
            try:
                step = generator.asend((yield item))
            except GeneratorExit:
                await generator.aclose()
                raise
            except BaseException as error:
                step = generator.athrow(error)
    return wrapper
