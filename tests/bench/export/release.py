"""The release, to measure beside this build, and whether Perfetto shows the same of both."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path

from harness import Bench, output

COMMIT = "2c11edb"
SOURCE = Path(__file__).resolve().parents[3]

# Tracks and slices are numbered as the file introduces them, so equal files give equal IDs.
ARGUMENTS = """(select group_concat(key || ' ' || value_type || ' ' || display_value, ', ')
                from args where args.arg_set_id = %s)"""
TABLES = {
    "slices": f"""select id, ts, dur, track_id, category, name, depth, parent_id,
                  {ARGUMENTS % "slice.arg_set_id"} as arguments from slice""",
    "arrows": "select slice_out, slice_in from flow",
    "readings": "select ts, track_id, value from counter",
    "tracks": """select id, track.type, track.name, track.parent_id, utid, upid, unit from track
                 left join thread_track using (id) left join process_track using (id)
                 left join counter_track using (id)""",
    "threads": "select utid, tid, name, upid, is_main_thread, start_ts, end_ts from thread",
    "processes": "select upid, pid, name, cmdline, start_ts, end_ts from process",
    "bounds": "select start_ts, end_ts from trace_bounds",
    "errors": "select name, value from stats where value > 0 and severity != 'info'",
}


def release_keel(bench: Bench) -> Path:
    """Built from git's history, once, unless KEEL_RELEASE_PREFIX says where it is installed."""
    if prefix := os.environ.get("KEEL_RELEASE_PREFIX"):
        return Path(prefix).resolve() / "bin/keel"
    work = bench.build / f"release-{COMMIT}"
    if not (work / "complete").exists():
        print(f"Building the release, {COMMIT}, in {work}", file=sys.stderr, flush=True)
        shutil.rmtree(work, ignore_errors=True)
        (work / "source").mkdir(parents=True)
        output(["git", "-C", SOURCE, "archive", "-o", work / "source.tar", COMMIT])
        output(["tar", "-C", work / "source", "-xf", work / "source.tar"])
        output(["cmake", "-S", work / "source", "-B", work / "build", "-G", "Ninja"])
        jobs = os.environ.get("KEEL_JOBS", str(len(os.sched_getaffinity(0))))
        subprocess.run(["cmake", "--build", str(work / "build"), "-j", jobs], check=True,
                       stdout=sys.stderr)
        output(["cmake", "--install", work / "build", "--prefix", work / "prefix"])
        (work / "complete").touch()
    return work / "prefix/bin/keel"


def differences_in_perfetto(perfetto: Path,
                            pairs: Sequence[tuple[Path, Path]]) -> list[list[object]]:
    """For each pair of exports and each table: how many rows the first has, and how many differ."""
    views = json.loads(output([sys.executable, SOURCE / "tests/browser/perfetto_ui.py", perfetto,
                               *(path for pair in pairs for path in pair),
                               "--queries", json.dumps(TABLES)]))
    return [[pair[1].name, name, len(old[name]),
             sum(a != b for a, b in zip_longest(old[name], new[name]))]
            for pair, old, new in zip(pairs, views[::2], views[1::2]) for name in TABLES]
