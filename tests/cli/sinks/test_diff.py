"""The diff sink and two-column stacks, on profiles whose true changes are known."""

import math
import random
import re
import subprocess
from pathlib import Path

import pytest
from documents import document, run, samples, saved, workload
from made_up import BASE, CALLCHAIN, KERNEL, USER_MARK, USUAL, Binary, Recording
from profiles import options_for, report
from rig import first_run, needs_tool, perfrig, results


def profile(costs, library="app", event="cycles", **more):
    """Costs are numbers of samples by name, or whole entries."""
    functions = [
        {"symbol": name, "library": library, "period": cost, "total_period": cost}
        if isinstance(cost, int)
        else {"symbol": name, "library": library, **cost}
        for name, cost in costs.items()
    ]
    whole = sum(each["period"] for each in functions)
    head = {"event": event, "scale": 1, "resolution": 1, "samples": whole, "period": whole}
    return {**head, "functions": functions, **more}


def side(name, profiles, **more):
    return workload(*[run(profile=[each]) for each in profiles], name=name, **more)


def diff_of(old, new, **options):
    path = saved(document(side("old", old), side("new", new)))
    return report("diff", path, **options).stdout


def tables(text):
    """{"self" or "total": {function: (delta, low, high, the line)}}, of counts without a unit."""
    found = {"self": {}, "total": {}}
    for line in text.splitlines():
        cells = re.split(r"  +", line.strip())
        if cells[0] in found:
            table = found[cells[0]]
        elif re.match(r"[+-][\d,.]+$", cells[0]):
            numbers = [cells[0], *cells[1].split(" to ")]
            table[cells[3]] = *[float(each.replace(",", "")) for each in numbers], line
    return found


def test_one_slower_function_does_not_make_the_others_look_faster():
    old = {"a": 1000, "b": 1000, "c": 1000}
    text = diff_of([profile(old)] * 5, [profile({**old, "b": 3000})] * 5)
    ((name, (delta, low, high, _)),) = tables(text)["self"].items()
    assert (name, delta) == ("b", 2000) and 1700 < low < 1950 and 2050 < high < 2300
    assert "5 runs a side" in text and "100% of the whole change" in text and "+66.7%" in text


def test_the_order_the_marks_and_the_share():
    old = {"same": 900, "grows": 500, "shrinks": 2000, "left": 700}
    new = {"same": 901, "grows": 3500, "shrinks": 1000, "came": 800}
    rows = tables(diff_of([profile(old)] * 4, [profile(new)] * 4))["self"]
    assert [(name, row[0]) for name, row in rows.items()] == [
        ("grows", 3000), ("came", 800), ("left", -700), ("shrinks", -1000)]
    assert " new " in rows["came"][3] and "700, gone" in rows["left"][3]
    text = diff_of([profile(old)] * 4, [profile(new)] * 4, rows=2)
    assert [*tables(text)["self"]] == ["grows", "shrinks"]
    assert "2 smaller changes" in text and "95% of the whole" in text


def test_runs_are_not_summed_and_failed_ones_are_left_out():
    failed = run(profile=[profile({"a": 9})], failed=True, exit_status=1)
    new = workload(*[run(profile=[profile({"a": 1000})])] * 3, failed, name="new")
    path = saved(document(side("old", [profile({"a": 1000})] * 9), new))
    text = report("diff", path, status=None).stdout
    assert "3 runs against 9" in text and not tables(text)["self"] and "no function" in text


def test_scatter_between_runs_widens_the_interval():
    old = [profile({"a": 1000, "b": cost}) for cost in (9000, 1000, 5000, 3000)]
    new = [profile({"a": 2000, "b": cost}) for cost in (4000, 12000, 2000, 8000)]
    assert [*tables(diff_of(old, new))["self"]] == ["a"]


def test_a_function_that_was_cut_from_a_profile_is_not_new():
    old = [profile({"a": 5000}, cutoff=400)] * 5
    assert not tables(diff_of(old, [profile({"a": 5000, "b": 390})] * 5))["self"]
    _, low, _, line = tables(diff_of(old, [profile({"a": 5000, "b": 3000})] * 5))["self"]["b"]
    assert low < 2600 and " new " not in line


@pytest.mark.parametrize("runs, scatter", [(1, 0), (3, 0.1), (10, 0.2)])
def test_error_rates(runs, scatter):
    """Of 50 functions, f0 is ten times as dear on the side "slow". Speed varies by run too."""
    chance, trials = random.Random(runs), 60

    def draw(name, trial, first=40):
        def one_run():
            speed = chance.lognormvariate(0, scatter / 2)
            means = [m * speed * chance.lognormvariate(0, scatter) for m in [first] + [40] * 49]
            return profile({f"f{i}": round(chance.gauss(m, m**0.5)) for i, m in enumerate(means)})

        labels = {"label": f"{name}[n={trial}]", "params": {"n": str(trial)}}
        return side(name, [one_run() for _ in range(runs)], **labels)

    sides = [("old", 40), ("same", 40), ("slow", 400)]
    path = saved(document(*[draw(name, n, first) for name, first in sides for n in range(trials)]))
    blocks = re.split(r"^(?=\S)", report("diff", path).stdout, flags=re.M)[1:]
    found = [tables(block)["self"] for block in blocks]
    assert len(found) == 2 * trials and blocks[1].startswith("same[n=1] against old[n=1]")
    assert sum(map(bool, found[:trials])) <= 3
    truth = 360 * math.exp(scatter**2 * 5 / 8)
    right = [[*f][:1] == ["f0"] and f["f0"][1] < truth < f["f0"][2] for f in found[trials:]]
    assert sum(right) >= 0.9 * trials


@pytest.mark.parametrize(
    "old, new", [("libz.so.1.2", "libz.so.1.3"), ("perf-12.map", "perf-345.map"), ("base", "head")]
)
def test_libraries_are_matched_by_role(old, new):
    def both(library, cost):
        whole = profile({"f": cost, "g": 700}, library)
        whole["functions"] += profile({"f": 9}, "other")["functions"]
        return [whole] * 3

    rows = tables(diff_of(both(old, 1000), both(new, 3000)))["self"]
    assert [*rows] == ["f"] and rows["f"][0] == 2000 and rows["f"][3].endswith(new)


def test_inlining_without_dwarf_is_no_change():
    old = profile({"outer": {"period": 1000, "total_period": 5000}, "inner": 4000}, stacks=True)
    new = profile({"outer": 5000}, stacks=True)
    for pair in ((old, new), (new, old)):
        assert tables(diff_of(*[[each] * 3 for each in pair])) == {"self": {}, "total": {}}
    slower = profile({"outer": 9000}, stacks=True)
    assert tables(diff_of([old] * 3, [slower] * 3))["total"]["outer"][0] == 4000


def test_an_event_is_matched_however_it_was_sampled():
    old, new = profile({"a": 1000}, event="cycles:ppp"), profile({"a": 2000}, event="cycles:S")
    assert [*tables(diff_of([old], [new]))["self"]] == ["a"]


def test_losses_are_told():
    lossy = workload(run(profile=[profile({"a": 100})], samples=samples(100, lost=50)), name="new")
    path = saved(document(side("old", [profile({"a": 100})]), lossy))
    assert "samples were lost" in report("diff", path).stdout


@pytest.mark.parametrize(
    "new, options, status, words",
    [
        ({"event": "cycles:u"}, {}, 3, "no profile of an event in common"),
        ({"unit": "ns"}, {}, 3, "no profile of an event in common"),
        ({"exact": True}, {}, 3, "no profile of an event in common"),
        ({}, {"baseline": "typo"}, 2, "the workloads are old, new"),
        ({}, {"comm": "x"}, 2, "only their sums"),
    ],
)
def test_what_cannot_be_compared(new, options, status, words):
    sides = side("old", [profile({"a": 9})]), side("new", [profile({"a": 9}, **new)])
    path = saved(document(*sides))
    assert words in report("diff", path, status=status, **options).stderr


def test_two_results_files():
    old = saved(document(side("main", [profile({"a": 1000, "<b>\x1b": 500})] * 6)), "old.json")
    slow = [run(profile=[profile({"a": 1000, "<b>\x1b": 1500})], wall_ns=5_000_000)] * 6
    new = saved(document(workload(*slow)), "new.json")
    text = perfrig("compare", old, new).stdout
    assert "wall_time" in text and "against the old results" in text and "\x1b" not in text

    gate = ["compare", old, new, "-s", "check.time.compare=wall_time"]
    (cause,) = results(*gate, status=1)["checks"][0]["causes"]
    assert (cause["symbol"], cause["library"], cause["delta"]) == ("<b>\x1b", "app", 1000)
    for sink in "table", "markdown", "junit", "html":
        shown = perfrig("report", "results.json", "-o", f"{sink}:-", status=1).stdout
        assert re.search(r"100 ?% of the change in cycles", shown) and "+1,000" in shown
        assert "\x1b" not in shown and (sink == "table" or "<b>\\" not in shown)

    bare = saved(document(workload(*[run()] * 6)), "old.json")
    assert "the baseline has no profile" in perfrig("compare", bare, new).stdout
    (check,) = results(*gate, status=1)["checks"]
    assert "causes" not in check and "the baseline has no profile" in check["causes_note"]


@pytest.mark.parametrize(
    "work, lock, named",
    [(12, 1, ["work"]), (10, 3, ["idle", "lock"]), (11, 4, ["idle", "lock", "work"])],
)
def test_idle_threads_are_no_cause_of_more_work(work, lock, named):
    def runs(work, lock, load):
        wall = (work + lock) * 1000
        waits = {"idle": 8 * wall, "lock": lock * 1000, "[no CPU]": load}
        costs = {name: {"period": cost, "total_period": cost, "wait": True, "imposed": "[" in name}
                 for name, cost in waits.items()}
        return workload(*[run(profile=[profile({"work": work * 1000, **costs})], wall_ns=wall)] * 6)

    old = saved(document(runs(10, 1, 0)), "old.json")
    new = saved(document(runs(work, lock, 50000)), "new.json")
    (check,) = results("compare", old, new, "-s", "check.t.compare=wall_time", status=1)["checks"]
    assert [each["symbol"] for each in check["causes"]] == named
    assert check["causes_share"] == pytest.approx(1)


SOURCE = """
volatile int sink;
HOW static void inner(void) { sink = 1; __asm__("nop; nop"); sink = 2; }
__attribute__((noinline)) void outer(void) { sink = 3; inner(); sink = 4; }
__attribute__((noinline)) void work(void) __asm__(WORK);
void work(void) { sink = 5; }
int main(void) { outer(); work(); }
"""


def build(path, how="noinline", work="work"):
    Path("app.c").write_text(SOURCE)
    flags = [f"-DHOW=__attribute__(({how}))", f'-DWORK="{work}"', "-g", "-O1", "-pie", "-fPIE"]
    subprocess.run(["cc", *flags, "-Wl,--build-id", "app.c", "-o", path], check=True)
    return Binary(Path(path).resolve())


def record(binary, path, *stacks, base=BASE):
    """Each stack is a number of samples, and offsets into the binary from the leaf up."""
    recording = Recording(fields=USUAL | CALLCHAIN)
    recording.comm(7, Path(binary.path).name)
    recording.load(7, binary, base)
    for count, *offsets in stacks:
        for _ in range(count):
            recording.sample(7, *[base + offset + 1 for offset in offsets])
    return recording.save(path)


@pytest.mark.parametrize("name", ["work.isra.0", "work.cold", "work.part.3.lto_priv.0"])
def test_two_recordings_of_two_builds(name):
    old, new = build("base"), build("head", work=name)
    record(old, "a.data", *[(100, old.symbols[f], old.symbols["main"]) for f in ("work", "outer")])
    main = new.symbols["main"]
    record(new, "b.data", (400, new.symbols[name], main), (100, new.symbols["outer"], main),
           base=2 * BASE)
    text = perfrig("compare", "a.data", "b.data").stdout
    found = {table: {f: row[0] for f, row in rows.items()} for table, rows in tables(text).items()}
    assert found == {"self": {"work": 300}, "total": {"work": 300, "main": 300}}
    assert "sampling error only" in text

    folded = perfrig("compare", "a.data", "b.data", "-o", "folded").stdout
    assert folded == "all;main;outer 100 100\nall;main;work 100 400\n"
    only = options_for("diff", {"symbol": "outer"})
    assert "no function" in perfrig("compare", "a.data", "b.data", "-o", "diff", *only).stdout
    assert "no function" in perfrig("compare", "a.data", "a.data").stdout


@needs_tool("objdump")
def test_a_function_is_followed_into_its_caller():
    def nop(binary):
        listing = subprocess.check_output(["objdump", "-dS", binary.path], text=True)
        return int(re.search(r"sink = 1;.*?^ *(\w+):\t[^\n]*\tnop$", listing, re.S | re.M)[1], 16)

    old, new = build("base"), build("head", "always_inline")
    assert "inner" in old.symbols and "inner" not in new.symbols
    record(old, "a.data", (200, nop(old)), (100, old.symbols["outer"]))
    record(new, "b.data", (700, nop(new)), (100, new.symbols["outer"]))
    rows = tables(perfrig("compare", "a.data", "b.data").stdout)["self"]
    assert {name: row[0] for name, row in rows.items()} == {"inner": 500}
    plain = perfrig("compare", "a.data", "b.data", "-o", "diff", "-s", "sink.diff.inline=no").stdout
    assert {f: row[0] for f, row in tables(plain)["self"].items()} == {"outer": 700, "inner": -200}

    # Inlined in both builds, it is a part of its caller.
    record(new, "a.data", (200, nop(new)))
    assert tables(perfrig("compare", "a.data", "b.data").stdout)["self"]["outer"][0] == 600


def test_the_kernels_time_is_its_callers():
    binary, kernel = build("app"), 0xFFFFFFFF81000000
    for path, count in ("a.data", 50), ("b.data", 450):
        recording = Recording(fields=USUAL | CALLCHAIN)
        recording.map(-1, "[kernel.kallsyms]_text", kernel, 4096, kernel)
        recording.load(7, binary)
        for _ in range(count):
            recording.sample(7, kernel + 9, USER_MARK, binary.at("work"), mode=KERNEL)
        recording.save(path)
    assert [*tables(perfrig("compare", "a.data", "b.data").stdout)["self"]] == ["work"]
    own = perfrig("compare", "a.data", "b.data", "-o", "diff", "-s", "sink.diff.system=self").stdout
    ((_, _, _, line),) = tables(own)["self"].values()
    assert "[kernel" in line


def test_a_profile_in_results_is_bounded_and_counts_recursion_once():
    Path("many.c").write_text("".join(f"void f{i}(void) {{}}\n" for i in range(600)))
    subprocess.run(["cc", "-shared", "-Wl,--build-id", "many.c", "-o", "many.so"], check=True)
    binary = Binary(Path("many.so").resolve())
    offsets = [binary.symbols[f"f{i}"] for i in range(600)]
    stacks = [(1 + (i >= 50) + (i >= 100), offset) for i, offset in enumerate(offsets)]
    record(binary, "a.data", *stacks, (10, *[offsets[-1]] * 4))
    (found,) = first_run(results("report", "a.data"))["profile"]
    assert (found["event"], found["samples"], found["cutoff"]) == ("cycles", 1660, 2)
    assert {each["symbol"] for each in found["functions"]} == {f"f{i}" for i in range(100, 600)}
    assert found["functions"][0] == {
        "symbol": "f599", "library": "many.so", "samples": 13, "period": 13, "total_period": 13}
    assert "profile" not in first_run(results("report", "a.data", "-s", "sink.json.profile=no"))
    for option, is_kept in ("auto", False), ("yes", True):
        with subprocess.Popen(["cat", "a.data"], stdout=subprocess.PIPE) as cat:
            piped = results("report", "-", "-s", f"sink.json.profile={option}", stdin=cat.stdout)
        assert ("profile" in first_run(piped)) == is_kept
