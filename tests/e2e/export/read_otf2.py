"""read_otf2.py ANCHOR: prints as JSON what otf2-print finds in an archive.

It fails if otf2-print warns, or if a location's records are out of order or do not nest."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from typing import Any

Record = dict[str, Any]
TEXT = r'"(.*?)" <(\d+)>'
CLOSERS = {"LEAVE": "ENTER", "THREAD_JOIN": "THREAD_FORK", "THREAD_TEAM_END": "THREAD_TEAM_BEGIN",
           "MPI_COLLECTIVE_END": "MPI_COLLECTIVE_BEGIN"}


def printed(anchor: str) -> tuple[str, str]:
    """The definitions and the events."""
    result = subprocess.run(["otf2-print", "--warnings-as-errors", "-A", anchor],
                            capture_output=True, check=False)
    text = result.stdout.decode()
    assert result.returncode == 0 and not result.stderr, result.stderr
    assert not re.search(r"INVALID <|TYPE MISMATCH", text), "a reference is invalid"
    definitions, events = text.split("\n=== Events =")
    return definitions, events


def find(pattern: str, text: str) -> list[Any]:
    return re.findall(pattern, text, re.MULTILINE | re.DOTALL)


def read_definitions(text: str) -> Record:
    strings = dict(find(r'^STRING +(\d+)  "(.*?)"\n(?=[A-Z_]+ )', text))
    regions = [
        {"name": strings[name], "kind": strings[kind], "role": role,
         "paradigm": paradigm.split('"')[1] if '"' in paradigm else paradigm, "line": int(line)}
        for name, kind, role, paradigm, line in find(
            r'^REGION +\d+  Name: ".*?" <(\d+)> \(Aka.*?Descr\.: ".*?" <(\d+)>, Role: (\w+), '
            r"Paradigm: ([^,]+), .*?Begin: (\d+)", text)]
    locations = [
        {"name": name, "type": kind, "events": int(events), "group": group}
        for name, _, kind, events, group, _ in find(
            rf"^LOCATION +\d+  Name: {TEXT}, Type: (\w+), # Events: (\d+), Group: {TEXT}", text)]
    groups = {name: [int(location) for location in find(r"<(\d+)>\)", members)]
              for name, members in find(
                  r'^GROUP +\d+  Name: "([^"]*)"[^\n]*COMM_GROUP[^\n]*Members?: ([^\n]*)', text)}
    return {"regions": regions, "locations": locations, "groups": groups}


def details_of(text: str) -> Record:
    """A rank is given as its location, and any other reference as its name."""
    details: Record = {}
    for key, value in find(r'(\w+): ((?:"[^"]*"|[^,\n])+)', text):
        if rank := re.fullmatch(r'\d+ \(".*" <(\d+)>\)', value):
            value = rank[1]
        details[key] = int(value) if value.isdigit() else re.sub(TEXT, r"\1", value)
    return details


def read_events(text: str, regions: list[Record]) -> Record:
    visits: list[Record] = []
    records: list[Record] = []
    stacks: dict[int, list[Record]] = defaultdict(list)
    latest: dict[int, int] = defaultdict(int)
    parts = re.split(r"^([A-Z_]+) +(\d+) +(\d+)  ", text, flags=re.MULTILINE)[1:]
    for kind, location, time, rest in zip(parts[::4], map(int, parts[1::4]), map(int, parts[2::4]),
                                          parts[3::4]):
        assert time >= latest[location], f"time steps back in location {location}"
        latest[location] = time
        stack = stacks[location]
        body, _, attributes = rest.partition("ADDITIONAL ATTRIBUTES:")
        record: Record = {"record": kind, "location": location, "begin_ns": time}
        if kind in ("ENTER", "LEAVE"):
            record["region"] = int(find(r"<(\d+)>\s*\Z", body)[0])
        else:
            inside = [each["name"] for each in stack if "name" in each]
            records.append(record)
            record.update(details_of(body), text=body.strip(), inside=inside[-1] if inside else "")
        if kind == "ENTER":
            numbers = find(r'\("(\w+)" <\d+>; U?INT64; (-?\d+)\)', attributes)
            record.update(regions[record["region"]], args={k: int(v) for k, v in numbers})
            visits.append(record)
        if kind in CLOSERS.values():
            stack.append(record)
        elif kind in CLOSERS:
            opener = stack.pop()
            assert opener["record"] == CLOSERS[kind], f"{kind} closes {opener}"
            assert opener.get("region") == record.get("region"), f"{record} leaves {opener}"
            opener["end_ns"] = time
    assert not any(stacks.values()), "a region is never left"
    return {"visits": visits, "records": records}


def main() -> None:
    definitions, events = printed(sys.argv[1])
    archive = read_definitions(definitions)
    archive.update(read_events(events, archive["regions"]))
    declared = sum(location["events"] for location in archive["locations"])
    assert declared == 2 * len(archive["visits"]) + len(archive["records"]), "events are missing"
    print(json.dumps(archive))


if __name__ == "__main__":
    main()
