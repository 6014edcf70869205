"""The table sink: exact layouts from saved results, and a live run at a terminal."""

import re
import textwrap

from documents import (
    HOSTILE, count, document, interval, metric, one_run, repeated, run, samples, saved, through,
    workload,
)
from rig import first_run, needs_counting, perfrig, program, results
from terminal import at_terminal


def table(results, *args, **options):
    return through("table", results, *args, **options)


def assert_has(text, block):
    assert textwrap.indent(textwrap.dedent(block).strip("\n"), "  ") + "\n" in text, text


def test_one_run_has_a_value_a_row_with_its_marks():
    text = table(one_run(
        count("clock", 7901234, event="cpu-clock", unit="ns"),
        count("faults", str(2**64 - 1), event="faults:u"),
        count("cycles", 1200.0, status="scaled", running_ns=450),
        count("reads", 41014.75, unit="MiB", machine_wide=True),
        count("instructions", 5, event="sim/instructions/", status="simulated"),
        metrics=[metric("ipc", 1.23456)],
    ))
    assert text.startswith("./app  on a\n")
    assert_has(text, """
        clock                              7.901 ms   cpu-clock
        faults:u      18,446,744,073,709,551,615
        cycles                             1,200      scaled from 45.0% of the time
        reads                              40.05 GiB  machine-wide
        instructions                           5      sim/instructions/, simulated
        ipc                                1.235
        wall_time                          2.500 ms
    """)


def test_a_shared_reason_is_given_once_and_nothing_missing_is_a_number():
    text = table(one_run(
        count("cycles", None, reason="no core PMU"),
        count("reads", None, status="not_counted", reason="never scheduled"),
        count("branches", None, reason="no core PMU"),
        metrics=[metric("ipc", None, reason="cycles has no value: no core PMU"),
                 metric("rate", None, reason="division by zero")],
    ))
    assert_has(text, """
        wall_time  2.500 ms

        cycles, branches, ipc: unsupported: no core PMU
        reads: not counted: never scheduled
        rate: no value: division by zero
    """)


def test_repeats_show_median_interval_and_range():
    # Of nine values, the second and the eighth hold the median with 96 % confidence.
    text = table(document(repeated([10, 90, 20, 80, 30, 70, 40, 60, 50])))
    assert text.startswith("./app  9 runs")
    assert re.search(r"median +95% interval +range\n  faults +50 +20 to 80 +10 to 90\n", text)


def test_workloads_are_set_against_the_first():
    text = table(document(repeated(range(1000, 1009), "old"), repeated(range(1100, 1109), "new")))
    assert "vs old" in text
    assert re.search(r"faults +old +1,004 +1,001 to 1,007\n", text)
    assert re.search(r"\n +new +1,104 +1,101 to 1,107 +\+10.0% \(\+9.\d% to \+10.\d%\)\n", text)


def test_workloads_with_equal_parameters_stand_together():
    sweeps = [
        repeated([1, 2], name, label=f"{name}[n={n}]", params={"n": n})
        for name in ("old", "new")
        for n in "12"
    ]
    labels = re.findall(r"(?<!vs )(?:old|new)\[n=.\]", table(document(*sweeps)))
    assert labels[:4] == ["old[n=1]", "new[n=1]", "old[n=2]", "new[n=2]"]


def test_intervals_share_a_heading_and_an_idle_one_is_zero():
    absent = count("cycles", None, reason="no core PMU")
    text = table(one_run(count("faults", 7), intervals=[
        interval(10**9, count("faults", 1234), absent),
        interval(2 * 10**9, count("faults", 0), absent),
        interval(3 * 10**9, count("faults", None, status="not_counted", reason="busy"), absent),
        interval(4 * 10**9, count("faults", 8.0, status="scaled", running_ns=1), absent),
    ]))
    assert [line.split() for line in text.splitlines()[:5]] == [
        ["time", "faults"],
        ["1.000", "s", "1,234"],
        ["2.000", "s", "0"],
        ["3.000", "s", "-"],
        ["4.000", "s", "~8"],
    ]


def test_scopes_and_regions_get_a_row_each():
    counts = [
        count(name, value, scope=scope)
        for scope, value in [("cpu:2", 20), ("cpu:10", 1000), ("region:parse", 5)]
        for name in ["faults", "switches"]
    ]
    regions = [{"name": "parse", "calls": 1200, "threads": 1, "wall_ns": 3_000_000}]
    text = table(one_run(*counts, regions=regions))
    assert_has(text, """
                faults  switches
        cpu:2       20        20
        cpu:10   1,000     1,000

                      calls      time  faults  switches
        region:parse  1,200  3.000 ms       5         5
    """)


def test_samples_come_with_losses_throttling_and_coverage():
    text = table(one_run(samples=samples(590, lost=410, throttled=2, coverage=0.59)))
    assert "590 samples, 410 lost (41.0%), throttled 2 times" in text
    assert re.search(r"clock.* 59.0%", text)


def test_checks_show_their_verdicts():
    checks = ["-s", "check.few.assert=faults < 10", "-s", "check.some.assert=faults > 0"]
    text = table(one_run(count("faults", 50)), *checks, status=1)
    assert re.search(r"\n  fail +few.*\n  pass +some", text)


def test_merged_ranks_name_the_slowest():
    ranks = [run(count("faults", 10), rank=rank, repeat=0) for rank in range(4)]
    spread = {"name": "wall_time", "unit": "ns", "over": "rank", "n": 4, "sum": None,
              "min": 10**9, "min_at": "0", "max": 5 * 10**9, "max_at": "2", "imbalance": 1.5}
    merged = [run(count("faults", 40), repeat=0)]
    text = table(document(workload(*ranks, merged=merged, spreads=[spread])))
    assert text.startswith("./app  4 ranks\n")
    assert re.search(r"faults +40\n", text)
    assert "1.000 s (rank 0)  5.000 s (rank 2)" in text
    assert "slowest: rank 2 took 5.000 s, 150.0% more than the mean" in text


def test_runs_that_went_wrong_are_named():
    runs = [
        run(count("faults", 1)),
        run(count("faults", 999), failed=True, exit_status=139, signal=11),
        run(count("faults", 999), failed=True, timed_out=True),
        run(count("faults", 3), children_running=True),
    ]
    text = table(document(workload(*runs), complete=False))
    assert "999" not in text and "n = 2" in text
    assert "run 2 was killed by signal 11" in text
    assert "run 3 timed out, and is left out of the figures" in text
    assert "children outlived the command" in text and "incomplete:" in text


def test_a_hostile_name_sends_the_terminal_no_command():
    counts = [count(HOSTILE, 1, unit=HOSTILE), count("b", None, reason=HOSTILE),
              count("c", 1, scope="region:" + HOSTILE)]
    text = table(document(workload(run(*counts), command=HOSTILE), warnings=[HOSTILE]))
    assert text.replace("\n", "").isprintable()
    assert text.count(r"\x1b[2J \u202e 日本\nend") == 6


def test_a_narrow_terminal_splits_wide_tables_and_wraps_reasons():
    names = [f"event-number-{i}" for i in range(8)]
    results = one_run(*[count(name, 1, scope="cpu:0") for name in names],
                      count("x", None, reason="a long reason " * 10))
    text = at_terminal("report", saved(results), "-o", "table", columns=50)
    assert max(map(len, text.splitlines())) <= 50
    assert all(name in text for name in names)


@needs_counting
def test_colour_is_only_for_a_terminal():
    job = ["run", "-e", "page-faults", "--", program("touch-pages"), "2000"]
    plain = perfrig(*job)
    assert plain.stdout == "" and "\x1b" not in plain.stderr
    assert re.search(r"page-faults(:u)? +2,\d\d\d\n", plain.stderr)
    assert "\x1b[1m" in at_terminal(*job, env={"NO_COLOR": ""})
    assert "\x1b" not in at_terminal(*job, env={"NO_COLOR": "1"})


def test_a_note_does_not_deny_a_value_that_is_shown():
    idle = metric("share", None, scope="cpu:1", reason="division by zero")
    text = table(one_run(count("faults", 3), metrics=[metric("share", 40.0), idle]))
    assert "share: where missing, no value: division by zero" in text


def test_a_count_of_unknown_time_gives_no_rate():
    rate = "-s", "metric.rate.expr=reads / seconds"
    assert "rate: no value" not in table(one_run(count("reads", 3)), *rate)
    text = table(one_run(count("reads", 3, untimed=True)), *rate)
    assert re.search(r"reads +3\n", text) and "rate: no value: seconds has no value" in text


def test_nor_does_it_over_an_intervals_wall_time():
    def rate_of(**flags):
        reads = count("reads", 3, **flags)
        path = saved(one_run(reads, intervals=[interval(10**9, reads)]))
        found = results("report", path, "-s", "metric.rate.expr=1e9 * reads / wall_time")
        return first_run(found)["intervals"][0]["metrics"][0]["value"]

    assert (rate_of(), rate_of(untimed=True)) == (3, None)
