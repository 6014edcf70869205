"""Headless Chromium, driven over its debugging pipe."""

import base64
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

from rig import TIMEOUT

CHROMIUM = shutil.which("chromium")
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

    def open(self, path, theme="light", width=1280, height=900):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        scheme = {"name": "prefers-color-scheme", "value": theme}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.url, self.events = Path(path).resolve().as_uri(), []
        self.call("Page.navigate", url=self.url)
        while not self.seen("Page.loadEventFired"):
            self.receive()

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def each(self, selector, expression="e.textContent"):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(e => {expression})")

    def point_at(self, selector, text=None):
        """Moves the mouse to the first such element, or the first with that text."""
        index = 0 if text is None else self.each(selector).index(text)
        box = self.value(
            f"{{const e = document.querySelectorAll({selector!r})[{index}];"
            "e.scrollIntoView({block: 'center'}); e.getBoundingClientRect().toJSON()}"
        )
        place = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        self.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        return place

    def click(self, selector, text=None):
        place = self.point_at(selector, text)
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **place)

    def type(self, text):
        self.call("Input.insertText", text=text)

    def press(self, key):
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def complaints(self):
        """Console messages, exceptions, and requests for anything but the page."""
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        said = self.seen("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded")
        return said + [url for url in urls if url not in (self.url, "data:,")]
