"""Reads a trace through the keel command, into tables that pandas takes."""

from __future__ import annotations

import importlib
import json
import os
import subprocess
import tempfile
import warnings
from pathlib import Path
from typing import Any, Dict, Iterable, Iterator, List

Row = Dict[str, Any]

_TRACK_COLUMNS = {"agent": "agent", "queue": "queue", "stream": "stream", "track": "name"}


class Error(RuntimeError):
    """The keel command failed. The text is its own message."""


class Table(List[Row]):
    """A list of rows, each of which is a dict."""

    def to_pandas(self) -> Any:
        """Returns a DataFrame in which every integer is exact.

        `pandas.DataFrame(table)` works too, but turns a column of integers into floats if one value
        is missing. That rounds timestamps and IDs above 2**53.
        """
        pandas = importlib.import_module("pandas")
        columns = {}
        for name in dict.fromkeys(key for row in self for key in row):
            values = [row.get(name) for row in self]
            columns[name] = pandas.Series(values, dtype=_integer_type(values))
        return pandas.DataFrame(columns)


def _integer_type(values: list[Any]) -> str | None:
    """The pandas type that holds a column of integers with missing values. None for any other."""
    known = [value for value in values if value is not None]
    if len(known) == len(values) or {type(value) for value in known} != {int}:
        return None
    if max(known) < 2**63:
        return "Int64"
    return "UInt64" if min(known) >= 0 else "object"


def _keel_command() -> str:
    """The command that was installed with this package, or else the one on the PATH."""
    # This file is in PREFIX/lib/pythonX.Y/site-packages/keel, or in PREFIX/lib/keel/python/keel.
    beside = Path(os.path.normpath(Path(__file__, "../../../../../bin/keel")))
    return str(beside) if beside.is_file() else "keel"


def _output_of(arguments: list[str]) -> Iterator[bytes]:
    """Runs the keel command, and yields the lines that it prints."""
    environment = {**os.environ, "KEEL_DISABLE": "1"}  # this program may be profiled itself
    with tempfile.TemporaryFile() as messages:
        try:
            keel = subprocess.Popen([_keel_command(), *arguments], env=environment,
                                    stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                                    stderr=messages)
        except OSError as error:
            raise Error(f"cannot run the keel command: {error}") from None
        with keel:
            yield from keel.stdout or ()
        messages.seek(0)
        message = messages.read().decode(errors="replace").strip()
    if keel.returncode != 0:
        raise Error(message or f"keel {arguments[0]} ended with status {keel.returncode}")
    if message:
        warnings.warn(message, stacklevel=3)


def _selection(directory: str | os.PathLike[str], start: str | None, end: str | None,
               ranks: str | Iterable[int] | None, kinds: str | Iterable[str] | None) -> list[str]:
    """The arguments that choose a trace and a part of it."""
    arguments = []
    for flag, value in ("from", start), ("to", end), ("rank", ranks), ("kind", kinds):
        if isinstance(value, Iterable) and not isinstance(value, str):
            value = ",".join(map(str, value))
        if value == "":
            raise ValueError(f"the value for keel's --{flag} is empty; give None to keep all")
        if value is not None:
            arguments.append(f"--{flag}={value}")
    return [*arguments, "--", os.fspath(directory)]


def report(directory: str | os.PathLike[str], *, start: str | None = None, end: str | None = None,
           ranks: str | Iterable[int] | None = None,
           kinds: str | Iterable[str] | None = None) -> dict[str, Any]:
    """Returns what `keel report --json` prints, with each of its tables as a `Table`.

    `start` and `end` are times such as "1.5s", and `kinds` are patterns such as "cuda.*".
    """
    arguments = ["report", "--json", *_selection(directory, start, end, ranks, kinds)]
    whole: dict[str, Any] = json.loads(b"".join(_output_of(arguments)))
    for key, value in whole.items():
        if isinstance(value, list) and all(isinstance(row, dict) for row in value):
            whole[key] = Table(value)
    return whole


def events(directory: str | os.PathLike[str], *, start: str | None = None, end: str | None = None,
           ranks: str | Iterable[int] | None = None,
           kinds: str | Iterable[str] | None = None) -> Table:
    """Returns a row for each event, in order of time. The options are those of `report`."""
    arguments = ["export", "--format=jsonl", "--output=-",
                 *_selection(directory, start, end, ranks, kinds)]
    table = Table()
    for line in _output_of(arguments):
        if line.endswith(b"\n"):  # a command that fails may stop in the middle of a line
            table.append(_flattened(json.loads(line)))
    return table


def _flattened(event: Row) -> Row:
    """Turns an event of the JSONL export into a row that has a column for each field."""
    track, fields = event.pop("track") or {}, event.pop("args")
    row = {**event, **{column: track.get(key) for column, key in _TRACK_COLUMNS.items()}}
    row["duration_ns"] = None if row["end_ns"] is None else row["end_ns"] - row["begin_ns"]
    row.setdefault("external_id", None)
    for name, value in fields.items():
        column = f"arg_{name}" if name in row else name
        if isinstance(value, dict):
            row.update({f"{column}.{part}": detail for part, detail in value.items()})
        else:
            row[column] = value
    return row
