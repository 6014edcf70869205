"""The sinks for CI services, each read by a parser of its format."""

import json
import subprocess
from xml.etree import ElementTree

from documents import HOSTILE, count, document, metric, one_run, repeated, run, through, workload
from rig import needs_tool

SHOWN = HOSTILE.replace("\x1b", r"\x1b").replace("\u202e", r"\u202e")


def gate():
    return document(
        repeated(range(1000, 1090, 10), "old"),
        repeated(range(1080, 990, -10), "same"),
        repeated(range(2000, 2090, 10), "worse"),
    )


CHECKS = [
    word
    for setting in [
        "check.gate.compare=faults", "check.gate.baseline=old", "check.gate.tolerance=0.1%",
        "check.few.assert=faults < 5000", "check.few.workload=old",
        "check.odd.assert=absent > 0", "check.odd.workload=old",
    ]
    for word in ["-s", setting]
]


def test_junit_has_a_case_for_each_verdict():
    suites = ElementTree.fromstring(through("junit", gate(), *CHECKS, status=3))
    (suite,) = suites
    outcomes = {
        (case.get("classname"), case.get("name")): [e.tag for e in case if e.tag != "system-out"]
        for case in suite.iter("testcase")
    }
    assert outcomes == {
        ("same", "gate: faults"): ["skipped"],
        ("worse", "gate: faults"): ["failure"],
        ("old", "few"): [],
        ("old", "odd"): ["error"],
        **{(name, "runs"): [] for name in ["old", "same", "worse"]},
    }
    assert [suite.get(key) for key in ["tests", "failures", "errors", "skipped"]] == [*"7111"]
    assert "2,040" in suite.find("system-out").text


def test_junit_fails_an_inconclusive_check_that_fails_the_job():
    text = through("junit", gate(), *CHECKS[:6], "-s", "check.gate.inconclusive=fail", status=1)
    assert ElementTree.fromstring(text).get("failures") == "2"


def test_junit_is_not_green_after_a_failed_or_incomplete_run():
    results = document(workload(run(failed=True, exit_status=7), name=HOSTILE), complete=False)
    runs, complete = ElementTree.fromstring(through("junit", results)).iter("testcase")
    assert runs.get("classname") == SHOWN
    assert "exited with status 7" in runs.find("error").get("message")
    assert complete.find("error") is not None


def rendered(markdown):
    command = ["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough"]
    html = subprocess.check_output(command, input=markdown, text=True)
    return ElementTree.fromstring(f"<body>{html}</body>")


def cells(table):
    return [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]


@needs_tool("cmark-gfm")
def test_markdown_leads_with_the_verdict():
    page = rendered(through("markdown", gate(), *CHECKS, status=3))
    assert page[0].text == "Checks: 1 failed, 1 could not be judged, 1 inconclusive, 1 passed"
    checks, _, figures = map(cells, page.iter("table"))
    assert ["fail", "gate", "worse"] in [row[:3] for row in checks if "faults" in "".join(row)]
    assert figures[0] == ["", "", "median", "95% interval", "vs old"]
    assert figures[3][:4] == ["", "worse", "2,040", "2,010 to 2,070"]


@needs_tool("cmark-gfm")
def test_markdown_keeps_names_as_text():
    name = HOSTILE + " www.example.org a\\|b@ ~~x~~ `@` <b> &amp; #"
    counts = [count(name, 1), count("b", None, reason=name)]
    page = rendered(through("markdown", document(workload(run(*counts), command=name))))
    shown = name.replace(HOSTILE, SHOWN.replace("\n", r"\n"))
    assert cells(page.find("table"))[1] == [shown, "1"]
    assert "".join(page.itertext()).count(shown) == 3
    assert {element.tag for element in page.iter()} <= set(
        "body h3 p ul li strong code table thead tbody tr th td".split())


def measures():
    return one_run(
        count(HOSTILE, 5), count("absent", None, reason="no PMU"), count("x", 2, scope="cpu:1"),
        metrics=[metric("speed", 0.1, better="higher", unit="GB/s")],
    )


def test_bencher_has_medians_with_intervals_and_no_nulls():
    assert json.loads(through("bencher", gate()))["worse"]["faults"] == {
        "value": 2040, "lower_value": 2010, "upper_value": 2070}
    cut = HOSTILE[:47] + "-8eab236d56c2f89d"
    assert json.loads(through("bencher", measures())) == {
        "main": {cut: {"value": 5}, "speed": {"value": 0.1}, "wall_time": {"value": 2500000}},
        "main cpu:1": {"x": {"value": 2}},
    }


def test_github_benchmark_has_medians_with_intervals():
    assert {
        "name": "worse: faults", "unit": "count", "value": 2040, "range": "2,010 to 2,070",
        "extra": "median of 9 runs",
    } in json.loads(through("github-benchmark", gate()))


def test_github_benchmark_takes_one_direction_and_no_nulls():
    with open("said", "w+") as said:
        lower = json.loads(through("github-benchmark", measures(), stderr=said))
        said.seek(0)
        assert "speed" in said.read()
    assert {entry["name"]: entry["value"] for entry in lower} == {
        "main: " + HOSTILE: 5, "main cpu:1: x": 2, "main: wall_time": 2500000}
    higher = through("github-benchmark", measures(), "-s", "sink.github-benchmark.better=higher")
    assert json.loads(higher) == [{"name": "main: speed", "unit": "GB/s", "value": 0.1}]
