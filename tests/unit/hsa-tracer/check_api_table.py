"""Compares the tracer's table of HSA functions with a ROCm release's headers.

usage: check_api_table.py API_TABLE_HPP HEADER_DIR
"""

import re
import sys
from pathlib import Path

SKIPPED = 77
STRUCTS = {"core": "CoreApiTable", "amd": "AmdExtTable", "finalizer": "FinalizerExtTable",
           "image": "ImageExtTable"}
SCALARS = {"bool": "bool", "uint16_t": "u16", "uint32_t": "u32", "uint64_t": "u64", "size_t": "u64",
           "int": "i32", "int32_t": "i32", "int64_t": "i64", "hsa_file_t": "i32", "void": "void",
           "hsa_signal_value_t": "i64", "hsa_queue_type32_t": "u32", "hsa_agent_t": "agent",
           "hsa_ext_control_directives_t": "directives", "char": "text"}


def our_tables(text: str) -> dict[str, list[tuple[str, list[str], str]]]:
    """For each table: name, parameter types and result type, in slot order."""
    return {
        table: [(name, [" ".join(p.split()[:-1]) for p in parameters.split(",") if p],
                 result.strip(" ->") or "STATUS")
                for name, parameters, result in re.findall(r"(\w+)\(([^)]*)\)([^;]*);", body)]
        for table, body in re.findall(r'(\w+)_functions = R"\((.*?)\n\)";', text, re.DOTALL)}


class Headers:
    def __init__(self, folder: Path) -> None:
        text = "".join(path.read_text() for path in folder.glob("hsa*.h"))
        self.text = re.sub(r"/\*.*?\*/|//[^\n]*|\bHSA_(API|DEPRECATED)\b", " ", text, flags=re.S)
        self.enums = {name: body for body, name
                      in re.findall(r"typedef enum[^{]*\{([^}]*)\}\s*(\w+)", self.text)}
        self.prototypes = {name: (result, parameters) for result, name, parameters in re.findall(
            r"^\s*(\w+)\s+(hsa_\w+)\s*\(([^;{]*)\)\s*;", self.text, re.MULTILINE)}

    def slots(self, struct: str) -> list[str]:
        return re.findall(r"(\w+)_fn;", self.text.split(f"struct {struct} {{")[1].split("}")[0])

    def signature(self, name: str) -> tuple[list[str], str]:
        result, parameters = self.prototypes[name]
        parameters = re.sub(r"[\w*]+\s*\(\*(\w+)\)\s*\([^)]*\)", r"void* \1", parameters)
        return [re.sub(r"\w+\s*$", "", p) for p in parameters.split(",") if p.strip()], result

    def agree(self, ours: str, theirs: str) -> bool:
        """Whether our type reads a value of theirs at its width, with its sign and its names."""
        theirs = re.sub(r"\b(const|volatile)\b|\s", "", theirs)
        if ours.startswith("out "):
            return theirs.endswith("*") and self.agree(ours[4:], theirs[:-1])
        if theirs.endswith("*"):
            return ours == "ptr" or (ours, theirs) == ("text", "char*")
        if theirs in self.enums:
            named = re.search(rf"\bHSA_(AMD_|EXT_)?{ours}_", self.enums[theirs])
            return ours == "u32" or named is not None
        if theirs in SCALARS:
            aliases = {("ptr", "uint64_t"), ("QUEUE_TYPE", "hsa_queue_type32_t")}
            return ours == SCALARS[theirs] or (ours, theirs) in aliases
        return ours == "ptr"


def main() -> int:
    folder = Path(sys.argv[2])
    if not (folder / "hsa_api_trace.h").exists():
        print(f"skipped: no headers in {folder}")
        return SKIPPED
    headers = Headers(folder)
    tables = our_tables(Path(sys.argv[1]).read_text())
    faults = []
    for table, struct in STRUCTS.items():
        functions, slots = tables[table], headers.slots(struct)
        if table == "amd" and len(slots) <= 51:  # before 5.6, which inserted slots
            functions = [function for function in functions if function[0] in slots]
        if len(slots) > len(functions):
            print(f"{struct}: the tracer does not know {slots[len(functions):]} yet")
        for slot, (name, parameters, result) in zip(slots, functions):
            types, returned = headers.signature(slot)
            if (name != slot or len(types) != len(parameters)
                    or not all(map(headers.agree, [*parameters, result], [*types, returned]))):
                faults.append(f"{struct} has {slot}{types} where we have {name}{parameters}")
        if not slots or not functions:
            faults.append(f"{struct}: nothing to compare")
        print(f"{struct}: {min(len(slots), len(functions))} functions compared")
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
