"""check_manual.py PREFIX: prints the broken links and examples of an installed manual."""
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[3]
FENCED = re.compile(r"^ *```.*?\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
# Their commands are for someone who builds or measures Keel, and so has a checkout.
FOR_A_CHECKOUT = {"architecture.md", "install.md", "performance.md", "testing.md"}


def anchors(page: Path) -> set[str]:
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", page.read_text()), re.MULTILINE)
    texts = (re.sub(r"\]\([^)]*\)", "", heading).strip().lower() for heading in headings)
    return {re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in texts}


def broken_links(page: Path, manual: Path) -> Iterator[str]:
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text()))
    for link in re.findall(r"\]\(([^)\s]+)\)", prose):
        if re.match(r"https?://", link):
            continue
        path, _, anchor = link.partition("#")
        target = Path(os.path.normpath(page.parent / path)) if path else page
        if not target.is_relative_to(manual) or not target.exists():
            yield f"{link}: the installed manual has no such file"
        elif anchor and anchor not in anchors(target):
            yield f"{link}: that page has no such heading"


def broken_examples(page: Path, manual: Path, configs: Path) -> Iterator[str]:
    text = page.read_text()
    for path in re.findall(r'\$\(keel manual\)"?/([\w./-]+)', text):
        if not (manual / path).exists():
            yield f"{path}: the installed manual has no such file"
    for name in re.findall(r"\bkeel [a-z]+ (?:(?!-- )[^`\n])*?-c ([a-z-]+)(?![\w./-])", text):
        if not (configs / f"{name}.toml").exists():
            yield f"-c {name}: Keel has no config of that name"
    if page.name in FOR_A_CHECKOUT:
        return
    commands = "\n".join(FENCED.findall(text) + re.findall(r"`(keel [^`]*)`", text))
    for path, folder in re.findall(r"(?<![\w./-])((config|docs|examples|sdk|tests)/[\w./-]+)",
                                   commands):
        copied = re.search(rf"\bcp -r \S*.*/{folder}\"? \.", commands)
        if (SOURCE / path).exists() and not copied:
            yield f"{path}: this path works only in a checkout"


def main(prefix: Path) -> int:
    manual, configs = prefix / "share/doc/keel", prefix / "share/keel/config"
    faults = [f"{page.relative_to(manual)}: {fault}"
              for page in [manual / "README.md", *sorted((manual / "docs").rglob("*.md"))]
              for fault in [*broken_links(page, manual), *broken_examples(page, manual, configs)]]
    print("\n".join(faults))
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).absolute()))
