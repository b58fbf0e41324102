"""Runs the side-by-side benchmarks and prints their tables, then every target with its figure."""

import argparse
import importlib
from pathlib import Path

from harness import Bench, print_table


def main() -> None:
    known = sorted(path.parent.name for path in Path(__file__).parent.glob("*/bench.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}; all by default")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(known):
        parser.error(f"no benchmark {', '.join(unknown)}; there are {', '.join(known)}")

    bench = Bench(arguments.build.resolve(), arguments.rounds)
    for name in arguments.names or known:
        importlib.import_module(f"{name}.bench").run(bench)
    print_table("Targets", ["what", "measured", "target", ""], bench.targets)


if __name__ == "__main__":
    main()
