"""`perfrig trend`, on histories whose changes are known."""

import json
import os
import random
import re
import shlex
import statistics
from html.parser import HTMLParser
from itertools import accumulate
from pathlib import Path

import pytest
from documents import HOSTILE, count, metric, run, section, workload
from faults import Trial
from histories import noisy, of_values, ramp, result, step, trend, write
from rig import FIXTURES, SOURCE, named, needs_counting, perfrig, program


def places(found, key="changes"):
    return [change["index"] for change in found[key]]


def series(found, measure="work"):
    (one,) = [each for each in found["series"] if each["measure"] == measure]
    return one


def test_a_step_is_named_with_its_tags_and_size():
    values = noisy(step(120, 1.2), 1)
    found = trend(of_values(values))
    (change,) = found["changes"]
    assert (change["workload"], change["measure"], change["index"]) == ("main", "work", 120)
    assert (change["tags"], change["from_tags"]) == ({"commit": "c120"}, {"commit": "c119"})
    means = [statistics.geometric_mean(side) for side in (values[:120], values[120:])]
    assert [change["before"], change["after"]] == pytest.approx(means)
    assert change["ratio"] == pytest.approx(means[1] / means[0]) and change["worse"]
    assert found["creeps"] == found["machine_changes"] == found["skipped"] == []
    assert series(found)["values"] == values
    for view in ("table", "markdown", "html"):
        shown = perfrig("trend", "history", "-o", view).stdout
        assert f"+{100 * change['ratio'] - 100:.1f}% worse" in shown and "commit=c120" in shown


def many(make, number=100):
    """The trend of many simulated series, each as one measure of the same results."""
    columns = [make(seed) for seed in range(number)]
    rows = [[count(str(seed), v) for seed, v in enumerate(row)] for row in zip(*columns)]
    found = trend(write([result(index, *row) for index, row in enumerate(rows)]))
    return [
        [[each for each in found[key] if each["measure"] == str(seed)] for seed in range(number)]
        for key in ("changes", "creeps")
    ]


def test_small_steps_are_placed():
    steps, _ = many(lambda seed: noisy(step(50 + seed, 1.05), seed))
    errors = [[abs(each["index"] - 50 - seed) for each in got] for seed, got in enumerate(steps)]
    assert sum(len(error) == 1 and error[0] <= 2 for error in errors) >= 95


def wandering(seed):
    shocks = noisy([1] * 200, seed, noise=0.017)
    return [1000 * (each - 1) for each in accumulate(shocks, lambda a, b: a / 2 + b, initial=2)]


def disturbed(seed):
    chance = random.Random(-seed)
    return noisy([1000 * (2 if chance.random() < 0.03 else 1) for _ in range(200)], seed)


@pytest.mark.parametrize("make", [lambda seed: noisy([1000] * 200, seed), wandering, disturbed])
def test_noise_is_no_change(make):
    steps, creeps = many(make, 60)
    assert sum(map(bool, steps)) + sum(map(bool, creeps)) <= 2


@pytest.mark.parametrize("first", [0, 100])
def test_a_creep_is_not_blamed_on_one_result(first):
    steps, creeps = many(lambda seed: noisy(ramp(first, 199, 1.08), seed), 40)
    assert sum(map(bool, steps)) <= 4
    ratios = [each["ratio"] for got in creeps for each in got]
    assert len(ratios) >= 36 and statistics.median(ratios) == pytest.approx(1.08, abs=0.01)


@pytest.mark.parametrize(
    "values, steps",
    [
        ([5] * 20, []),
        ([0] * 20, []),
        ([100] * 3 + [102] * 3, [(3, 1.02)]),
        ([100] * 9 + [200] * 9 + [100] * 9, [(9, 2), (18, 0.5)]),
        ([100] * 9 + [200] * 2 + [100] * 9, []),
        ([100] * 20 + [200] * 2, []),
        ([100] * 20 + [200] * 3, [(20, 2)]),
        ([1000] * 9 + [1005] * 9, []),
        ([0] * 9 + [7] * 9, [(9, None)]),
        ([7] * 9 + [0] * 9, [(9, 0)]),
        ([-4] * 9 + [-8] * 9, [(9, None)]),
        ([1e-300] * 9 + [1e300] * 9, [(9, None)]),
    ],
)
def test_counts_without_noise(values, steps):
    found = trend(of_values(values))
    got = [(change["index"], change["ratio"]) for change in found["changes"]]
    assert got == [(index, ratio and pytest.approx(ratio)) for index, ratio in steps]
    assert found["creeps"] == []
    assert "nan" not in perfrig("trend", "history", "-ohtml").stdout.split("</style>")[1]


def test_steps_too_small_to_name_add_up_to_a_creep():
    found = trend(of_values([1000 + 5 * (index // 10) for index in range(100)]))
    assert found["changes"] == []
    assert [creep["ratio"] for creep in found["creeps"]] == [pytest.approx(1.045, abs=0.006)]


def test_too_few_results_are_not_called_steady():
    shown = perfrig("trend", of_values([1, 1, 1, 9, 9])).stdout
    assert "Too few results" in shown and "Steady" not in shown


@pytest.mark.parametrize(
    "other", [{"cpu": "Y"}, {"kernel": "6.2.0"}, {"cpu_count": 4}, {"hostname": "b"}]
)
def test_another_machine_is_no_change_in_the_program(other):
    found = trend(of_values(noisy(step(20, 1.5, 40), 2), [{}] * 20 + [other] * 20))
    assert found["changes"] == found["creeps"] == []
    assert places(found, "machine_changes") == [20]
    assert other.items() <= found["machines"][1].items()
    assert "The machine changed" in perfrig("trend", "history").stdout


def test_machines_that_take_turns_see_one_step():
    values = [level * (1 + index % 2) for index, level in enumerate(step(31, 1.3, 60))]
    found = trend(of_values(noisy(values, 3), [{}, {"cpu": "slow"}] * 30))
    (change,) = found["changes"]
    assert (change["index"], change["ratio"]) == (31, pytest.approx(1.3, abs=0.04))


def test_runners_with_a_new_name_each_time_are_one_machine():
    hosts = [{"hostname": f"runner{index}"} for index in range(40)]
    found = trend(of_values(noisy(step(20, 1.5, 40), 4), hosts))
    assert (places(found), found["machine_changes"]) == ([20], [])
    assert found["machines"][0]["hostname"] == ""


def by_event(index, later):
    return result(index, count("work", 9 if later else 1, event="cpu-clock" if later else "cycles"))


def by_duration(index, later):
    job = [section("run", "", duration="9s" if later else "1s")]
    return {**result(index, count("work", 9 if later else 1)), "job": job}


def by_formula(index, later):
    runs = workload(run(metrics=[metric("work", 9 if later else 1)]))
    job = [section("metric", "work", expr="a * 9" if later else "a")]
    return {**result(index), "workloads": [runs], "job": job}


@pytest.mark.parametrize("make", [by_event, by_duration, by_formula])
def test_another_method_is_no_change_in_the_program(make):
    found = trend(write([make(index, index >= 10) for index in range(20)]))
    assert found["changes"] == []
    assert [method["index"] for method in series(found)["methods"]] == [0, 10]
    assert "The method changed" in perfrig("trend", "history").stdout


def test_a_value_is_the_median_of_the_good_runs_and_gaps_keep_the_indexes():
    def made(index):
        speeds = [None] * 3 if index == 2 else [(50 if index >= 8 else 10) + k for k in (0, 1, 9)]
        runs = [run(metrics=[metric("work", speed, better="higher")]) for speed in speeds]
        failed = run(metrics=[metric("work", 0, better="higher")], failed=True)
        return {**result(index), "workloads": [workload(*runs, failed)]}

    found = trend(write([made(index) for index in range(16)]))
    assert series(found)["values"] == [11] * 7 + [51] * 8 and 2 not in series(found)["indexes"]
    assert [(each["index"], each["worse"]) for each in found["changes"]] == [(8, False)]


def test_files_of_no_use_are_named_and_skipped():
    folder = Path(of_values(step(6, 2, 12)))
    good = result(3, count("work", 5))
    bad = {
        "cut.json": json.dumps(good)[:99],
        "foreign.json": "{}",
        "notes.txt": "hello",
        "empty.json": "",
        "short.json": json.dumps({**good, "complete": False}),
        "rank.json": json.dumps({**good, "rank": 1, "rank_count": 2}),
        "timeless.json": json.dumps({**good, "start_unix_ns": None}),
        "failed.json": json.dumps({**good, "workloads": [workload(run(failed=True))]}),
    }
    for name, text in bad.items():
        (folder / name).write_text(text)
    os.mkfifo(folder / "fifo")
    (folder / "dangling").symlink_to("nowhere")
    (folder / "latest.json").symlink_to("11.json")
    (folder / "loop").symlink_to(".")
    (folder / ".hidden").write_text("")
    (folder / "deeper").mkdir()
    (folder / "0.json").rename(folder / "deeper" / "0.json")
    done = perfrig("trend", folder, folder / "1.json", "--json")
    found = json.loads(done.stdout)
    names = {*bad, "fifo", "dangling"}
    assert {Path(each["path"]).name for each in found["skipped"]} == names
    assert all(f"{name} is skipped: " in done.stderr for name in names)
    assert (len(found["results"]), places(found)) == (12, [6])


@pytest.mark.parametrize(
    "args, words",
    [
        (["absent"], "cannot read absent"),
        (["empty"], "no results"),
        (["history", "-o", "csv"], "table, markdown, json, html"),
        (["history", "-o", "html:"], "lacks its path"),
        (["history", "--json", "-o", "table"], "both write to standard output"),
        (["history", "-o", "json:history/0.json"], "would replace the results"),
    ],
)
def test_mistakes(args, words):
    Path("empty").mkdir()
    before = Path(of_values([1, 2]), "0.json").read_text()
    done = perfrig("trend", *args, status=2)
    assert words in done.stderr and not done.stdout
    assert Path("history/0.json").read_text() == before


class Parts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data


def hostile():
    text = HOSTILE + "<blink>"
    made = [result(i, count(text, v), cpu=text * (i > 11)) for i, v in enumerate(step(6, 2, 14))]
    return write([{**each, "tags": {text: text}} for each in made])


def test_users_text_stays_text():
    folder = hostile()
    assert [*trend(folder)["changes"][0]["tags"].values()] == [HOSTILE + "<blink>"]
    assert "\x1b" not in perfrig("trend", folder).stdout
    markdown = perfrig("trend", folder, "-omarkdown").stdout
    assert "[c](d)" not in markdown and "<blink>" not in markdown
    page = Parts(perfrig("trend", folder, "-ohtml").stdout)
    assert "blink" not in page.tags and "<blink>" in page.text
    assert (page.tags.count("script"), page.tags.count("svg")) == (1, 2)


def test_any_allocation_may_fail():
    folder = Path(of_values(step(4, 2, 8))).resolve()
    outputs = {"json": "a.json", "table": "table", "markdown": "a.md", "html": "a.html"}
    Trial(["trend", folder], outputs).fail_allocations(subset=20)


def test_released_results_are_read():
    stored = {path: json.loads(path.read_text()) for path in FIXTURES.glob("released/**/*.json")}
    paths = [path for path, each in stored.items() if each.get("format") == "perfrig-results"]
    assert trend(*paths)["series"]


@needs_counting
def test_real_results_agree_with_their_summaries():
    medians = []
    for index, pages in enumerate([1000] * 5 + [3000] * 5):
        path = Path(f"real/{index}.json")
        settings = ["-srun.repeat=3", f"-srun.tag=pages={pages}", f"-ojson:{path}"]
        perfrig("run", "-epage-faults", *settings, "--", program("refault"), pages)
        summary = json.loads(path.read_text())["workloads"][0]["summary"]
        medians.append(named(summary, "page-faults")["median"])
    found = trend("real")
    assert series(found, "page-faults")["values"] == medians
    (change,) = [each for each in found["changes"] if each["measure"] == "page-faults"]
    assert (change["index"], change["tags"]) == (5, {"pages": "3000"})
    assert change["after"] - change["before"] == pytest.approx(2000, abs=50)


@needs_counting
def test_the_pages_examples_run_and_it_explains_every_field():
    page = (SOURCE / "docs/reference/trend.md").read_text()
    for line in re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines():
        perfrig(*shlex.split(line)[1:])
    tags = [each["tags"] for each in json.loads(Path("trend.json").read_text())["results"]]
    assert tags == [{"commit": "1a2b"}, {"commit": "3c4d"}]
    perfrig("trend", of_values(step(4, 2, 8)), "trend.md", "-ojson:all.json")
    keys = set(re.findall(r'"(\w+)":', Path("all.json").read_text())) - {"commit"}
    assert keys - set(re.findall(r'[`"](\w+)[`"]', page)) == set()
