"""keel.report and keel.events, read with the real pandas."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import keel
import pandas  # type: ignore[import]

KEEL = os.environ["KEEL"]
ROOT = Path(__file__).parents[3]
TRAINING = ROOT / "tests/traces/h100-train"


class Tables(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def profile(self, code: str) -> Path:
        trace = self.scratch / "trace"
        subprocess.run([KEEL, "run", "-q", "-f", "none", "-o", trace, "--", sys.executable, "-c",
                        "import keel\n" + code], check=True)
        return trace

    def test_the_manuals_examples_work(self) -> None:
        train, read = re.findall(r"```python.*?\n(.*?)```", (ROOT / "docs/python.md").read_text(),
                                 re.DOTALL)
        self.profile(train)
        output = subprocess.check_output([sys.executable, "-c", read], cwd=self.scratch, text=True)
        self.assertRegex(output, r"step +5 .*\n.*load +5 ")

    def test_the_events_of_a_gpu_run_add_up_to_its_report(self) -> None:
        trace = shutil.copytree(TRAINING, self.scratch / "training")
        kernels = pandas.DataFrame(keel.report(trace)["kernels"])
        events = keel.events(trace, kinds=["cuda.kernel"]).to_pandas()
        self.assertGreater(len(kernels), 10)
        self.assertEqual(events.groupby("name")["duration_ns"].sum().to_dict(),
                         kernels.set_index("name")["total_ns"].to_dict())
        self.assertEqual(set(events["agent"]), {"CUDA 0"})

    def test_an_open_range_leaves_the_other_times_integers(self) -> None:
        trace = self.profile("keel.range('open').__enter__()\nwith keel.range('closed'): pass")
        exported = subprocess.check_output([KEEL, "export", trace, "-f", "jsonl", "-o", "-",
                                            "--kind", "marker.range"])
        ends = keel.events(trace, kinds="marker.range").to_pandas()["end_ns"]
        self.assertEqual(str(ends.dtype), "Int64")
        self.assertIs(ends[0], pandas.NA)
        self.assertEqual(ends[1], json.loads(exported.splitlines()[1])["end_ns"])

    def test_integers_that_a_float_would_round_stay_exact(self) -> None:
        for number in 2**53 + 1, 2**63 - 1, 2**64 - 1, -2**62 - 1:
            frame = keel.Table([{"n": number}, {"n": None}, {}]).to_pandas()
            self.assertEqual(int(frame["n"][0]), number)
            self.assertEqual(list(frame["n"].isna()), [False, True, True])
        self.assertTrue(keel.Table().to_pandas().empty)

    def test_a_window_keeps_only_its_events(self) -> None:
        trace = self.profile("keel.mark('early')")
        self.assertEqual(len(keel.events(trace, kinds="marker.mark", start="1us")), 1)
        self.assertEqual(len(keel.events(trace, kinds="marker.mark", end="1us")), 0)
        self.assertRaises(ValueError, keel.events, trace, kinds=[])

    def test_an_error_has_keels_message(self) -> None:
        for read in keel.report, keel.events:
            with self.assertRaisesRegex(keel.Error, "^keel: .*--no such trace"):
                read("--no such trace")

    def test_damage_gives_a_warning_and_the_intact_events(self) -> None:
        trace = shutil.copytree(TRAINING, self.scratch / "training")
        log = max(Path(trace).rglob("*.log*"), key=os.path.getsize)
        os.truncate(log, log.stat().st_size // 2)
        with self.assertWarnsRegex(UserWarning, "^keel: "):
            self.assertTrue(keel.events(trace))


if __name__ == "__main__":
    unittest.main()
