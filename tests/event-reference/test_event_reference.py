"""Checks docs/events.md against a build. The only argument is that build's keel command."""

import json
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/events.md"
KEEL = Path(sys.argv[1])


def generate(keel: Path, page: Path, *flags: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, ROOT / "tools/event_reference.py", keel, "--page", page, *flags],
        text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


class EventReference(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)
        self.copy = self.scratch / "events.md"

    def test_the_page_is_up_to_date(self) -> None:
        result = generate(KEEL, PAGE, "--check")
        self.assertEqual(result.returncode, 0, "\n" + result.stdout)

    def test_a_stale_page_fails_and_names_the_remedy(self) -> None:
        self.copy.write_text(PAGE.read_text().replace("`marker.mark`", "`marker.old`"))
        result = generate(KEEL, self.copy, "--check")
        self.assertEqual(result.returncode, 1)
        self.assertIn("+### `marker.mark`", result.stdout)
        self.assertIn("run: tools/event_reference.py", result.stdout)

    def test_plugins_that_were_not_built_keep_their_sections(self) -> None:
        markers = json.loads(subprocess.check_output([KEEL, "plugins", "markers", "--json"]))
        keel = self.scratch / "keel-with-one-plugin"
        keel.write_text(f"#!/bin/sh\nprintf %s {shlex.quote(json.dumps([markers]))}\n")
        keel.chmod(0o755)
        self.copy.write_text(PAGE.read_text() + "\n## removed-plugin\n\nIt has no source.\n")
        self.assertEqual(generate(keel, self.copy).returncode, 0)
        self.assertEqual(self.copy.read_text(), PAGE.read_text())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
