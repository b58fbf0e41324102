"""Opens one of Keel's HTML pages in Chromium, and uses it as a script says.

    use_page.py 'report.html#view=timeline' 'await key("w"); return location.hash'

The script is the body of an async function, and may call those of use_page.js. What it returns is
printed as JSON. An error in the page's own script, or a request that the page makes, is a failure.
"""

import argparse
import json
import tempfile
from pathlib import Path

from chromium import Page


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", help="a file, and perhaps # and a view")
    parser.add_argument("script")
    parser.add_argument("--size", type=int, nargs=2, default=[1366, 768])
    options = parser.parse_args()
    file, mark, view = options.page.partition("#")

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        page = Page(profile)
        try:
            page.call("Emulation.setDeviceMetricsOverride", width=options.size[0],
                      height=options.size[1], deviceScaleFactor=1, mobile=False)
            page.call("Emulation.setFocusEmulationEnabled", enabled=True)
            page.call("Page.enable")
            page.call("Page.addScriptToEvaluateOnNewDocument",
                      source=Path(__file__).with_suffix(".js").read_text())
            page.call("Page.navigate", url=Path(file).resolve(strict=True).as_uri() + mark + view)
            page.wait_for("location.protocol === 'file:' && document.readyState === 'complete'")
            step = page.evaluate(f"begin(async () => {{ {options.script}\n}})")
            while "result" not in step:
                if "screenshot" in step:
                    page.screenshot(Path(step["screenshot"]))
                else:
                    page.call(step["method"], **step["params"])
                step = page.evaluate("resume()")
        finally:
            page.close()
    print(json.dumps(step["result"]))


if __name__ == "__main__":
    main()
