"""The html sink: what the file says."""

import html
import os
import random
import re
from pathlib import Path

import pytest

from documents import count, document, interval, metric, one_run, repeated, run, samples
from documents import through, workload
from faults import Trial
from made_up import BASE, USUAL, WEIGHT_STRUCT, Recording
from pages import Stacks, gate, page_of, sweep
from rig import needs_counting, perfrig, program, write_job
from sdk_rig import code_blocks

SECOND = 10**9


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
    assert sections(page) == ["Summary", "Profile", "Repeats", "Intervals", "Machine", "Job"]
    assert "\tinner" in html.unescape(page)


def test_the_peak_is_also_of_lines_that_are_not_drawn():
    threads = [count("a", 1000 if tid == 29 else 1, scope=f"thread:{tid}") for tid in range(30)]
    assert "peak 1,000<" in through("html", one_run(intervals=[interval(SECOND, *threads)]))


def test_a_workload_keeps_its_colour_where_another_has_no_plot():
    def side(name, *intervals):
        return workload(*[run(count("a", 1), intervals=intervals)] * 2, name=name)

    page = through("html", document(side("old"), side("new", interval(SECOND, count("a", 1)))))
    assert set(texts(page, r'class="row (c.)"><span class="name">new<')) == {"c1"}
    assert set(texts(page, r'class="(?:track|key) (c.)"')) == {"c1"}


def test_the_one_failure_of_many_comes_first():
    page = gate()
    verdict = page[page.index('id="Verdict"'):page.index('id="Checks"')]
    assert sections(page)[0] == "Verdict" and ">1 of 30 checks failed<" in verdict
    assert set(re.findall(r"case\d+", verdict)) == {"case17"}
    assert "with 95% confidence" in verdict
    assert texts(page[page.index('id="Checks"'):], r"<tr><td[^>]*>(\w+)<")[:2] == ["fail", "pass"]


def test_a_large_change_stays_in_percent():
    page = gate(factor=12)
    assert ">+1,100%<" in page and not re.search(r"\dx\b", page.split("<main>")[1].split("<scr")[0])


@pytest.mark.parametrize("failures, words", [(3, "every run failed"), (1, "1 of 3 runs failed")])
def test_failed_runs_get_a_badge(failures, words):
    runs = [run(count("a", 1), exit_status=1, failed=True)] * failures
    page = through("html", document(workload(*runs, *[run(count("a", 1))] * (3 - failures))))
    assert texts(page, r'"(?:badge|headline) fail">(.*?)<') == [words] * 2


@pytest.mark.parametrize("values, shares", [
    (["4", "1", "2", "5"], [0, 0.25, 0.75, 1]),
    (["1", "10", "1000"], [0, 1 / 3, 1]),
    (["1K", "many", "3"], [0, 0.5, 1]),
])
def test_a_sweep_has_its_parameter_on_an_axis(values, shares):
    chart = sweep(values, names=["a"]).split('id="Sweep"')[1].split("</figure>")[0]
    places = [int(x) for x in texts(chart, r'cx="(\d+)"')]
    assert [(x - places[0]) / (places[-1] - places[0]) for x in places] == pytest.approx(shares)
    assert ("logarithmic" in chart) == ("1000" in values)
    order = sorted(values, key=int) if values[1].isdigit() else values
    assert texts(chart, r'"middle" x="\d+" y="\d+">(\w+)<') == order
    wanted = [f"a[n={value}]: {100 * (values.index(value) + 1) + 5}" for value in order]
    assert texts(chart, r"<title>([^,]*)") == wanted


def test_the_recording_is_named():
    recording = Recording()
    recording.sample(7, BASE)
    assert "made-up.data" in page_of(recording).split("</header>")[0]


def test_a_regions_histogram_pools_the_runs_that_went_well():
    def timed(*buckets, **more):
        histogram = [dict(zip(("low_ns", "high_ns", "count"), bucket)) for bucket in buckets]
        region = {"name": "solve", "calls": 9, "threads": 1, "wall_ns": 9, "histogram": histogram}
        return run(regions=[region], **more)

    runs = timed((1000, 1100, 4), (10**6, 11 * 10**5, 1)), timed((1000, 1100, 3))
    page = through("html", document(workload(*runs, timed((1, 2, 9), failed=True))))
    chart = page.split('id="Latency"')[1].split("</figure>")[0]
    assert texts(chart, r"<title>(.*?)<") == ["1.000 us to 1.100 us: 7", "1.000 ms to 1.100 ms: 1"]
    ticks = {label: x for x, label in re.findall(r'"middle" x="(\d+)" y="\d+">(.*?)<', chart)}
    assert texts(chart, r'class="bar" x="(\d+)"') == [ticks["1 us"], ticks["1 ms"]]


def test_any_allocation_for_a_profile_may_fail():
    recording = Stacks()
    for step in range(6):
        recording.take(["main", "solve.isra.0"][: 1 + step % 2], ms=30 * step, period=step + 1)
    names = f"-ssink.html.kallsyms={Path('kallsyms').resolve()}"
    trial = Trial(["report", Path(recording.save()).resolve(), names], {"html": "page"})
    trial.fail_allocations(subset=40)
