"""hotspots, folded and memory, on samples whose sums are known."""

import collections
import random
import re
import shutil
from pathlib import Path

import made_up
import pytest
from made_up import CALLCHAIN, READ, USUAL, Binary, Recording
from profiles import number, report, rows_of, stacks_of
from rig import perfrig, program

MEMORY_FIELDS = (
    USUAL
    | made_up.ADDR
    | made_up.WEIGHT_STRUCT
    | made_up.DATA_SRC
    | made_up.PHYS_ADDR
    | made_up.DATA_PAGE_SIZE
)
# A load; the level as a mask, and as a number; the TLB's outcome.
L1_HIT = 2 | 0x0A << 5 | 1 << 33 | 0x0A << 26
RAM_HIT = 2 | 0x82 << 5 | 13 << 33 | 0x14 << 26


@pytest.fixture(scope="module")
def app():
    return Binary(program("hot-paths"))


def started(app, **how):
    recording = Recording(**how)
    recording.comm(7, "app")
    recording.load(7, app)
    return recording


@pytest.fixture
def calls(app):
    """Periods of 100 in all; descend is twice in one stack."""
    recording = started(app, fields=USUAL | CALLCHAIN)
    recording.fork(8, 7)
    recording.comm(7, "worker", tid=9)
    recording.sample(7, *map(app.at, ["inner", "middle", "main"]), period=50)
    recording.sample(7, *map(app.at, ["inner", "descend", "descend", "main"]), period=30, tid=9)
    recording.sample(8, *map(app.at, ["middle", "main"]), period=10)
    recording.sample(8, *map(app.at, ["middle", "main"]), period=10)
    return recording.save()


def table(path, *args, **options):
    return rows_of(report("hotspots", path, *args, **options).stdout)


def test_shares_weigh_periods_and_count_recursion_once(calls):
    assert table(calls) == [
        ["80.0%", "80.0%", "2", "hot-paths", "inner"],
        ["20.0%", "70.0%", "2", "hot-paths", "middle"],
        ["0%", "100%", "0", "hot-paths", "main"],
        ["0%", "30.0%", "0", "hot-paths", "descend"],
    ]
    assert [row[-1] for row in table(calls, sort="total")] == ["main", "inner", "middle", "descend"]
    assert perfrig("report", calls).stdout == report("hotspots", calls).stdout
    assert "and 3 more, with 20.0%" in report("hotspots", calls, limit=1).stdout


def test_many_samples_of_few_stacks_add_up(app):
    chance, names = random.Random(1), ["inner", "middle", "outer"]
    recording = started(app, events=["cycles", "misses"], fields=USUAL | CALLCHAIN)
    recording.comm(7, "worker", tid=9)
    stacks, weights = collections.Counter(), collections.Counter()
    for _ in range(3000):
        stack, tid = chance.choices(names, k=chance.choice([1, 3])), chance.choice([7, 9])
        event, period = chance.randrange(2), chance.randrange(1, 100) * len(stack[0]) ** 9
        recording.sample(7, *map(app.at, stack), tid=tid, event=event, period=period)
        if event == 0:
            stacks[";".join(["app" if tid == 7 else "worker", *reversed(stack)])] += 1
            weights[stack[0]] += period
    assert stacks_of(recording.save()) == stacks
    shares = {row[-1]: row[0] for row in table(recording.save(), event="cycles")}
    assert shares == {name: f"{weights[name] / sum(weights.values()):.1%}" for name in names}


def test_rows_by_library_thread_and_process(calls, app):
    assert table(calls, by="library") == [["100%", "100%", "4", app.path]]
    assert table(calls, by="thread") == [
        ["50.0%", "1", "7", "7", "app"],
        ["30.0%", "1", "7", "9", "worker"],
        ["20.0%", "2", "8", "8", "app"],
    ]
    assert table(calls, by="process") == [["80.0%", "2", "7", "app"], ["20.0%", "2", "8", "app"]]


def test_stacks_count_samples(calls):
    assert stacks_of(calls) == {
        "app;main;middle;inner": 1,
        "worker;main;descend;descend;inner": 1,
        "app;main;middle": 2,
    }


def test_stacks_can_add_up_periods_instead(calls):
    assert stacks_of(calls, weight="period") == {
        "app;main;middle;inner": 50,
        "worker;main;descend;descend;inner": 30,
        "app;main;middle": 20,
    }


def test_stacks_say_when_counting_samples_misleads(calls, app):
    # Half of the samples have a fifth of the periods.
    assert "puts 30% of cycles on the wrong stacks" in report("folded", calls).stderr
    assert report("folded", calls, weight="period").stderr == ""
    recording = started(app)
    for name, period in ("inner", 10), ("inner", 90), ("outer", 50):
        recording.sample(7, app.at(name), period=period)
    assert report("folded", recording.save()).stderr == ""


def test_no_amount_is_given_for_samples_whose_periods_are_unknown(app):
    recording = started(app, fields=USUAL & ~made_up.PERIOD)
    recording.is_frequency = True
    recording.sample(7, app.at("inner"))
    assert "1 sample with no periods recorded" in report("hotspots", recording.save()).stdout


@pytest.mark.parametrize("by", ["symbol", "line"])
def test_a_row_is_a_name_in_a_library_whichever_build_it_came_from(app, by):
    rebuilt = Binary(program("hot-paths-bare"))
    cache = Path("root", rebuilt.build_id.hex())
    cache.mkdir(parents=True)
    shutil.copy(rebuilt.path, cache / "executable")
    recording = started(app)
    recording.load(8, rebuilt, path=app.path)
    recording.load(9, rebuilt)
    for pid, binary in (7, app), (8, rebuilt), (9, rebuilt):
        recording.sample(pid, binary.at("main"))
    rows = table(recording.save(), by=by, symfs="root")
    assert [(*row[1:3], row[-1]) for row in rows] == [
        ("2", "hot-paths", "main"),
        ("1", "hot-paths-bare", "main"),
    ]


@pytest.mark.parametrize(
    "options, kept",
    [
        ({"comm": "^work"}, 1),
        ({"pid": 8}, 2),
        ({"symbol": "inner|absent"}, 2),
        ({"under": "middle"}, 3),
        ({"under": "middle", "pid": 7}, 1),
        ({"library": "libc"}, 0),
    ],
)
def test_filters(calls, options, kept):
    assert sum(stacks_of(calls, **options).values()) == kept
    assert f"left out {4 - kept} more" in report("hotspots", calls, **options).stdout


def test_bad_filters_are_refused(calls):
    assert "regular expression" in report("hotspots", calls, symbol="f(", status=2).stderr
    assert "events are cycles" in report("hotspots", calls, event="cycle", status=2).stderr


def test_an_empty_profile_says_why(app):
    recording = started(app, events=["cycles", "instructions"], fields=USUAL | READ, grouped=True)
    recording.sample(7, app.at("inner"), totals=[100, 300])
    path = recording.save()
    refusal = report("hotspots", path, event="instructions", status=2).stderr
    assert refusal.endswith("the sampled events are cycles\n")
    perfrig("report", path, "-o", "json:results.json")
    assert "only counts its samples" in report("hotspots", "results.json").stdout


def test_events_are_never_added_together(app):
    recording = started(app, events=["cycles", "misses", "cycles"])
    for event, name in enumerate(["inner", "middle", "outer"]):
        recording.sample(7, app.at(name), event=event)
    path = recording.save()
    assert [(row[0], row[-1]) for row in table(path)] == [
        ("100%", "inner"),
        ("100%", "middle"),
        ("100%", "outer"),
    ]
    done = report("folded", path)
    assert done.stdout == "app;inner 1\n" and "not of misses" in done.stderr
    assert stacks_of(path, event="misses") == {"app;middle": 1}


def test_members_and_metrics_are_given_for_each_function(app):
    recording = started(app, events=["cycles", "instructions"], fields=USUAL | READ, grouped=True)
    recording.sample(7, app.at("inner"), totals=[100, 300])
    recording.sample(7, app.at("middle"), totals=[300, 400])
    recording.sample(7, app.at("inner"), totals=[600, 1100])
    recording.lost(5)
    recording.sample(7, app.at("inner"), totals=[9000, 9000])
    metrics = "-s", "metric.ipc.expr=instructions / cycles", "-s", "metric.rate.expr=cycles/seconds"
    text = report("hotspots", recording.save(), *metrics).stdout
    assert re.search(r"samples +cycles +instructions +ipc +library", text)
    assert [row[1:5] for row in rows_of(text)] == [
        ["3", "400", "1,000", "2.500"],
        ["1", "200", "100", "0.5000"],
    ]
    assert "leave out 1 sample" in text


@pytest.mark.parametrize("sink", ["hotspots", "memory", "folded", "top"])
def test_every_sink_tells_of_losses_and_keeps_names_harmless(app, sink):
    recording = started(app, fields=MEMORY_FIELDS)
    recording.comm(7, "a;b\n\x1b[2J")
    recording.map(7, "/x/\x1b[2J\n.so", 0x1000, 0x1000)
    recording.sample(7, 0x1004)
    recording.lost(37)
    recording.throttle()
    done = report(sink, recording.save())
    said = done.stderr if sink == "folded" else done.stdout
    assert re.search(r"37 (samples )?lost", said) and "throttled" in said
    assert "\x1b" not in done.stdout + done.stderr
    if sink == "folded":
        assert done.stdout.count("\n") == done.stdout.count(";") == 1


def memory_tables(path, **options):
    parts = report("memory", path, **options).stdout.split("\nBy ")[1:]
    return {part.split("\n")[0]: rows_of(part) for part in parts}


def test_percentiles_are_exact(app):
    chance = random.Random(1)
    latencies = [[chance.randrange(1, top) for top in (10**6, 500, 20)] for _ in range(1001)]
    recording = started(app, fields=MEMORY_FIELDS)
    for each in latencies + [(0, 0, 0)] * 50:
        recording.sample(7, app.at("inner"), latencies=each)
    ((_, samples, *figures, name),) = memory_tables(recording.save())["function"]
    expected = [sorted(column)[rank] for column in zip(*latencies) for rank in (500, 990)]
    assert (samples, list(map(number, figures)), name) == ("1,051", expected, "inner")


def test_accesses_are_grouped_by_their_own_page_size(app):
    recording = started(app, fields=MEMORY_FIELDS)
    recording.fork(8, 7)
    huge = {"page_size": 2 << 20, "source": RAM_HIT, "latencies": (300, 0, 0)}
    small = {"page_size": 4096, "source": L1_HIT, "latencies": (5, 0, 0)}
    for offset in 0, 0x1000, 0x1FFFFF:
        recording.sample(7, app.at("inner"), addr=0x400000 + offset, physical=0xA00000, **huge)
    for pid in 7, 8:
        recording.sample(pid, app.at("inner"), addr=0x1234, physical=0x5234, **small)
    tables = memory_tables(recording.save())
    assert [row[1:] for row in tables["level"]] == [
        ["3", "300", "300", "RAM hit"],
        ["2", "5", "5", "L1 hit"],
    ]
    assert [(row[1], row[-1]) for row in tables["TLB"]] == [("3", "L2 miss"), ("2", "L1 hit")]
    assert tables["function"][0][4:-1] == ["RAM hit (60.0%)", "L2 miss (60.0%)", "2M (60.0%)"]
    assert [(row[1], *row[-3:]) for row in tables["data page"]] == [
        ("3", "2M", "7", "0x400000"),
        ("1", "4K", "7", "0x1000"),
        ("1", "4K", "8", "0x1000"),
    ]
    pages = [(row[1], row[-1]) for row in tables["physical page"]]
    assert pages == [("3", "0xa00000"), ("2", "0x5000")]


def test_operations_that_touch_no_memory_are_left_out(app):
    """AMD's IBS samples those too, with no address and every part of data_src "not available"."""
    recording = started(app, fields=MEMORY_FIELDS)
    recording.sample(7, app.at("inner"), addr=0x1234, source=L1_HIT)
    recording.sample(7, app.at("middle"), addr=0, physical=0, source=0x1E05080021)
    rows = memory_tables(recording.save())["function"]
    assert [(row[0], row[-1]) for row in rows] == [("100%", "inner")]


def test_memory_says_what_a_recording_lacks(calls):
    assert "record the fields" in report("memory", calls).stdout


LOAD, STORE, HITM = 2, 4, 0x10 << 19


def contended_lines(recording):
    text = report("memory", recording.save()).stdout.partition("Contended cache lines\n")[2]
    return [re.split(r"  +", line.strip()) for line in text.splitlines() if "0x" in line]


def test_contended_lines_tell_false_sharing_from_true(app):
    recording = started(app, events=("loads", "stores"), fields=MEMORY_FIELDS)
    recording.comm(7, "worker", tid=9)
    for addr, tid, function, source, times in [
        (0x1000, 7, "inner", STORE, 3), (0x1008, 9, "middle", LOAD | HITM, 5),
        (0x2010, 7, "inner", STORE, 1), (0x2010, 9, "middle", LOAD | HITM, 2),
        (0x3000, 7, "inner", LOAD, 9), (0x3000, 9, "middle", LOAD, 9),  # only read
        (0x4000, 7, "inner", STORE, 9), (0x4040, 9, "middle", STORE, 9),  # two lines
    ]:
        for _ in range(times):
            recording.sample(7, app.at(function), tid=tid, addr=addr, source=source,
                             event=int(source == STORE))
    first, reader, writer, second, *rest = contended_lines(recording)
    assert first[:4] == ["0x1000", "5", "5", "3"] and first[4].startswith("false sharing")
    assert reader == ["+0x08", "5", "5", "0", "worker 9", "middle"]
    assert writer == ["+0x00", "0", "0", "3", "app 7", "inner"]
    assert second[0] == "0x2000" and second[4].startswith("true sharing") and len(rest) == 2


@pytest.mark.parametrize("physical, lines", [((0, 0), 0), ((0x5000, 0x6008), 0),
                                             ((0x5000, 0x5008), 1)])
def test_processes_share_a_line_only_at_one_physical_address(app, physical, lines):
    recording = started(app, fields=MEMORY_FIELDS)
    recording.fork(8, 7)
    for pid, addr, place in zip((7, 8), (0x1000, 0x1008), physical):
        recording.sample(pid, app.at("inner"), addr=addr, physical=place, source=STORE)
    assert len(contended_lines(recording)) == 3 * lines
