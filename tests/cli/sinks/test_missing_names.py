"""Comparisons in which a library has names on one side only."""

import subprocess
from pathlib import Path

import pytest
from documents import document, run, samples, saved, workload
from rig import needs_counting, perfrig, results
from test_diff import build, diff_of, profile, record, tables

NAMED = {"main": 1000, "f": 2000, "g": 3000}


def changes(text, table="self"):
    return {name: row[0] for name, row in tables(text)[table].items()}


def beside(whole, other):
    functions = whole["functions"] + other["functions"]
    return {**whole, "functions": functions, "period": whole["period"] + other["period"]}


@pytest.mark.parametrize("old_name", ["app", "base"])
def test_the_library_is_compared_as_a_whole(old_name):
    old = [beside(profile({"[unknown]": 4000}, old_name), profile({"z": 500}, "libz.so"))] * 3
    new = [beside(profile(NAMED), profile({"z": 1500}, "libz.so"))] * 3
    text = diff_of(old, new)
    assert changes(text) == {"[all functions]": 2000, "z": 1000}
    assert "app has no names on the old side" in text and "keep each build's files" in text
    text = diff_of(new, old)
    assert changes(text) == {"[all functions]": -2000, "z": -1000} and "on the new side" in text


def test_equal_costs_are_no_change():
    text = diff_of([profile({"[unknown]": 6000})] * 3, [profile(NAMED)] * 3)
    assert not changes(text) and "app has no names" in text


def test_what_a_stripped_file_exports_is_still_compared():
    text = diff_of([profile({"[unknown]": 4000, "f": 1000})] * 3, [profile(NAMED)] * 3)
    assert changes(text) == {"f": 1000} and "app lacks many names on the old side" in text


@pytest.mark.parametrize("old", [{"[unknown]": 4000, "f": 50}, {"[unknown]": 3}])
def test_a_new_function_is_named_where_both_sides_are_stripped(old):
    text = diff_of([profile(old)] * 3, [profile({**old, "came": 50000})] * 3)
    assert changes(text) == {"came": 50000} and "names" not in text


def compared(old, new, cut):
    def file(each, wall_ns, path):
        taken = {**samples(each["period"]), "truncated_stacks": cut}
        runs = [run(profile=[each], samples=taken, wall_ns=wall_ns)] * 6
        return saved(document(workload(*runs)), path)

    return "compare", file(old, 1000, "old.json"), file(new, 2000, "new.json")


def test_a_checks_causes():
    words = compared(profile({"[unknown]": 4000}), profile(NAMED), 0)
    (check,) = results(*words, "-s", "check.t.compare=wall_time", status=1)["checks"]
    (cause,) = check["causes"]
    assert (cause["symbol"], cause["delta"], cause["before"]) == ("[all functions]", 2000, 4000)
    assert "app has no names on the old side" in check["causes_note"]


@pytest.mark.parametrize("cut, totals", [(0, {"start": 2000}), (3000, {})])
def test_totals_need_whole_stacks(cut, totals):
    def under_start(costs, total):
        start = profile({"start": {"period": 0, "total_period": total}}, "libc.so.6")
        return beside(profile(costs, stacks=True), start)

    old, new = under_start({"[unknown]": 4000}, 4000 - cut), under_start(NAMED, 6000)
    text = perfrig(*compared(old, new, cut)).stdout
    assert changes(text, "total") == totals and changes(text) == {"[all functions]": 2000}


def test_a_program_that_was_rebuilt_in_place():
    for path, name, count in ("a.data", "work", 100), ("b.data", "labour", 400):
        app = build("app", work=name)
        main = app.symbols["main"]
        record(app, path, (count, app.symbols[name], main), (100, app.symbols["outer"], main))
    text = perfrig("compare", "a.data", "b.data").stdout
    assert changes(text) == {"[all functions]": 300} and not changes(text, "total")
    assert perfrig("compare", "a.data", "b.data", "-o", "folded").stdout == "all;[app] 200 500\n"
    page = perfrig("compare", "a.data", "b.data", "-o", "html:-").stdout
    assert "[all functions]" in page and "cannot match those frames" in page


@needs_counting
def test_stacks_that_end_in_a_missing_file():
    Path("app.c").write_text("int main(void) { for (volatile int i = 0; i < N; i++); }")
    for path, rounds in ("a.data", 200_000_000), ("b.data", 200_000_001):
        subprocess.run(["cc", f"-DN={rounds}", "-Wl,--build-id", "app.c", "-o", "app"], check=True)
        perfrig("run", "-e", "cpu-clock:uS", "-s", "sampling.callchain=dwarf",
                "-o", f"perfdata:{path}", "--", "./app")
    done = perfrig("compare", "a.data", "b.data", "-o", "folded")
    assert "unwind-tables" not in done.stderr and "missing or has changed" in done.stderr
    (line,) = [each.split() for each in done.stdout.splitlines() if "[app] " in each]
    assert line[0] == "all;[truncated];[app]" and int(line[1]) and int(line[2])


def test_self_is_explained_where_it_holds_callees():
    old, new = ([profile({"a": cost}, stacks=True)] * 3 for cost in (1000, 2000))
    assert "self: includes what a function spends in the C library" in diff_of(old, new)
    assert "self:" not in diff_of(old, new, system="self")
    assert "self:" not in diff_of([profile({"a": 1000})], [profile({"a": 2000})])
