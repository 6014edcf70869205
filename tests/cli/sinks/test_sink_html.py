"""The html sink: what the file says, and what a browser makes of it."""

import html
import os
import random
import re
from pathlib import Path

import pytest

from browser import CHROMIUM, Browser
from documents import HOSTILE, count, document, interval, metric, one_run, repeated, run, samples
from documents import saved, section, through, workload
from made_up import BASE, CALLCHAIN, KERNEL, USUAL, WEIGHT_STRUCT, Recording
from rig import needs_counting, perfrig, program, write_job
from sdk_rig import code_blocks

SECOND = 10**9
MARKUP = "</script><img/src=x/onerror=alert(1)>"
NAMES = ["main", "parse", "operator<<", MARKUP, "descend"]


def texts(page, pattern):
    return [html.unescape(found) for found in re.findall(pattern, page)]


def sections(page):
    return texts(page, r'<section id="(\w+)"')


def lines(page):
    """For each line of a plot, its steps as (move or line, start, height, end)."""
    paths = texts(page, r'class="line" d="([^"]*)"')
    steps = [re.findall(r"([ML])(\d+) (\d+)H(\d+)", path) for path in paths]
    return [[(pen, *map(int, rest)) for pen, *rest in line] for line in steps]


def plotted(values):
    steps = [interval((i + 1) * SECOND, count("a", v)) for i, v in enumerate(values)]
    return through("html", one_run(count("a", 1), intervals=steps))


def page_of(recording, *args):
    perfrig("report", recording.save(), "-o", "html:page.html", *args)
    return Path("page.html").read_text()


def stacks(*weighted, names=NAMES):
    """Of (period, names from the root). The kernel's names are the ones that a test can choose."""
    start = 0xFFFFFFFF81000000
    places = {name: start + 256 * (i + 1) for i, name in enumerate(names)}
    table = {"_text": start, **places, "_etext": start + 256 * (len(names) + 1)}
    Path("kallsyms").write_text("".join(f"{at:x} T {name}\n" for name, at in table.items()))
    recording = Recording(fields=USUAL | CALLCHAIN)
    recording.map(-1, "[kernel.kallsyms]_text", start, 1 << 24, start)
    recording.comm(7, "<b>app")
    for period, stack in weighted:
        addresses = [places[name] + 8 for name in reversed(stack)]
        recording.sample(7, *addresses, period=period, mode=KERNEL)
    return page_of(recording, "-s", "sink.html.kallsyms=kallsyms")


def test_only_what_the_run_has_gets_a_section():
    page = through("html", one_run(count("faults", 2**63 - 1)))
    assert sections(page)[:2] == ["Summary", "Machine"]
    assert ">9,223,372,036,854,775,807<" in page
    assert "2023-11-14 22:13:20 UTC" in page


def test_losses_coverage_and_warnings_are_told():
    taken = run(count("a", 1), samples=samples(90, lost=10, coverage=0.5))
    results = document(workload(taken), warnings=["noisy"], complete=False)
    page = through("html", results)
    for words in "10 lost", ">50.0%<", "noisy", 'inconclusive">incomplete<':
        assert words in page


def test_a_dot_is_a_run_with_its_exact_value():
    values = [2**62 + 1, 2**62 + 2, 2**62 + 3]
    runs = [run(count("faults", value)) for value in values]
    failed = run(count("faults", 5), exit_status=1, failed=True)
    page = through("html", document(workload(*runs, failed)))
    chart = page[page.index('id="Repeats"'):].split("</figure>")[0]
    assert sorted(texts(chart, r"<title>(.*?)</title>")) == [f"{value:,}" for value in values]


def test_dots_stand_at_their_ticks():
    chart = through("html", document(repeated([0, 20, 100]))).split("<figure>")[1]
    ticks = {label: x for x, label in re.findall(r'"middle" x="(\d+)" y="\d+">(\w+)<', chart)}
    assert texts(chart, r'cx="(\d+)"') == [ticks["0"], ticks["20"], ticks["100"]]


def test_many_repeats_keep_their_extremes():
    chart = through("html", document(repeated(range(1, 502)))).split("<figure>")[1]
    dots = texts(chart, r"<title>(.*?)</title>")
    assert (len(dots), dots[0], dots[-1]) == (200, "1", "501")
    assert "median 251, 200 evenly ranked of 501 runs" in chart


def test_a_short_interval_has_the_same_rate():
    short = {**interval(SECOND * 5 // 4, count("a", 25)), "measured_ns": SECOND // 4}
    page = through("html", one_run(intervals=[interval(SECOND, count("a", 100)), short]))
    (line,) = lines(page)
    assert line[0][2] == line[1][2] and "per second; peak 100<" in page


def test_a_gauge_is_no_rate():
    half = {**interval(SECOND, count("a", 70, gauge=True)), "measured_ns": SECOND // 2}
    page = through("html", one_run(intervals=[half]))
    assert "peak 70<" in page and "per second" not in page


def test_an_interval_without_a_value_is_a_gap():
    page = plotted([5, None, 0, 5])
    assert [step[0] for step in lines(page)[0]] == ["M", "M", "L"]
    assert "no value are left out" in page


@pytest.mark.parametrize("length, joined", [(400, 1), (401, 2), (5000, 16)])
def test_thinning_is_told_and_keeps_the_peak(length, joined):
    values = [10] * length
    values[random.Random(length).randrange(length)] = 977
    page = plotted(values)
    assert len(lines(page)[0]) == -(-length // joined)
    assert "peak 977<" in page
    assert texts(page, r"up to (\d+) intervals") == [str(joined)] * (joined > 1)


def test_endless_scopes_and_measures_are_cut_off():
    threads = [count("a", 1, scope=f"thread:{tid}") for tid in range(30)]
    others = [count(f"e{number}", 1) for number in range(50)]
    page = through("html", one_run(intervals=[interval(SECOND, *threads, *others)]))
    assert len(lines(page)) == 24 + 47
    assert "first 24 lines" in page and "first 48 plots" in page


@pytest.mark.parametrize("values", [[0, 0], [-1e308, 1e308], [1e-320, 0], [-3, -3], [1.7e308] * 2])
def test_any_values_stay_inside_the_chart(values):
    metrics = [[metric("m", value)] for value in values]
    runs = [run(metrics=m, intervals=[interval(SECOND, metrics=m)]) for m in metrics]
    page = through("html", document(workload(*runs)))
    places = [int(x) for x in texts(page, r' (?:cx|x|y)="([^"]*)"')]
    assert places and all(0 <= x <= 1000 for x in places)


def test_latencies_fall_in_their_bars():
    recording = Recording(fields=USUAL | WEIGHT_STRUCT)
    for load in 3, 64, 79, 80, 2**32 - 1:
        recording.sample(7, BASE, latencies=(load, 0, 0))
    page = page_of(recording)
    assert texts(page, r"<title>([^<]* cycles: \d+)<") == [
        "3 to 3 cycles: 1",
        "64 to 79 cycles: 2",
        "80 to 95 cycles: 1",
        "3,758,096,384 to 4,294,967,295 cycles: 1",
    ]
    assert "median 79, 99th percentile 4,294,967,295" in page and "retire latency" not in page


def test_latencies_of_real_hardware():
    path = Path(os.environ.get("PERFRIG_CORPUS", "absent"), "mem-weight-struct-5.17.data")
    if not path.exists():
        pytest.skip("PERFRIG_CORPUS does not name a folder with the recording")
    page = perfrig("report", path, "-o", "html").stdout
    assert "14 samples by cycles; median 89, 99th percentile 249" in page


@needs_counting
def test_the_example_in_the_manual():
    (job,) = code_blocks("html.md", "ini")
    perfrig("run", write_job(job), "--", program("hot-paths"), "30", "outer")
    page = Path("report.html").read_text()
    assert sections(page) == ["Summary", "Repeats", "Intervals", "Profile", "Machine", "Job"]
    assert "\tinner" in html.unescape(page)


@pytest.mark.once
@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")
def test_in_a_browser(tmp_path):
    """One test, since starting the browser is most of the cost."""
    browser = Browser(tmp_path / "profile")
    try:
        for part in zoom_and_search, deep_recursion, thinned_flame, hostile_gate, themes:
            part(browser)
            assert browser.complaints() == [], part.__name__
    finally:
        browser.close()


def widths(browser):
    pair = "[e.textContent, Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)]"
    return dict(browser.each(".frame", pair))


def search(browser, words):
    browser.click("input")
    browser.value("document.querySelector('input').select()")
    browser.type(words)
    return browser.each("output")[0]


def zoom_and_search(browser):
    unit = 2**60
    stacks(
        (6 * unit, ["main", MARKUP]),
        (3 * unit, ["main", "parse", "operator<<"]),
        (unit, ["main", "parse"]),
    )
    browser.open("page.html")
    callers = {"all": 100, "<b>app": 100, "main": 100}
    whole = {**callers, MARKUP: 60, "parse": 40, "operator<<": 30}
    assert widths(browser) == whole
    assert browser.each(".hot td:last-child")[:3] == [MARKUP, "operator<<", "parse"]

    browser.click(".frame", "parse")
    assert widths(browser) == {**callers, "parse": 100, "operator<<": 75}
    assert search(browser, "OPERATOR<<") == "Matches: 30.0%, 1 sample"
    assert browser.each(".match") == ["operator<<"]
    browser.click(".flame button")
    assert widths(browser) == whole and browser.each(".match") == ["operator<<"]
    assert search(browser, "(((") == "Matches: 0.0%, 0 samples"

    browser.point_at(".frame", MARKUP)
    assert browser.each(".detail")[0].startswith(f"60.0%, 1 sample: {MARKUP}")
    browser.click(".frame", MARKUP)
    browser.press("Escape")
    assert widths(browser) == whole


def deep_recursion(browser):
    stacks((1, ["main", *["descend"] * 2000, "parse"]), (1, ["main"]))
    browser.open("page.html")
    assert search(browser, "descend") == "Matches: 50.0%, 1 sample"
    assert len(browser.each(".match")) == 2000
    browser.click(".frame", "parse")
    assert widths(browser)["parse"] == 100


def thinned_flame(browser):
    chance, names = random.Random(1), [f"f{number}" for number in range(50)]
    noise = [(1, chance.choices(names, k=25)) for _ in range(3000)]
    page = stacks(*noise, (3000, ["main"]), names=[*names, "main"])
    assert "Thinned to the 60,000 widest" in page and len(page) < 1 << 20
    browser.open("page.html")
    assert widths(browser)["main"] == 50
    assert search(browser, "main") == "Matches: at least 50.0%, 1 sample"


def hostile_gate(browser):
    def side(name, centre):
        counts = [count(MARKUP, centre + i, unit=MARKUP) for i in range(12)]
        runs = [run(count("n", c["value"]), c, intervals=[interval(SECOND, c)]) for c in counts]
        return workload(*runs, name=name, command=HOSTILE)

    job = [section("workload", "old", command=MARKUP)]
    results = document(side("old", 1000), side(MARKUP, 1200), warnings=[HOSTILE], job=job)
    keys = ["check.speed.compare=n", "check.speed.baseline=old", "check.speed.tolerance=5%"]
    settings = [word for key in [*keys, f"sink.html.title={MARKUP}"] for word in ("-s", key)]
    perfrig("report", saved(results), "-o", "html:page.html", *settings, status=1)
    browser.open("page.html")
    assert browser.each("img") == [] and len(browser.each("script")) == 1
    assert browser.each("h1") == [MARKUP] and browser.each(".badge") == ["1 failed"]
    assert browser.each("#Checks .value") == ["+19.9%"]
    for place in "#Summary td", "#Repeats b", "#Repeats .name", "#Intervals b", ".key":
        assert MARKUP in browser.each(place), place


def themes(browser):
    def is_dark():
        (colour,) = browser.each("body", "getComputedStyle(e).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    for theme in "light", "dark":
        browser.open("page.html", theme)
        assert is_dark() == (theme == "dark")
        browser.click("#theme")
        assert is_dark() != (theme == "dark")
