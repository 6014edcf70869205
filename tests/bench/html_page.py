"""The HTML report of a million samples: its size, and how soon it can be used."""

import itertools
import random
import statistics
import sys
import time
from pathlib import Path

from bench._big_recording import MILLION, record
from bench.harness import Row, Skip, cost, interleaved
from rig import PERFRIG

sys.path.append(str(Path(__file__).parents[1] / "cli" / "support"))
from browser import CHROMIUM, Browser  # noqa: E402
from pages import Stacks  # noqa: E402

FILE, PAGE = "big.data", "page.html"
REPORT = [PERFRIG, "report", FILE, "-o", f"html:{PAGE}"]


def write_varied():
    """What is hardest to keep small: 30,000 stacks in 8 threads, each with a period of its own."""
    chance, names = random.Random(1), [f"module{n % 40}_function{n}" for n in range(4000)]
    stacks = [names[:1]]
    while len(stacks) < 30_000:
        stacks.append(chance.choice(stacks)[:30] + chance.choices(names, k=chance.randint(1, 3)))
    recording = Stacks(names)
    for number, stack in enumerate(chance.choices(stacks, k=MILLION)):
        period = chance.randrange(500_000, 900_000)
        recording.take(stack, ms=number / 32, tid=7 + number % 8, period=period)
        if number % 1000 == 0:
            recording.end_round()
    recording.save(FILE)


def seconds(browser, action):
    """The median time until the page has drawn what the action asked for."""
    times = []
    for _ in range(5):
        start = time.perf_counter()
        action()
        browser.settle()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def busy_seconds(browser):
    """Of the thread that parses, runs and lays out the page. A busy machine hardly changes it."""
    browser.call("Performance.enable", timeDomain="threadTicks")
    browser.open(PAGE)
    browser.settle()
    metrics = browser.call("Performance.getMetrics")["metrics"]
    browser.call("Performance.disable")
    return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")


def page_rows(browser, name):
    yield Row(f"{name}: size", Path(PAGE).stat().st_size / 1e6, "MB", at_most=5)
    yield Row(f"{name}: opening", seconds(browser, lambda: browser.open(PAGE)), "s", at_most=1)
    yield Row(f"{name}: opening, CPU time of the page", busy_seconds(browser), "s", at_most=1)
    if browser.value("document.querySelector('.frame').box.samples") < MILLION:
        raise RuntimeError("the flame graph lacks samples")
    ends = itertools.cycle([0.3, 0.6])
    dragging = seconds(browser, lambda: browser.drag("#slices", 0.1, next(ends)))
    yield Row(f"{name}: narrowing the time", dragging, "s", at_most=1)
    if browser.complaints() or not browser.shown(".narrowed td"):
        raise RuntimeError(f"the page did not work: {browser.complaints()}")


def rows():
    if not CHROMIUM:
        raise Skip("chromium is not installed")
    record(FILE)
    ours, perf = interleaved(REPORT, ["perf", "report", "--stdio", "-i", FILE], rounds=3)
    yield Row("writing the page", ours.wall, "s", perf.wall, "perf report")
    browser = Browser(Path("chromium").resolve())
    try:
        yield from page_rows(browser, "recorded")
        write_varied()
        cost([*REPORT, "-s", "sink.html.kallsyms=kallsyms"])
        yield from page_rows(browser, "varied stacks")
    finally:
        browser.close()
