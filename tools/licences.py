"""licences.py TOOLCHAIN BUNDLED_DIR OUTPUT_DIR: gathers the licences that a package must carry.

Those are the licences of the shared libraries in BUNDLED_DIR, and of the libraries that are
compiled into Keel's own files. TOOLCHAIN is the conda environment that they came from.
"""

import json
import shutil
import sys
from pathlib import Path

COMPILED_IN_FROM_CONDA = {
    "cli11", "fmt", "libboost-headers", "llvm-openmp", "nlohmann_json", "rapidjson", "rocr-runtime",
    "spdlog", "tomlplusplus", "xxhash", "cuda-nvtx-dev", "libstdcxx"}
COMPILED_IN_FROM_DEBIAN = ["libiberty-dev", "libopen-trace-format2-dev", "libprotozero-dev"]

INTRODUCTION = """\
Keel is under the MIT licence, in the file LICENSE. It is built with the packages below, and each
folder here holds one package's terms.

The libraries in lib/keel/bundled are conda-forge's builds, with only their symbols and search paths
changed. You may replace them with your own builds. The folder of such a library also holds its
recipe, which says where to get its source and how it was built.

"""


def main(toolchain: Path, bundled: Path, output: Path) -> None:
    unclaimed = {f"lib/{library.name}" for library in bundled.iterdir()}
    lines = []
    for record in sorted(toolchain.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        libraries = unclaimed.intersection(package["files"])
        if not libraries and package["name"] not in COMPILED_IN_FROM_CONDA:
            continue
        unclaimed -= libraries
        information = Path(package["extracted_package_dir"], "info")
        folder = output / package["name"]
        texts = [toolchain / file for file in package["files"] if "share/licenses/" in file]
        texts += [file for file in information.glob("licenses/**/*") if file.is_file()]
        if not texts and package["license"] != "blessing":  # SQLite is in the public domain
            sys.exit(f"found no licence of {package['name']} in {information}")
        folder.mkdir(parents=True)
        for text in texts:
            shutil.copy(text, folder)
        if libraries and "GPL" in package["license"]:
            shutil.copytree(information / "recipe", folder / "recipe")
        lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
    if unclaimed:
        sys.exit(f"no package of the toolchain holds {sorted(unclaimed)}")

    for name in COMPILED_IN_FROM_DEBIAN:
        (output / name).mkdir()
        shutil.copy(Path("/usr/share/doc", name, "copyright"), output / name)
        lines.append(f"{name}: see its copyright file, from Debian\n")
    # The licences of elfutils and of GCC's libraries are additions to this one.
    shutil.copy("/usr/share/common-licenses/GPL-3", output)
    shutil.copy(Path(__file__).parents[1] / "LICENSE", output)
    (output / "README").write_text(INTRODUCTION + "".join(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]))
