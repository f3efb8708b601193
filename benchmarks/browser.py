"""Headless Chromium, driven over a pipe with its DevTools protocol. It can reach no host."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path
from typing import Any

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-dev-shm-usage",
    "--disable-gpu",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-first-run",
    "--no-proxy-server",
    # Containers seldom allow the sandbox, and only the project's own pages are opened.
    "--no-sandbox",
]
PATIENCE_S = 120


class Browser:
    def __init__(self, profile: Path) -> None:
        if CHROMIUM is None:
            raise RuntimeError("Chromium is not installed")
        # Chromium reads its commands from descriptor 3, and answers on 4.
        launch = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", CHROMIUM]
        self._process = subprocess.Popen(
            [*launch, *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"XDG_CONFIG_HOME": str(profile), "TMPDIR": "/tmp"},
        )
        self._unread = b""
        self._calls = 0
        self._events: list[dict[str, Any]] = []
        self._session: dict[str, str] = {}
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self) -> None:
        """Chromium ends when its pipe does."""
        try:
            self._process.communicate(timeout=PATIENCE_S)
        finally:
            self._process.kill()

    def call(self, method: str, **params: object) -> dict[str, Any]:
        assert self._process.stdin
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != self._calls:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return dict(message["result"])

    def open(self, page: Path, width: int = 1200, height: int = 900, dark: bool = False) -> None:
        """Return once the page has loaded."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **screen)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self._events.clear()
        self.call("Page.navigate", url=page.resolve().as_uri())
        while not self._seen("Page.loadEventFired"):
            self._receive()

    def evaluate(self, script: str) -> Any:
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")

    def wait_for_paint(self) -> None:
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def console(self) -> list[dict[str, Any]]:
        """All that the page has logged or thrown since it was opened."""
        self.wait_for_paint()
        return self._seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")

    def requests(self) -> list[str]:
        """All that the page has asked for, besides itself."""
        urls = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return [url for url in urls[1:] if not url.startswith("data:")]

    def screenshot(self, top: int = 0, height: int | None = None) -> bytes:
        width, whole = self.evaluate("[innerWidth, document.documentElement.scrollHeight]")
        clip = {"x": 0, "y": top, "width": width, "height": height or whole - top, "scale": 1}
        shot = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        return base64.b64decode(shot["data"])

    def pdf(self) -> bytes:
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def _seen(self, *methods: str) -> list[dict[str, Any]]:
        return [event["params"] for event in self._events if event["method"] in methods]

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        while b"\0" not in self._unread:
            if not select.select([self._process.stdout], [], [], PATIENCE_S)[0]:
                raise TimeoutError("Chromium does not answer")
            if not (piece := os.read(self._process.stdout.fileno(), 1 << 20)):
                raise RuntimeError("Chromium has ended")
            self._unread += piece
        text, self._unread = self._unread.split(b"\0", 1)
        message: dict[str, Any] = json.loads(text)
        if "method" in message:
            self._events.append(message)
        return message
