#!/usr/bin/env python3
"""Writes docs/events.md from the schemas that `keel plugins --json` lists.

    tools/event_reference.py build/bin/keel            rewrites the page
    tools/event_reference.py build/bin/keel --check    fails if the page is out of date

A plugin that this build lacks, such as cuda-tracer without CUDA's headers, keeps its section.
"""

import argparse
import difflib
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
Json = dict[str, Any]

INTRODUCTION = """\
<!-- tools/event_reference.py writes this page from the plugins' schemas. Do not edit it. -->
# Events

This page lists every kind of event that Keel's plugins record, with its fields. To see the events
of one kind in a trace, export them as JSON lines:

```
keel export DIR -f jsonl -o - --kind hsa.copy
```

The fields are in each line's `args`. [Exports](exports.md) describes the other keys, such as
`begin_ns` and `parent`. `keel plugins NAME --json` gives this page's facts for any plugin,
including your own.

Each kind has one of five shapes:

| Shape | What it is |
|---|---|
| span | It begins and ends on one thread, and nests inside that thread's other spans. |
| async span | It may overlap others, end on another thread, or run on a GPU. |
| instant | It is a single moment. |
| counter | It is one reading of a graph. |
| description | It is a fact that other events refer to, such as a device. No filter removes it. |

The tables use these words:

| Word | What it says about the field |
|---|---|
| agent | It is a CPU or a GPU, and is shown by its name, such as `GPU 0`. |
| code address | It is shown as a function, a file and a line. |
| event ID | It is the `id` of an earlier event that this one follows from. |
| names the event | Its value is the event's `name`. A code address is added to the name. |
| chooses the track | Its value decides which row of a timeline shows the event. |
| set at the end | It is null if the span never ended. |
| not in every event | Only some forms of this kind have it. |

A kind's [meaning](analysers.md#meanings-analysis-for-free) says how the report counts it.

The kinds `hip.api`, `hsa.api` and `mpi.api` have further fields, which depend on the function that
was called. Each plugin's page describes those, and explains the fields whose names are not enough.
"""

TYPES = {"u64": "integer", "i64": "signed integer", "f64": "real", "bool": "boolean",
         "string": "text", "text": "text"}
# These roles say more than the type in which the value is stored.
TYPES_BY_ROLE = {"enum": "enum", "flags": "flags", "address": "address", "code": "code address",
                 "link": "event ID", "agent": "agent", "queue": "queue number",
                 "stream": "stream number"}
NOTES_BY_FLAG = {"label": "names the event", "track": "chooses the track",
                 "names_work": "also names the kernels and OpenMP regions inside it",
                 "at_end": "set at the end", "optional": "may be null"}


def distinct(items: Iterable[str | None]) -> list[str]:
    """Returns the items that are not None, each once, in their first order."""
    return list(dict.fromkeys(item for item in items if item is not None))


def as_code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def type_of(field: Json) -> str:
    name = TYPES_BY_ROLE.get(field["role"], TYPES[field["type"]])
    return ("list of " if field["list"] else "") + name


def field_row(forms: list[Json], in_every_schema: bool) -> str:
    """Describes one field, given its form in each schema of the kind that has it."""
    notes = [f"in {unit}" for unit in distinct(form["unit"] for form in forms)]
    notes += [note for flag, note in NOTES_BY_FLAG.items() if any(form[flag] for form in forms)]
    if not in_every_schema:
        notes.append("not in every event")
    if values := distinct(name for form in forms for name in form.get("values", {})):
        notes.append(f"values: {as_code(values)}")
    types = " or ".join(distinct(map(type_of, forms)))
    return f"| `{forms[0]['name']}` | {types} | {'; '.join(notes)} |"


def kind_section(kind: str, schemas: list[Json]) -> str:
    """Describes one kind. Several schemas may share it, and their fields make one table."""
    descriptions = distinct(f"{schema['help']} ({schema['shape']})." for schema in schemas)
    facts = []
    if names := distinct(schema["name"] for schema in schemas):
        some = "" if all(schema["name"] for schema in schemas) else " of some events"
        facts.append(f"Name{some}: {as_code(names)}.")
    meanings = distinct(source["meaning"] for schema in schemas
                        for source in [schema, *schema["cases"]])
    if meanings:
        facts.append(f"Meaning: {' or '.join(meanings)}.")
    if tracks := distinct(schema["track"] for schema in schemas):
        facts.append(f"Track: {as_code(tracks)}.")
    if any(schema["stack"] != "never" for schema in schemas):
        facts.append("It can have a [stack](stacks.md).")

    fields: dict[str, list[Json]] = {}
    for schema in schemas:
        for field in schema["fields"]:
            fields.setdefault(field["name"], []).append(field)
    rows = [field_row(forms, len(forms) == len(schemas)) for forms in fields.values()]

    paragraphs = [
        f"### `{kind}`",
        "\n".join(f"- {text}" if len(descriptions) > 1 else text for text in descriptions),
        " ".join(facts),
        "\n".join(["| Field | Type | Notes |", "|---|---|---|", *rows]) if rows else "",
    ]
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def plugin_section(plugin: Json) -> str:
    kinds: dict[str, list[Json]] = {}
    for schema in plugin["events"]:
        kinds.setdefault(schema["kind"], []).append(schema)
    name = plugin["name"]
    heading = f"## {name}\n\n{plugin['help']}. See [the plugin's page](plugins/{name}.md).\n"
    return "\n".join([heading, *(kind_section(*kind) for kind in kinds.items())])


def listed_plugins(keel: Path) -> list[Json]:
    """Asks Keel for its own plugins, without those that the user's settings would add."""
    environment = {name: value for name, value in os.environ.items()
                   if not name.startswith("KEEL_")}
    result = subprocess.run([keel, "plugins", "--json"], env=environment, text=True,
                            capture_output=True)
    # A plugin that fails to load gives only a message, and must not pass for one that is absent.
    if result.returncode != 0 or result.stderr:
        sys.exit(f"{keel} plugins --json failed: {result.stderr}")
    plugins: list[Json] = json.loads(result.stdout)
    if not any(plugin["events"] for plugin in plugins):
        sys.exit(f"{keel} has no plugin that records events: build the plugins first")
    return plugins


def renewed(old_page: str, plugins: list[Json]) -> str:
    built = {plugin["name"] for plugin in plugins}
    sections = {plugin["name"]: plugin_section(plugin) for plugin in plugins if plugin["events"]}
    for section in re.split(r"\n(?=## )", old_page)[1:]:
        name = section.split()[1]
        if name not in built and (ROOT / "plugins" / name).is_dir():
            sections[name] = section
    names = sorted(sections)
    contents = "Plugins: " + ", ".join(f"[{name}](#{name})" for name in names) + ".\n"
    return "\n".join([INTRODUCTION, contents, *(sections[name] for name in names)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("keel", type=Path, help="the keel command of a build")
    parser.add_argument("--check", action="store_true", help="compare, and write nothing")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/events.md")
    options = parser.parse_args()

    old = options.page.read_text() if options.page.exists() else ""
    new = renewed(old, listed_plugins(options.keel))
    if not options.check:
        options.page.write_text(new)
    elif new != old:
        sys.stdout.writelines(difflib.unified_diff(
            old.splitlines(True), new.splitlines(True), "the page", "the schemas"))
        sys.exit(f"{options.page} is out of date. To renew it, run: "
                 f"tools/event_reference.py {options.keel}")


if __name__ == "__main__":
    main()
