"""check_table.py CLANG HEADER TABLE: has the compiler compare functions.inc with HIP's header.

A wrong size would make a wrapper pass on too few stack words, or read past an output."""

import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

PRELUDE = """
#include <hip/hip_runtime_api.h>
#include <tuple>
#include <type_traits>
template <class R, class... A> std::tuple<A...> arguments(R (*)(A...));
template <class T> using Passed = std::conditional_t<std::is_reference_v<T>, void*, T>;
template <class T, int Bytes, bool Real>
constexpr bool is = sizeof(T) == Bytes && std::is_floating_point_v<T> == Real;
template <class T, int Bytes, bool Real>
constexpr bool points_to = std::is_pointer_v<T> && is<std::remove_pointer_t<T>, Bytes, Real>;
"""
BYTES = {"ptr": 8, "text": 8, "stream": 8, "kind": 4, "error": 4, "dim3": 12, "extent": 24,
         "pitched": 32, "ipc": 64, "u8": 1, "u16": 2, "u32": 4, "i32": 4, "f32": 4, "u64": 8}


def assertions(name: str, signature: str) -> str:
    arguments = [words.split() for words in signature.split(",") if words]
    types = f"decltype(arguments(&{name}))"
    tests = [f"std::tuple_size_v<{types}> == {len(arguments)}"]
    for index, words in enumerate(arguments):
        kind = words[-2]
        given = f"Passed<std::tuple_element_t<{index}, {types}>>"
        test = "points_to" if words[0] == "out" else "is"
        tests.append(f"{test}<{given}, {BYTES[kind]}, {str(kind == 'f32').lower()}>")
        if words[0] != "out":
            tests.append(f"std::is_same_v<{given}, hipStream_t> == {str(kind == 'stream').lower()}")
    return f'static_assert({" && ".join(f"({test})" for test in tests)}, "{name}");\n'


def main() -> None:
    clang, header, table = sys.argv[1:]
    text = re.sub(r"/\*.*?\*/|//[^\n]*", "", Path(header).read_text(), flags=re.DOTALL)
    counts = Counter(re.findall(r"\bhipError_t\s+(\w+)\s*\(", text))
    declared = {name for name, count in counts.items() if count == 1}  # the rest are overloaded
    lines = re.sub(r'"\s+"', "", Path(table).read_text())
    checks = [assertions(name, signature)
              for name, signature in re.findall(r'^HIP\((\w+),\s+"(.*)"\)$', lines, re.MULTILINE)
              if name in declared]
    assert len(checks) > 300, f"only {len(checks)} functions were found in the header"
    subprocess.run([clang, "-xc++", "-std=c++17", "-fsyntax-only", "-w", "-D__HIP_PLATFORM_AMD__",
                    "-idirafter", str(Path(header).parents[1]), "-"],
                   input=PRELUDE + "".join(checks), text=True, check=True)


if __name__ == "__main__":
    main()
