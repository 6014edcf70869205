"""Headless Chromium, driven over its debugging pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

from rig import BUILD, TIMEOUT

CHROMIUM = shutil.which("chromium")
AXE = BUILD.parent / "build" / "tools" / "axe.min.js"  # where scripts/fetch-axe puts it
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27, " ": 32, "End": 35, "Home": 36}
KEY_CODES.update(PageUp=33, PageDown=34, ArrowLeft=37, ArrowUp=38, ArrowRight=39, ArrowDown=40)
BY_VALUE = {"returnByValue": True, "awaitPromise": True}
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --hide-scrollbars --remote-debugging-pipe""".split()


class Browser:
    def __init__(self, folder):
        flags = [*FLAGS, f"--user-data-dir={folder}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # It reads commands from descriptor 3, and answers on 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", CHROMIUM, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self.unread, self.events, self.calls, self.session = b"", [], 0, {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.terminate()
        self.process.wait(TIMEOUT)
        self.process.stdin.close()
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT)[0], "no answer"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.calls += 1
        command = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def open(self, path, theme="light", width=1280, height=900, fragment=""):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        # A change of the fragment alone would not load the page anew.
        self.go("about:blank")
        self.url = Path(path).resolve().as_uri()
        self.go(self.url + fragment)

    def go(self, url):
        self.events = []
        self.call("Page.navigate", url=url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, **BY_VALUE)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def box(self, selector, text=None):
        """Where the first such element is, or the first with that text, once scrolled to."""
        index = 0 if text is None else self.each(selector).index(text)
        return self.value(
            f"{{const e = document.querySelectorAll({selector!r})[{index}];"
            "e.scrollIntoView({block: 'center'}); e.getBoundingClientRect().toJSON()}"
        )

    def mouse(self, kind, box, share, **more):
        place = {"x": box["x"] + box["width"] * share, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type=kind, **place, **more)

    def point_at(self, selector, text=None, share=0.5):
        self.mouse("mouseMoved", self.box(selector, text), share)

    def drag(self, selector, start, end, text=None):
        """Between two shares of the element's width."""
        box = self.box(selector, text)
        self.mouse("mouseMoved", box, start)
        self.mouse("mousePressed", box, start, button="left", clickCount=1)
        if end != start:
            self.mouse("mouseMoved", box, end, button="left", buttons=1)
        self.mouse("mouseReleased", box, end, button="left", clickCount=1)

    def click(self, selector, text=None):
        self.drag(selector, 0.5, 0.5, text)

    def press(self, *keys, shift=False):
        """Down and up, as a keyboard sends them, so that the page can swallow a key."""
        for key in keys:
            text = "\r" if key == "Enter" else key if len(key) == 1 else ""
            code = KEY_CODES.get(key) or (ord(key.upper()) if key.isalnum() else 0)
            fields = {"key": key, "windowsVirtualKeyCode": code, "modifiers": 8 * shift}
            self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **fields)
            self.call("Input.dispatchKeyEvent", type="keyUp", **fields)

    def type(self, text):
        self.press(*text)

    def tab_to(self, selector):
        for _ in range(60):
            if self.value(f"document.activeElement.matches({selector!r})"):
                return
            self.press("Tab")
        raise AssertionError(f"Tab does not reach {selector}")

    def shown(self, selector, expression="e.textContent"):
        """Like each, of those that are displayed."""
        pairs = self.each(selector, f"[e.getClientRects().length, {expression}]")
        return [value for is_shown, value in pairs if is_shown]

    def settle(self):
        """Waits for the next frame, and so for events that are queued."""
        self.value("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def screenshot(self, path, whole=False):
        size = self.call("Page.getLayoutMetrics")["cssContentSize"]
        area = {"captureBeyondViewport": True, "clip": {**size, "scale": 1}} if whole else {}
        image = self.call("Page.captureScreenshot", **area)
        Path(path).write_bytes(base64.b64decode(image["data"]))

    def print(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.printToPDF")["data"]))

    def barriers(self):
        """The serious and critical findings of axe-core."""
        self.value(AXE.read_text())
        found = self.value("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
        grave = [rule for rule in found if rule["impact"] in ("serious", "critical")]
        return [(rule["id"], node["html"]) for rule in grave for node in rule["nodes"]]

    def complaints(self):
        """Console messages, exceptions, and requests for anything but the page."""
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        said = self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return said + [url for url in urls if url not in (self.url, "data:,")]
