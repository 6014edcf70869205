"""perfrig list and perfrig doctor."""

import json
import os
import shutil
from pathlib import Path

import pytest

import sysroots as roots
from rig import BUILD, SOURCE, needs_counting, paranoid_level, perfrig


def listed(topic, *args, machine=None, **options):
    run = machine.perfrig if machine else perfrig
    items = json.loads(run("list", topic, *args, "--json", **options).stdout)[topic]
    return {item["name"]: item for item in items}


def doctor(*args, **options):
    return json.loads(perfrig("doctor", "--json", *args, **options).stdout)


def finding_of(report, event):
    (finding,) = [finding for finding in report["findings"] if event in finding["events"]]
    return finding


def test_events_say_whether_the_machine_has_them():
    events = listed("events", machine=roots.zen(0x19, 0x01))
    for name in ["cycles", "task-clock", "power/energy-pkg/", "msr/aperf/", "imc/total_bytes/"]:
        assert events[name]["available"] and events[name]["description"]
    assert not events["imc/read_bytes/"]["available"]
    assert "reads from writes" in events["imc/read_bytes/"]["reason"]


def test_every_listed_event_can_be_planned():
    machine = roots.ice_lake_sp()
    names = [
        name for name, event in listed("events", machine=machine).items()
        if event["available"] and event["backend"] in ("core", "kernel", "msr", "imc")
    ]
    assert "uncore_imc/cas_count_read/" in names
    assert {entry["name"] for entry in machine.plan("-e", ",".join(names))} >= set(names)


def test_events_as_text_and_filtered():
    text = roots.guest().perfrig("list").stdout
    assert "page-faults" in text and "unavailable: the core PMU is absent" in text
    assert set(listed("events", "OR-faults")) == {"minor-faults", "major-faults"}


def test_pmus():
    machine = roots.alder_lake()
    pmus = listed("pmus", machine=machine)
    assert {name: pmu["type"] for name, pmu in pmus.items()} == machine.types
    assert pmus["power"]["events"] == ["energy-cores", "energy-pkg"]
    assert (pmus["cpu_atom"]["cpus"], pmus["power"]["cpumask"]) == ("4,5,6,7", "0")
    assert "terms:\n    chmask, event" in machine.perfrig("list", "pmus").stdout


def test_odd_names_stay_text():
    machine = roots.guest().pmu(os.fsdecode(b"odd\x1b[2J\xff"), {})
    assert "odd\x1b[2J?" in listed("pmus", machine=machine)
    assert b"\x1b" not in machine.perfrig("list", "pmus", text=False).stdout


def test_plugins_with_their_options_and_those_that_are_broken():
    Path("pmu-broken.so").write_text("not a library")
    env = {"PERFRIG_PLUGIN_PATH": os.getcwd()}
    plugins = listed("plugins", env=env)
    assert plugins["msr"]["path"] == str(BUILD / "plugins" / "pmu-msr.so")
    assert [(o["name"], o["default"]) for o in plugins["msr"]["options"]] == [("via", "auto")]
    assert plugins["msr"]["options"][0]["choices"] == [
        "auto", "kernel", "module", "powercap", "device"]
    assert plugins["json"]["kind"] == "sink"
    assert not plugins["broken"]["available"] and plugins["broken"]["reason"]
    assert "via = auto|kernel|module|powercap|device" in perfrig("list", "plugins").stdout
    assert "pmu-broken.so is left out" in perfrig("list", env=env).stderr
    assert "backend broken\n  unavailable" in perfrig("doctor", env=env).stdout


def test_jobs():
    jobs = listed("jobs")
    assert set(jobs) == {path.stem for path in (SOURCE / "conf").glob("*.ini")}
    assert all(job["description"] for job in jobs.values())
    assert "DRAM bandwidth" in perfrig("list", "jobs").stdout


@pytest.mark.parametrize("topic, words", [("plugin", "list plugins`?"), ("cache", "events cache")])
def test_an_unknown_topic(topic, words):
    assert words in perfrig("list", topic, status=2).stderr


def test_doctor_agrees_with_the_paranoid_level():
    access = doctor()["permissions"]["access"]
    for item, level in zip(access, [2, 1, 0], strict=True):
        if paranoid_level() <= 2:
            assert item["allowed"] == (paranoid_level() <= level)
        assert item["allowed"] or item["remedy"].endswith(f"perf_event_paranoid={level}")


@needs_counting
def test_doctor_agrees_with_run():
    report = doctor()
    for event in ["page-faults", "context-switches", "cycles", "msr/tsc/", "imc/total_bytes/"]:
        finding = finding_of(report, event)
        works = finding["status"] in ("works", "user_mode_only")
        perfrig("run", "-e", event, "--", "true", status=0 if works else 3)
        assert works or finding["reason"]
    narrowed = finding_of(report, "page-faults")["status"] == "user_mode_only"
    assert narrowed == (paranoid_level() > 1)


def test_a_snapshot_plans_as_the_machine_does():
    assert "plan --sysroot a/b" in perfrig("doctor", "--snapshot", "a/b").stdout
    assert listed("pmus", "--sysroot", "a/b") == listed("pmus")
    assert not Path("a/b/proc/sys/kernel/hostname").exists()
    if paranoid_level() <= 0:
        job = ["plan", "--json", "-e", "task-clock,cs", "-s", "run.target=system"]
        assert perfrig(*job, "--sysroot", "a/b").stdout == perfrig(*job).stdout


def test_a_snapshot_overwrites_nothing():
    Path("used").mkdir()
    shutil.copy(__file__, "used")
    assert "not empty" in perfrig("doctor", "--snapshot", "used", status=2).stderr
    assert "cannot write" in perfrig("doctor", "--snapshot", "/proc/new", status=5).stderr


@needs_counting
@pytest.mark.once
def test_the_examples_of_the_hardware_page():
    examples = (SOURCE / "docs/reference/hardware.md").read_text().split("```")[1].splitlines()[1:]
    assert examples
    for example in examples:
        assert perfrig(*example.split()[1:]).stdout
