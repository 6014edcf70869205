"""The HTML pages of two sides, and of a trend: what they say, and how they fit a phone."""

import re
import statistics
from pathlib import Path

import pytest

from browser import AXE
from documents import count, document, repeated, run, saved, workload
from faults import Trial
from histories import result, write
from pages import MARKUP, Stacks, report
from rig import perfrig

pytestmark = pytest.mark.once
OLD = [1000, 1001, 1003, 1007, 1008, 1010, 1020]
NEW = [1500, 1502, 1503, 1505, 1509, 1511, 1530]
NAMES = "-ssink.html.kallsyms=kallsyms"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


def table(browser, selector):
    """The rows of the first such table, by the headings of their columns."""
    cells = "[...e.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    headings, *rows = browser.shown(f"{selector} table", cells)[0]
    return [dict(zip(headings, row)) for row in rows]


def boxes(browser, selector):
    return browser.shown(selector, "e.getBoundingClientRect().toJSON()")


def two_recordings(*options):
    """Of 1,100 and 2,000 events: solve takes twice as long, one is new, and one is gone."""
    old = {"parse": 400, "solve": 600, "operator<<": 100}
    new = {"parse": 400, "solve": 1200, MARKUP: 400}
    for name, counts in ("old", old), ("new", new):
        recording = Stacks()
        for leaf, times in counts.items():
            for _ in range(times):
                recording.take(["main", "descend", leaf], period=1)
        recording.save(name)
    perfrig("compare", "old", "new", "-ohtml:page.html", NAMES, *options)


def two_files(old=None):
    sides = saved(old or document(repeated(OLD)), "old.json"), saved(document(repeated(NEW)))
    perfrig("compare", *sides, "-ohtml:page.html")


def profiled(name, costs):
    functions = [
        {"symbol": symbol, "library": "app", "period": cost, "total_period": cost}
        for symbol, cost in costs.items()
    ]
    whole = sum(costs.values())
    profile = {"event": "work", "scale": 1, "resolution": 1, "exact": True, "period": whole}
    profile.update(samples=0, functions=functions)
    return workload(run(count("work", whole, exact=True), profile=[profile]), name=name)


def exact_gate():
    sides = profiled("old", {"solve": 7000}), profiled("new", {"solve": 9000, "parse": 5000})
    keys = ["compare=work", "baseline=old", "tolerance=0.5%"]
    report(saved(document(*sides)), *[f"-scheck.work.{key}" for key in keys], status=1)


def history(commit=COMMIT):
    made = [
        result(i, count("work", 1000 + 500 * (i >= 17)), count("switches", 2 + i * 7 % 16),
               count("migrations", 0), count("share", 0.0001 + i % 3 * 0.00001, unit="CPUs"))
        for i in range(30)
    ]
    made[17]["tags"] = {"commit": commit}
    perfrig("trend", write(made), "-ohtml:page.html")


def test_two_recordings_open_with_the_change_and_its_functions(browser):
    two_recordings()
    browser.open("page.html")
    assert browser.each("section", "e.id")[0] == "Changes"
    assert "sampling error only" in browser.each("#Changes h3")[0]
    assert "+900 (+81.8%)" in browser.each("#Changes .note")[0]
    rows = table(browser, "#Changes")
    assert [(row["function"], row["self"]) for row in rows] == [
        ("solve", "+600"), (MARKUP, "+400"), ("operator<<", "-100")]
    terminal = perfrig("compare", "old", "new", "-odiff", "-ssink.diff.kallsyms=kallsyms").stdout
    assert all(row["99% interval"] and row["99% interval"] in terminal for row in rows)
    browser.click("#Changes td a", MARKUP)
    browser.settle()
    assert browser.each(".frame.chosen") == [MARKUP]


def test_the_changes_are_of_the_samples_that_the_filters_leave(browser):
    two_recordings("-ssink.html.symbol=solve")
    browser.open("page.html")
    assert browser.each("#Changes .note")[0].startswith("a whole run: +600 (")


def test_what_changed_stands_out_from_its_callers_and_hot_spots_have_both_sides(browser):
    two_recordings()
    browser.open("page.html")
    tints = dict(browser.each(".frame.own", "[e.ariaLabel, +e.style.getPropertyValue('--tint')]"))
    assert tints == {"solve": 0.5, MARKUP: 1}
    assert browser.each(".frame.more:not(.own)") == ["all", "main", "descend"]
    assert [(row["symbol"], row["now"], row["before"]) for row in table(browser, ".hot")] == [
        ("solve", "1,200 events", "600 events"), ("parse", "400 events", "400 events"),
        (MARKUP, "400 events", "-"), ("operator<<", "-", "100 events")]


def test_two_results_files_with_profiles_have_their_changes(browser):
    old, new = (saved(document(profiled("main", {"solve": n})), f"{n}.json") for n in (700, 900))
    perfrig("compare", old, new, "-ohtml:page.html")
    browser.open("page.html")
    (row,) = table(browser, "#Changes")
    assert (row["function"], row["self"], row["before"]) == ("solve", "+200", "700")


def test_two_results_files_show_the_old_values(browser):
    two_files()
    browser.open("page.html")
    assert table(browser, "#Summary")[0]["old"] == f"{statistics.median(OLD):,}"
    dots = "[...e.querySelectorAll('circle')].map(dot => dot.getAttribute('cx'))"
    old, new = browser.each("#Repeats figure:first-child .row", dots)
    assert len(old) == len(OLD) and max(map(int, old)) < min(map(int, new))
    assert browser.each("#Repeats .old .value")[0] == "median 1,007, 7 runs"


def test_old_values_of_another_event_are_left_out(browser):
    two_files(document(workload(*[run(count("faults", n, event="other")) for n in OLD])))
    browser.open("page.html")
    assert table(browser, "#Summary")[0]["old"] == ""
    assert browser.each("#Repeats figure:first-child .name") == ["main"]


def test_a_gate_on_exact_counts_speaks_of_no_interval(browser):
    exact_gate()
    browser.open("page.html")
    rows = table(browser, ".causes")
    assert [(row["function"], row["before"]) for row in rows] == [
        ("parse", "new"), ("solve", "7,000")]
    assert "99% interval" not in rows[0]
    (key,) = browser.each("#Verdict > .hint")
    assert "A dot" in key and "bar" not in key and "band" not in key
    assert len(browser.each("#Verdict circle")) == 1 and not browser.each("#Verdict rect")


@pytest.mark.parametrize("commit, shown", [("1a2b", "1a2b"), (COMMIT, "01234567...")])
def test_a_trend_has_round_ticks_and_names_the_result_of_a_step(browser, commit, shown):
    history(commit)
    browser.open("page.html")
    values = "[...e.querySelectorAll('[text-anchor=end]')].map(tick => tick.textContent)"
    _, switches, migrations, *_ = browser.each("figure", values)
    assert (switches, migrations) == (["0", "5", "10", "15", "20"], ["0", "1"])
    assert browser.each("text.at") == [f"#17 commit={shown}"]
    ticks = "figure:first-child .tick[text-anchor=middle]"
    assert browser.each(ticks) == ["#0", "#10", "#20"]
    first, tenth, _ = map(int, browser.each(ticks, "e.getAttribute('x')"))
    step = int(browser.each("rect.step", "e.getAttribute('x')")[0])
    assert (step - first) / (tenth - first) == pytest.approx(1.7, abs=0.02)


def test_runs_that_count_little_have_whole_ticks():
    page = report(saved(document(repeated([0, 0, 1]))))
    chart = page[page.index('id="Repeats"'):].split("</figure>")[0]
    assert re.findall(r'class="tick"[^>]*>(.*?)<', chart) == ["0", "1"]


@pytest.mark.parametrize("make", [two_recordings, two_files, exact_gate, history])
def test_nothing_lies_beyond_the_edge_of_a_phone(browser, make):
    make()
    browser.open("page.html", width=390)
    assert set(browser.shown(".table", "e.scrollWidth - e.clientWidth")) == {0}
    assert all(6 <= box["left"] and box["right"] <= 384 for box in boxes(browser, "td, svg text"))


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is absent: scripts/fetch-axe build/tools")
@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize("make", [two_recordings, two_files])
def test_axe_finds_nothing_serious(browser, make, theme):
    make()
    browser.open("page.html", theme, 390)
    assert browser.barriers() == []


def test_any_allocation_for_two_sides_may_fail():
    for name, leaves in ("old", ["parse"] * 3), ("new", ["solve"] * 40):
        recording = Stacks()
        for leaf in leaves:
            recording.take(["main", leaf])
        recording.save(name)
    names = f"-ssink.html.kallsyms={Path('kallsyms').resolve()}"
    sides = [Path(name).resolve() for name in ("old", "new")]
    Trial(["compare", *sides, names], {"html": "page"}).fail_allocations(subset=40)
