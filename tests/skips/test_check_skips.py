"""Has the real CTest run tests that skip, and checks the verdict on each."""

import contextlib
import io
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import check_skips


class Verdicts(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.root = Path(scratch.name)
        self.write("CMakeCache.txt", "KEEL_CLANG:FILEPATH=/usr/bin/clang\n")
        self.write("compile_commands.json", "[]")

    def write(self, name: str, text: str) -> None:
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def status(self, script: str = "true", **variables: str) -> int:
        self.write("test.sh", script)
        self.write("CTestTestfile.cmake", "add_test(one sh test.sh)\n"
                   "set_tests_properties(one PROPERTIES SKIP_RETURN_CODE 77)\n")
        results = self.root / "results.xml"
        subprocess.run(["ctest", "--test-dir", self.root, "--output-junit", results],
                       check=True, capture_output=True)
        with mock.patch.dict(os.environ, {"CI": "true", **variables}):
            with contextlib.redirect_stdout(io.StringIO()):
                return check_skips.main(self.root, results, self.root)

    def test_a_missing_package_fails_only_in_ci(self) -> None:
        script = "echo 'skipped: /usr/bin/rocminfo is absent'; exit 77"
        self.assertEqual(self.status(), 0)
        self.assertEqual(self.status(script), 1)
        self.assertEqual(self.status(script, CI=""), 0)

    def test_a_need_excuses_only_if_it_is_unmet(self) -> None:
        script = "echo 'skipped: KEEL_TEST_OTHER_BUILD is not set'; exit 77"
        self.assertEqual(self.status(script), 0)
        self.assertEqual(self.status(script, KEEL_TEST_OTHER_BUILD="/opt"), 1)

    def test_an_outside_file_may_be_absent_only_with_all_the_others(self) -> None:
        script = f"echo 'skipped: {check_skips.SHARED}/data/x is absent'; exit 77"
        for shared, status in [(self.root, 1), (self.root / "absent", 0)]:
            with mock.patch.object(check_skips, "SHARED", shared):
                self.assertEqual(self.status(script), status)

    def test_a_silent_skip_fails(self) -> None:
        self.assertEqual(self.status("exit 77"), 1)
        self.assertEqual(self.status("echo '[doctest] test cases: 0 | 0 passed'"), 1)

    def test_a_package_that_cmake_did_not_find_fails(self) -> None:
        self.write("CMakeCache.txt", "KEEL_HIPCC:FILEPATH=KEEL_HIPCC-NOTFOUND\n")
        self.assertEqual(self.status(), 1)

    def test_a_suite_that_cmake_left_out_fails(self) -> None:
        self.write("tests/e2e/a.cpp", 'TEST_CASE("a") {}\n')
        self.assertEqual(self.status(), 1)
        self.write("compile_commands.json", f'[{{"file": "{self.root}/tests/e2e/a.cpp"}}]')
        self.assertEqual(self.status(), 0)

    def test_the_wrapper_passes_the_verdict_on(self) -> None:
        self.status("echo 'skipped: no chromium'; exit 77")
        wrapper = Path(__file__).with_name("ctest.sh")
        for in_ci, status in [("true", 1), ("", 0)]:
            done = subprocess.run([wrapper, self.root, "ctest"], env={**os.environ, "CI": in_ci},
                                  capture_output=True, text=True)
            self.assertEqual(done.returncode, status)
            self.assertIn("not run: one: no chromium\n  NOT EXCUSED", done.stdout)


if __name__ == "__main__":
    unittest.main()
