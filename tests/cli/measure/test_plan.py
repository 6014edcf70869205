"""Golden attrs, with numbers from perf_event_open(2), planned for a machine of two CPUs."""

import json
from pathlib import Path

import pytest
from live import settings
from rig import perfrig, write_job

GROUP_READ = 0xF  # both times, ids, the whole group
IP, TID, TIME, READ, CALLCHAIN, CPU, PERIOD, IDENTIFIER = (
    1 << b for b in (0, 1, 2, 4, 5, 7, 8, 16)
)
FILES = {
    "sys/devices/system/cpu/online": "0-1",
    "sys/bus/event_source/devices/software/type": "1",
    "sys/bus/event_source/devices/cpu/type": "4",
    "sys/bus/event_source/devices/cpu/format/event": "config:0-7,32-35",
    "sys/bus/event_source/devices/cpu/format/umask": "config:8-15",
    "sys/bus/event_source/devices/msr/type": "9",
    "sys/bus/event_source/devices/msr/format/event": "config:0-63",
    "sys/bus/event_source/devices/msr/events/aperf": "event=0x01",
    "proc/sys/kernel/perf_event_max_stack": "200",
    "proc/sys/kernel/arch": "x86_64",
    "proc/cpuinfo": "vendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\nflags\t\t: lm",
}


def plan(*args, command=("--", "true"), status=0):
    for name, text in FILES.items():
        Path("root", name).parent.mkdir(parents=True, exist_ok=True)
        Path("root", name).write_text(text + "\n")
    done = perfrig("plan", "--json", "--sysroot", "root", *args, *command, status=status)
    return done.stderr if status else json.loads(done.stdout)["events"]


def test_a_counting_group():
    *events, clock = plan("-e", "{cycles:u,cpu/event=0x1c2,umask=2/,page-faults},r01c4:kD")
    assert clock["added_reason"]  # it shows whether the pinned group kept its place
    common = {"read_format": GROUP_READ, "inherit": 1}
    leads = {"disabled": 1, "enable_on_exec": 1, **common}
    assert [event["attr"] for event in events] == [
        {"type": 0, "config": "0x0", "exclude_kernel": 1, "exclude_hv": 1, **leads},
        {"type": 4, "config": "0x1000002c2", **common},
        {"type": 1, "config": "0x2", **common},
        {"type": 4, "config": "0x1c4", "exclude_user": 1, "exclude_hv": 1, "pinned": 1, **leads},
    ]
    assert [event["leader"] for event in events] == [True, False, False, True]
    assert [event["cpus"] for event in events] == [[-1]] * 4


def test_the_system_and_a_delayed_workload_start_by_ioctl():
    (system,) = plan("-e", "cycles", command=())
    assert system["attr"] == {"type": 0, "config": "0x0", "read_format": GROUP_READ, "disabled": 1}
    assert system["cpus"] == [0, 1]
    assert "enable_on_exec" not in plan("-e", "cycles", "-s", "run.delay=1s")[0]["attr"]


def test_leader_sampling_on_a_backward_ring():
    leader, member, *_ = plan("-e", "{cycles,msr/aperf/}:Su", "-s", "sampling.mode=overwrite")
    common = {"read_format": GROUP_READ | 0x10, "inherit": 1, "use_clockid": 1, "clockid": 1}
    fields = IP | TID | TIME | READ | IDENTIFIER
    assert leader["attr"] == {
        "type": 0,
        "config": "0x0",
        "sample_freq": 999,
        "freq": 1,
        "sample_type": fields | PERIOD,
        "disabled": 1,
        "enable_on_exec": 1,
        "exclude_kernel": 1,
        "exclude_hv": 1,
        "sample_id_all": 1,
        "write_backward": 1,
        **common,
    }
    assert member["attr"] == {"type": 9, "config": "0x1", "sample_type": fields, **common}
    assert member["event"] == "msr/aperf/"


def test_a_fixed_period_is_not_also_a_field():
    policy = settings("sampling", period=100, fields="ip, period")
    (event,) = plan("-e", "page-faults", "-o", "csv", *policy)
    assert (event["attr"]["sample_period"], event["attr"]["sample_type"]) == (100, IP | IDENTIFIER)


def test_an_events_own_rate_wins():
    first, second, *_ = plan(
        "-e", "{cycles/period=5000/,instructions}", *settings("sampling", by="each", frequency=99)
    )
    assert first["attr"]["sample_period"] == 5000 and second["attr"]["sample_freq"] == 99


@pytest.mark.parametrize(
    "keys, fields, expected",
    [
        ({"callchain": "fp"}, CALLCHAIN, {"sample_max_stack": 200}),
        (
            {"callchain": "dwarf"},
            CALLCHAIN | 1 << 12 | 1 << 13,
            {"sample_regs_user": 0xFF0FFF, "sample_stack_user": 8192, "exclude_callchain_user": 1},
        ),
        ({"callchain": "lbr"}, CALLCHAIN | 1 << 11, {"branch_sample_type": 1 | 1 << 11 | 3 << 14}),
        ({"branches": "any_call"}, 1 << 11, {"branch_sample_type": 1 << 4}),
        ({"precise": "2"}, 0, {"precise_ip": 2}),
        ({"precise": "max"}, 0, {"precise_ip": 3}),
    ],
)
def test_a_policy_gets_the_fields_that_it_needs(keys, fields, expected):
    attr = plan("-e", "cycles", *settings("sampling", period=10007, **keys))[0]["attr"]
    assert attr["sample_type"] == IP | TID | TIME | IDENTIFIER | fields
    assert {key: attr.get(key) for key in expected} == expected


@pytest.mark.parametrize("size, copied", [("32K", 32768), ("1001B", 1008), ("64K", 65528)])
def test_the_copy_of_the_stack_has_a_size_that_the_kernel_takes(size, copied):
    event, _ = plan("-e", "cpu-clock", *settings("sampling", callchain="dwarf", stack=size))
    assert event["attr"]["sample_stack_user"] == copied


def test_added_events_come_last_and_only_when_needed():
    events = plan(
        "-e", "{cpu-clock}:S,page-faults", "-o", "perfdata", "-s", "sampling.max_rate=100"
    )
    assert [(event["name"], "added_reason" in event) for event in events] == [
        ("cpu-clock", False),
        ("page-faults", False),
        ("cpu-clock", True),
        ("side-band", True),
    ]
    assert events[3]["attr"]["mmap2"] and "write_backward" not in events[3]["attr"]
    assert len(plan("-e", "cpu-clock:S", "-o", "json", "-s", "sink.json.profile=no")) == 1
    assert plan("-e", "cpu-clock:S", "-o", "json")[-1]["name"] == "side-band"
    assert plan("-e", "cycles:S")[-1]["name"] == "time-on-cpu"


@pytest.mark.parametrize(
    "events, keys, words",
    [
        ("cycles", {"fields": "weight, weight_struct"}, "weight_struct"),
        ("cycles", {"mode": "overwrite", "max_rate": 100}, "max_rate"),
        ("cycles", {"callchain": "dwarf", "stack": "65K"}, "at most 64K"),
        ("cycles", {"callchain": "dwarf", "stack": "0B"}, "above 0"),
        ("cycles", {"callchain": "fp", "stack": "16K"}, "add callchain = dwarf"),
        ("msr/aperf/", {}, "cannot take samples"),
        ("{cycles,msr/aperf/}", {"by": "each"}, "cannot take samples"),
    ],
)
def test_an_impossible_policy_is_refused(events, keys, words):
    assert words in plan("-e", events, *settings("sampling", period=1000, **keys), status=2)


def test_a_modifier_that_would_mislabel_a_count_is_refused():
    assert "cannot tell one mode" in plan("-e", "msr/aperf/u", status=2)
    assert "only in kernel mode" in plan("-e", "context-switches:u", status=3)


def test_planning_runs_nothing_and_explains_itself():
    job = write_job("[event clock]\nspec = nosuch/a/ | task-clock\n[sink csv]\npath = out.csv\n")
    said = perfrig("plan", job, "--", "touch", "ran").stdout
    assert "clock = task-clock" in said and "passed over: nosuch/a/" in said
    assert not Path("ran").exists() and not Path("out.csv").exists()
