"""The HTML report in Chromium, by real mouse and key events."""

import collections
import random
import re
import shutil
import textwrap
from pathlib import Path

import pytest

from browser import AXE, CHROMIUM
from documents import HOSTILE, count, document, interval, run, saved, section, workload
from made_up import BASE, CALLCHAIN, USUAL, Binary, Recording, compile_program, output_of
from pages import MARKUP, Stacks, gate, page_of, report, stacks, sweep
from rig import needs_counting, perfrig, program, write_job

pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed"),
]
SECOND = 10**9
CALLERS = {"all": 100, "<b>app": 100, "main": 100}
WHOLE = {**CALLERS, MARKUP: 60, "parse": 40, "operator<<": 30}
LONG = "std::vector<" + "a_rather_long_name::" * 8 + "type>::emplace_back"


def widths(browser):
    width = "Math.round(100 * e.offsetWidth / e.parentNode.offsetWidth)"
    return dict(browser.each(".frame", f"[e.ariaLabel, {width}]"))


def rows(browser, table):
    return browser.shown(f"{table} tr:has(td)", "[...e.cells].map(cell => cell.textContent)")


def tip(browser):
    return browser.shown("#tip > *")


def focused(browser):
    return browser.value("document.activeElement.ariaLabel || document.activeElement.textContent")


def search(browser, words):
    browser.click("#search")
    browser.value("document.activeElement.select()")
    browser.type(words)
    return browser.each("#matches")[0]


def open_small(browser, **how):
    unit = 2**60
    stacks(
        (6 * unit, ["main", MARKUP]),
        (3 * unit, ["main", "parse", "operator<<"]),
        (unit, ["main", "parse"]),
    )
    browser.open("page.html", **how)


def test_zoom_and_search_by_mouse(browser):
    open_small(browser)
    assert widths(browser) == WHOLE
    assert browser.each(".hot td:last-child")[:3] == [MARKUP, "operator<<", "parse"]
    browser.click(".frame", "parse")
    assert widths(browser) == {**CALLERS, "parse": 100, "operator<<": 75}
    assert search(browser, "OPERATOR<< ") == "Matches: 30.0%, 1 sample"
    browser.click("#reset")
    assert widths(browser) == WHOLE and browser.each(".match") == ["operator<<"]
    assert search(browser, "(((") == "Matches: 0%, 0 samples"
    browser.point_at(".frame", MARKUP)
    assert tip(browser)[0] == MARKUP and tip(browser)[2].startswith("60.0%, 1 sample")
    browser.click("#invert")
    assert browser.each(".frame[style*='top: 20px']") == [MARKUP, "operator<<", "parse"]
    assert browser.each(".frame[style*='top: 40px']") == ["main", "parse", "main"]


def test_the_keyboard_reaches_the_narrowest_frame(browser):
    stacks((10**6, ["main", "parse"]), (1, ["main", "solve", "descend"]))
    browser.open("page.html")
    browser.tab_to("#search")
    browser.type("par")
    assert browser.each(".match") == ["parse"] and "solve" not in widths(browser)
    browser.tab_to(".frame")
    browser.press("ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "ArrowDown")
    assert focused(browser) == "descend" and tip(browser)[2].startswith("<0.1%, 1 sample")
    browser.press(" ")
    assert browser.each("#function h4") == ["descend"]
    browser.tab_to(".hot button")
    browser.press("ArrowUp", "Enter")
    assert browser.each("#function h4") == ["parse"]
    browser.tab_to("#function button")
    browser.press("Enter")
    assert focused(browser) == "main"


@pytest.mark.parametrize("place", ["#search", ".frame", ".hot button", "#theme"])
def test_escape_goes_back_the_same_steps_from_anywhere(browser, place):
    def state():
        return bool(browser.each(".match")), widths(browser) != WHOLE, browser.each("#function h4")

    open_small(browser)
    browser.click(".frame", "parse")
    search(browser, "main")
    browser.tab_to(place)
    for wanted in (False, True, ["parse"]), (False, False, ["parse"]), (False, False, []):
        browser.press("Escape")
        assert state() == wanted


def test_a_function_has_callers_and_callees_and_recursion_counts_once(browser):
    stacks(
        (5, ["main", "descend", "descend", "descend", "parse"]),
        (3, ["main", "solve", "descend"]),
        (2, ["main"]),
    )
    browser.open("page.html")
    browser.click(".hot button", "descend")
    assert browser.each("#function > .hint")[0].endswith("self 30.0%, total 80.0%")
    callers = [["50.0%", "1", "descend"], ["50.0%", "1", "main"], ["30.0%", "1", "solve"]]
    assert sorted(rows(browser, ".callers")) == sorted(callers)
    assert sorted(rows(browser, ".callees")) == [["50.0%", "1", "descend"], ["50.0%", "1", "parse"]]
    assert browser.each(".frame.chosen") == ["descend"] * 4
    browser.click(".callers button", "solve")
    assert browser.each(".frame.chosen") == ["solve"]


@pytest.mark.parametrize("inline", ["yes", "no"])
def test_hot_lines_are_those_of_addr2line(browser, inline):
    binary = Binary(compile_program("app", "-g"))
    recording = Recording()
    recording.load(7, binary)
    offsets = [1, 6, 6, 9]
    for offset in offsets:
        recording.sample(7, BASE + binary.symbols["inner"] + offset)
    page_of(recording, f"-ssink.html.inline={inline}")
    browser.open("page.html", fragment="#function=inner")
    addresses = [hex(binary.symbols["inner"] + offset) for offset in offsets]
    theirs = re.findall(r"hot-paths.c:\d+", output_of("addr2line", "-e", "app", *addresses))
    ours = {line: int(samples) for _, samples, line in rows(browser, ".hot-lines")}
    assert ours == collections.Counter(theirs)


def busy_recording():
    """Two events and three threads over 200 ms, and a list of its samples."""
    chance, names = random.Random(2), ["parse", "solve", "descend"]
    recording, taken = Stacks(events=("cycles", "misses")), []
    recording.comm(7, "worker", tid=8)
    recording.comm(7, "worker", tid=9)
    for step in range(2000):
        leaf = chance.choices(names, [2000 - step, step, 500])[0]
        sample = {"event": int(step % 7 == 3), "tid": chance.choice([7, 8, 9])}
        recording.take(["main", leaf], ms=step / 10, period=chance.randrange(1, 99), **sample)
        taken.append({"leaf": leaf, "ms": step / 10, **sample})
    recording.page()
    return taken


def leaves(taken, event=0, tids=(7, 8, 9), start=0, end=200):
    inside = (each for each in taken if each["event"] == event and start <= each["ms"] < end)
    return collections.Counter(each["leaf"] for each in inside if each["tid"] in tids)


def hot_counts(browser):
    return +collections.Counter({row[-1]: int(row[2]) for row in rows(browser, ".hot")})


def test_a_drag_narrows_the_profile_and_the_url_shares_it(browser):
    taken = busy_recording()
    browser.open("page.html")
    assert hot_counts(browser) == leaves(taken)
    browser.drag("#slices", 0.7475, 0.2525)
    assert browser.each("#span")[0].startswith("50 ms to 150 ms")
    assert hot_counts(browser) == leaves(taken, start=50, end=150)
    keys = ["kallsyms=kallsyms", "event=cycles", "from=50ms", "to=150ms"]
    table = perfrig("report", "made-up.data", "-ohotspots", *[f"-ssink.hotspots.{k}" for k in keys])
    assert rows(browser, ".hot") == [line.split() for line in table.stdout.splitlines()[2:6]]

    browser.click(".frame", "solve")
    search(browser, "a&b=#")
    browser.click("nav a", "Machine")
    before = widths(browser), rows(browser, ".panes"), browser.each("#search", "e.value")
    browser.open("page.html", fragment=browser.value("location.hash"))
    assert (widths(browser), rows(browser, ".panes"), browser.each("#search", "e.value")) == before
    browser.click("#all-time")
    assert hot_counts(browser) == leaves(taken)


def test_event_thread_and_time_by_keyboard(browser):
    taken = busy_recording()
    browser.open("page.html")
    browser.tab_to("#thread")
    browser.type("worker (a")
    assert hot_counts(browser) == leaves(taken, tids=[8, 9])
    browser.tab_to("#slices")
    browser.press("PageDown")
    browser.press("PageDown", "ArrowRight", shift=True)
    assert hot_counts(browser) == leaves(taken, tids=[8, 9], start=20, end=42)
    browser.press("Escape", "Escape")
    browser.tab_to("#event")
    browser.press("ArrowDown")
    assert hot_counts(browser) == leaves(taken, event=1)


def test_a_fragment_that_names_nothing_shows_the_whole(browser):
    fields = "workload event thread tid baseline from to zoom function".split()
    open_small(browser, fragment="#" + "&".join(f"{field}=%zz-1" for field in fields))
    assert widths(browser) == WHOLE


def two_builds():
    """In a run, solve takes twice as long, descend is new, and parse is as it was."""
    old = {"parse": 400, "solve": 200, "operator<<": 200}
    new = {"parse": 410, "solve.isra.0": 400, "descend": 100, "operator<<": 50}
    recording = Stacks()
    for name, counts in ("old", old), ("new", new), ("old", old):
        recording.begin_run(name, comm=name)
        for leaf in collections.Counter(counts).elements():
            recording.take(["main", leaf], period=10)
    return recording.page()


def test_the_differential_flame_graph_colours_only_what_changed(browser):
    two_builds()
    browser.open("page.html")
    browser.tab_to("#workload")
    browser.press("ArrowDown", "Tab", "ArrowDown")
    leaf = ".frame[style*='top: 40px']"
    assert browser.each(f"{leaf}.more") == ["solve.isra.0", "descend"]
    assert browser.each(f"{leaf}.less") == ["operator<<"]
    assert browser.each(f"{leaf}.same") == ["parse"]
    browser.point_at(".frame", "solve.isra.0")
    assert tip(browser)[3] == "A run: from 2,000 events to 4,000 events (+2,000 events)"
    browser.point_at(".frame", "descend")
    assert tip(browser)[3].endswith("(new)")
    browser.click("#swap")
    browser.click("#invert")
    assert browser.each(".frame[style*='top: 20px'].less") == ["solve"]
    browser.open("page.html", fragment="#workload=new&function=solve")
    assert browser.each(".frame.chosen") == ["solve.isra.0"]


def test_two_recordings_open_as_their_difference(browser):
    for name, solves in ("old", 100), ("new", 300):
        recording = Stacks()
        for leaf in ["parse"] * 100 + ["solve"] * solves:
            recording.take(["main", leaf])
        recording.save(name)
    perfrig("compare", "old", "new", "-ohtml:page.html", "-ssink.html.kallsyms=kallsyms")
    browser.open("page.html")
    assert browser.each(".frame.more") == ["all", "main", "solve"]


@needs_counting
def test_a_cause_leads_to_its_function_in_the_differential_graph(browser):
    job = f"""
        [run]
        repeat = 8
        [workload old]
        command = {program("touch-pages")} 100
        [workload new]
        command = {program("touch-pages")} 600
        [group faults]
        events = page-faults
        sampling = each
        [sampling each]
        period = 1
        fields = ip, tid, time, callchain
        [check faults]
        compare = page-faults
        baseline = old
    """
    perfrig("run", write_job(textwrap.dedent(job)), "-o", "html:page.html", status=1)
    browser.open("page.html")
    assert float(rows(browser, ".causes")[0][0]) == pytest.approx(500, abs=5)
    assert "all" in browser.each(".frame.more")
    browser.tab_to(".causes a")
    cause = focused(browser)
    browser.press("Enter")
    browser.settle()
    assert cause in browser.each(".frame.chosen.more") and browser.each("#function h4") == [cause]


def test_broken_stacks_are_explained(browser):
    recording = Recording(fields=USUAL | CALLCHAIN)
    recording.map(7, "/absent/app", BASE, 4096)
    recording.sample(7, BASE + 8, 0x1234)
    recording.sample(7, BASE + 8, BASE + 99, period=3)
    page_of(recording)
    browser.open("page.html")
    (note,) = browser.each("#broken p")
    assert "25.0% has [unknown]" in note and "callchain = dwarf" in note


def test_deep_recursion(browser):
    stacks((1, ["main", *["descend"] * 2000, "parse"]), (1, ["main"]))
    browser.open("page.html", fragment="#search=descend")
    assert browser.each("#matches") == ["Matches: 50.0%, 1 sample"]
    assert len(browser.each(".match")) == 2000
    browser.click(".frame", "parse")
    assert widths(browser)["parse"] == 100


def test_what_is_thinned_is_no_time_of_its_caller(browser):
    chance, names = random.Random(1), [f"f{number}" for number in range(50)]
    noise = [(1, chance.choices(names, k=25)) for _ in range(3000)]
    page = stacks(*noise, (3000, ["main"]), names=[*names, "main"])
    assert "Thinned to the 60,000 widest" in page and len(page) < 1 << 20
    browser.open("page.html", fragment="#search=main&inverted=yes")
    assert browser.each("#matches") == ["Matches: at least 50.0%, 1 sample"]
    assert widths(browser)["main"] == 50 and "[thinned]" in widths(browser)


def hostile_gate():
    def side(name, centre):
        counts = [count(MARKUP, centre + i, unit=MARKUP) for i in range(12)]
        runs = [run(count("n", c["value"]), c, intervals=[interval(SECOND, c)]) for c in counts]
        return workload(*runs, name=name, command=HOSTILE)

    job = [section("workload", "old", command=MARKUP)]
    results = document(side("old", 1000), side(MARKUP, 1200), warnings=[HOSTILE], job=job)
    keys = ["check.speed.compare=n", "check.speed.baseline=old", "check.speed.tolerance=5%"]
    report(saved(results), *[f"-s{key}" for key in [*keys, f"sink.html.title={MARKUP}"]], status=1)


def test_text_stays_text(browser):
    hostile_gate()
    browser.open("page.html")
    assert browser.each("img") == [] and len(browser.each("script")) == 1
    assert browser.each("h1") == [MARKUP] and browser.each(".badge") == ["1 failed"]
    assert browser.each("#Verdict .value")[0].startswith("+19.9% (")
    for place in "#Summary td", "#Repeats b", "#Repeats .name", "#Intervals b", ".key":
        assert MARKUP in browser.each(place), place


def test_charts_have_a_readout(browser):
    steps = [interval((i + 1) * SECOND, count("a", v)) for i, v in enumerate([5, None, 70, 9])]
    report(saved(document(workload(run(count("a", 3), intervals=steps), run(count("a", 8))))))
    browser.open("page.html")
    browser.point_at("#Intervals svg", share=0.65)
    assert tip(browser) == ["2.000 to 3.000 s", "70 per second"]
    browser.tab_to("#Repeats svg")
    browser.press("ArrowRight", "ArrowRight")
    assert tip(browser) == ["8"]
    browser.tab_to("#Intervals svg")
    browser.press("End")
    assert tip(browser) == ["3.000 to 4.000 s", "9 per second"]


def test_the_theme_follows_the_system_until_one_is_chosen(browser):
    def is_dark():
        (colour,) = browser.each("body", "getComputedStyle(e).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    open_small(browser)
    assert not is_dark()
    browser.open("page.html", "dark")
    assert is_dark()
    browser.click("#theme")
    assert not is_dark()
    browser.go(browser.url)  # in the same process, since another may not see the write at once
    is_forgotten = is_dark()
    browser.value("localStorage.clear()")
    assert not is_forgotten


def test_on_a_phone_names_are_on_the_screen_and_letters_can_be_read(browser):
    def is_inside(selector):
        boxes = browser.shown(selector, "e.getBoundingClientRect().toJSON()")
        return boxes and all(0 <= box["left"] and box["right"] <= 390 for box in boxes)

    stacks((1, ["main", LONG]), names=["main", LONG])
    browser.open("page.html", width=390)
    browser.point_at(".frame", LONG, share=0.95)
    assert is_inside("#tip") and is_inside(".hot button") and is_inside("section")
    sweep([f"{LONG}{number}" for number in range(9)])
    browser.open("page.html", width=390)
    size = "parseFloat(getComputedStyle(e).fontSize) * e.getScreenCTM().a"
    assert min(browser.each("svg text", size)) >= 10.5 and is_inside("svg text, .row > span")
    labels = browser.each("#Sweep figure:first-child text[text-anchor=middle]",
                          "e.getBoundingClientRect().toJSON()")
    assert len(labels) > 1 and all(a["right"] < b["left"] for a, b in zip(labels, labels[1:]))


@needs_counting
def test_why_comes_first_and_its_waits_fit_a_phone(browser):
    perfrig("run", "why", "-o", "html:page.html", "--", "sleep", "0.2")
    browser.open("page.html", width=390)
    assert browser.each("section", "e.id")[0] == "Why" and browser.each(".frame.wait")
    assert max(browser.each("#Waits td", "e.getBoundingClientRect().right")) < 390
    assert browser.each("#Waits .table", "e.scrollWidth - e.clientWidth") == [0]
    assert "wholly at its end" in browser.each("#slices-help")[0]


@needs_counting
def test_why_and_the_profile_say_what_their_shares_are_of(browser):
    def seconds(text):
        scales = {"s": 1, "ms": 1e-3, "us": 1e-6, "µs": 1e-6}
        return [float(n) * scales[unit] for n, unit in re.findall(r"([\d.]+) ([muµ]?s)\b", text)]

    perfrig("run", "why", "-o", "html:page.html", "--", "sh", "-c", "sleep 0.2; true")
    browser.open("page.html")
    sampled, busy, left_out = seconds(browser.shown(".hot .shares")[0])
    assert seconds(browser.each("#Why .hint")[0]) == [busy, left_out]
    assert seconds(browser.each(".series h3")[0]) == [sampled]
    share, time, *_ = next(row for row in rows(browser, "#Why") if row[2] == "blocked")
    assert 100 * seconds(time)[0] / busy == pytest.approx(float(share.strip("<>%")), abs=0.2)
    assert any("wall-clock is summed" in note for note in browser.each("#Summary .note"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")
def test_paper_is_light_and_has_the_flame_graph_and_every_column(browser):
    def printed():
        browser.open("page.html", "dark")
        browser.print("page.pdf")
        return "".join(output_of("pdftotext", "-raw", "page.pdf", "-").split())

    stacks((1, ["main", LONG]), names=["main", LONG])
    assert LONG in printed()
    output_of("pdftoppm", "-r", "50", "-singlefile", "page.pdf", "page")
    pixels = Path("page.ppm").read_bytes().split(b"\n", 3)[3]
    colours = list(zip(pixels[0::3], pixels[1::3], pixels[2::3]))
    assert sum(min(colour) > 240 for colour in colours) > 0.7 * len(colours)
    assert sum(blue > red + 40 for red, _, blue in colours) > 3000, "the kernel's frames are blue"
    gate()
    assert printed().count("thelimitis+5%") == 31


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is absent: scripts/fetch-axe build/tools")
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("make, fragment, width", [
    (hostile_gate, "", 390),
    (busy_recording, "#function=solve&from=20&to=90&search=parse", 1280),
    (two_builds, "#workload=new&baseline=old", 1280),
])
def test_axe_finds_nothing_serious(browser, theme, make, fragment, width):
    make()
    browser.open("page.html", theme, width, fragment=fragment)
    assert browser.barriers() == []
