"""test_fortran.py BUILD_DIR COMPILER [FLAG...]: builds marked.f90 as a user would, and runs it."""

import json
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD, COMPILER, FLAGS = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
SOURCE = Path(__file__).with_name("marked.f90")
SKIPPED = 77

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(marked Fortran)
find_package(Keel REQUIRED)
add_executable(marked "{SOURCE}")
target_link_libraries(marked PRIVATE Keel::fortran)
"""


class Fortran(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def output_of(self, *command: str | Path) -> str:
        return subprocess.check_output(command, cwd=self.scratch, text=True)

    def check_program(self) -> None:
        keel = BUILD / "bin/keel"
        self.assertEqual(self.output_of("./marked"), "done\n")
        self.assertEqual(self.output_of(keel, "run", "-q", "-o", "t", "--", "./marked"), "done\n")
        lines = self.output_of(keel, "export", "t", "-f", "jsonl", "-o", "-", "--kind", "marker.*")
        events = {event["name"]: event for event in map(json.loads, lines.splitlines())}

        self.assertEqual(list(events), ["outer", "across", "  inner range", "here", "mark",
                                        "double", "single", "integer", "long", "resumed"])
        self.assertEqual(events["here"]["parent"], events["  inner range"]["id"])
        self.assertEqual(events["  inner range"]["parent"], events["outer"]["id"])
        self.assertLess(events["outer"]["end_ns"], events["across"]["end_ns"])
        readings = [event["args"]["value"] for event in events.values() if "value" in event["args"]]
        self.assertEqual(readings, [0.1, 0.5, -3, 2**40])
        self.assertIn('"solver"', self.output_of(keel, "export", "t", "-f", "chrome", "-o", "-"))

    def test_the_module_is_compiled_with_the_program(self) -> None:
        self.output_of(COMPILER, *FLAGS, BUILD / "include/keel/markers.f90", SOURCE, "-o", "marked")
        self.check_program()

    def test_cmake_compiles_the_module(self) -> None:
        (self.scratch / "CMakeLists.txt").write_text(PROJECT)
        self.output_of("cmake", ".", f"-DCMAKE_PREFIX_PATH={BUILD}",
                       f"-DCMAKE_Fortran_COMPILER={COMPILER}")
        self.output_of("cmake", "--build", ".")
        self.check_program()


if __name__ == "__main__":
    if not shutil.which(COMPILER):
        print(f"skipped: there is no {COMPILER}")
        sys.exit(SKIPPED)
    unittest.main(argv=sys.argv[:1])
