"""test_markers.py PYTHON: runs marked.py on that Python, with and without Keel."""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any, ClassVar

import keel

PYTHON = sys.argv[1]
PROGRAM = [PYTHON, str(Path(__file__).with_name("marked.py"))]
SKIPPED = 77


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, text=True, stdout=subprocess.PIPE).stdout


def profile(trace: str, *options: str) -> str:
    return output_of(os.environ["KEEL"], "run", "-q", "-f", "none", "-o", trace, *options, "--",
                     *PROGRAM)


class Markers(unittest.TestCase):
    events: ClassVar[keel.Table]
    report: ClassVar[dict[str, Any]]
    timeline: ClassVar[str]

    @classmethod
    def setUpClass(cls) -> None:
        with tempfile.TemporaryDirectory() as trace:
            assert profile(trace) == "done\n"
            cls.events = keel.events(trace, kinds="marker.*")
            cls.report = keel.report(trace)
            cls.timeline = output_of(os.environ["KEEL"], "export", trace, "-f", "chrome", "-o", "-")

    def named(self, name: str) -> list[dict[str, Any]]:
        return [event for event in self.events if event["name"] == name]

    def only(self, name: str) -> dict[str, Any]:
        [event] = self.named(name)
        return event

    def parent_of(self, name: str) -> str | None:
        names = {event["id"]: event["name"] for event in self.events if event["id"]}
        return names.get(self.only(name)["parent"])

    def test_the_program_runs_without_keel_and_without_the_plugin(self) -> None:
        self.assertEqual(output_of(*PROGRAM), "done\n")
        with tempfile.TemporaryDirectory() as trace:
            self.assertEqual(profile(trace, "-s", "plugins.markers.enabled=false"), "done\n")

    def test_the_report_counts_every_range_and_none_stays_open(self) -> None:
        self.assertEqual({row["name"]: row["count"] for row in self.report["ranges"]}, {
            "recursion": 3, "static": 1, "raises": 1, "wrapped": 1, "stacked": 1, "generator": 4,
            "across yield": 1, "consumer": 1, "shared by tasks": 2, "coroutine": 1, "stream": 3,
            "shared by threads": 2, "spin": 1})
        self.assertEqual(self.report["open_spans"], 0)

    def test_ranges_nest_through_calls_and_context_managers(self) -> None:
        outer, middle, inner = self.named("recursion")
        self.assertEqual([outer["parent"], middle["parent"], inner["parent"]],
                         [None, outer["id"], middle["id"]])
        self.assertEqual(self.parent_of("in wrappers"), "stacked")
        self.assertEqual(self.parent_of("stacked"), "wrapped")

    def test_a_suspended_generator_is_not_blamed_for_its_consumer(self) -> None:
        self.assertEqual(self.parent_of("in generator"), "generator")
        self.assertIsNone(self.parent_of("between steps"))
        self.assertEqual(self.parent_of("in consumer"), "consumer")
        after = self.only("after consumer")["begin_ns"]
        self.assertLess(self.only("consumer")["end_ns"], after)
        self.assertGreater(self.only("across yield")["end_ns"], after)

    def test_each_task_ends_its_own_range(self) -> None:
        first, second = self.named("shared by tasks")
        times = [second["begin_ns"], first["end_ns"], self.only("first left")["begin_ns"],
                 second["end_ns"], self.only("coroutine")["end_ns"]]
        self.assertEqual(times, sorted(times))

    def test_each_thread_has_its_own_range(self) -> None:
        ranges = {event["tid"]: event["id"] for event in self.named("shared by threads")}
        self.assertEqual(len(ranges), 2)
        self.assertEqual({mark["tid"]: mark["parent"] for mark in self.named("in thread")}, ranges)

    def test_counters_names_and_pauses(self) -> None:
        self.assertEqual(self.only("loss")["value"], 0.25)
        self.assertEqual(self.only("größe \\udcff")["kind"], "marker.mark")
        self.assertEqual([len(self.named("paused")), len(self.named("resumed"))], [0, 1])
        self.assertIn('"driver"', self.timeline)

    def test_the_report_names_the_users_lines_and_none_of_the_package(self) -> None:
        files = {Path(row["file"]).name for row in self.report["lines"]}
        if "python3.8" in PYTHON:  # Keel reads no stacks of this version
            self.assertEqual(files, set())
            return
        self.assertEqual(files, {"marked.py"})
        places = [finding["where"] for finding in self.report["findings"]]
        self.assertRegex(str(places), r"spin \(marked\.py:\d+\), called from main \(marked\.py")


if __name__ == "__main__":
    if not Path(PYTHON).exists():
        print(f"skipped: {PYTHON} is absent")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
