"""Drives headless Chromium."""

import base64
import json
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Optional

PATIENCE_S = 120


class Page:
    """One tab, driven through the DevTools protocol on a pair of pipes.

    No host name resolves. With an `origin`, every request goes to that proxy.
    """

    def __init__(self, profile: str, origin: Optional[str] = None) -> None:
        proxy = [f"--proxy-server={origin}", "--proxy-bypass-list=<-loopback>"] if origin else []
        self.browser = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", "chromium",
             *(["--no-sandbox"] if os.geteuid() == 0 else []),
             "--headless", "--disable-gpu", "--disable-dev-shm-usage",
             "--remote-debugging-pipe", f"--user-data-dir={profile}", "--no-first-run",
             "--disable-background-networking", "--disable-component-update", "--disable-sync",
             "--disable-extensions", "--disable-breakpad", "--disable-quic", *proxy,
             "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
            env={**os.environ, "HOME": profile, "TMPDIR": profile})
        self.received = b""
        self.calls = 0
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method: str, **params: Any) -> Any:
        assert self.browser.stdin and self.browser.stdout
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.browser.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.received:
                more = self.browser.stdout.read(1 << 20)
                if not more:
                    raise RuntimeError(f"Chromium ended during {method}")
                self.received += more
            message, _, self.received = self.received.partition(b"\0")
            reply = json.loads(message)
            if reply.get("id") == self.calls:
                if "error" in reply or "exceptionDetails" in reply["result"]:
                    raise RuntimeError(f"{method}: {reply}")
                return reply["result"]

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True,
                          returnByValue=True)
        return reply["result"].get("value")

    def wait_for(self, script: str) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not self.evaluate(script):
            if time.monotonic() > deadline:
                raise TimeoutError(self.evaluate("document.body.innerText"))
            time.sleep(0.1)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self) -> None:
        assert self.browser.stdin
        self.browser.stdin.close()  # Chromium takes that as the order to exit
        self.browser.wait(PATIENCE_S)
