"""`perfrig plugin test`: sound plugins pass, and each kind of broken one is told what is wrong."""

from pathlib import Path

import pytest
from rig import BUILD, perfrig, program

SINK = program("plugins/sink-faulty.so")
BUNDLED = sorted(BUILD.glob("plugins/*.so")) + sorted(BUILD.glob("sdk/examples/*.so"))
REQUIRED = {"pmu-sqlite": ["-s", "database=:memory:", "-s", "query=SELECT 1"]}


def failures(done):
    return [line for line in done.stdout.splitlines() if line.startswith("FAILED")]


def test_the_bundled_plugins_are_found():
    assert {"pmu-kernel.so", "sink-json.so", "sink-where.so"} <= {p.name for p in BUNDLED}


@pytest.mark.parametrize("plugin", BUNDLED, ids=lambda path: path.stem)
def test_bundled_plugin_passes(plugin):
    done = perfrig("plugin", "test", plugin, *REQUIRED.get(plugin.stem, []), status=None)
    assert (failures(done), done.returncode) == ([], 0)
    assert done.stdout.startswith("ok       descriptor\n")


@pytest.mark.parametrize("kind", ["pmu", "sink"])
@pytest.mark.parametrize("variant", ["", "shorter", "longer"])
def test_the_fixtures_pass_without_a_fault(kind, variant):
    perfrig("plugin", "test", program(f"plugins/{kind}-faulty.so"), env={"FAULT": variant})


@pytest.mark.parametrize(
    "kind, fault, check, words",
    [
        ("sink", "later-major", "descriptor", "needs plugin ABI 2.0"),
        ("sink", "crash-on-load", "descriptor", "SIGABRT (Aborted) while loading it"),
        ("sink", "wrong-name", "descriptor", "calls itself 'other'"),
        ("sink", "option-twice", "options", "declared twice"),
        ("sink", "option-named-path", "options", "is the host's"),
        ("sink", "crash-on-option", "options", "while opening it with mode = exact"),
        ("sink", "unknown-need", "two instances", "needs something"),
        ("sink", "no-raw", "two instances", "lacks the callback 'raw'"),
        ("sink", "only-raw", "two instances", "lacks the callback 'samples'"),
        ("sink", "raw-crash", "repeats", "while in the callback 'raw'"),
        ("sink", "crash", "repeats", "SIGABRT (Aborted) while in the callback 'end_run'"),
        ("sink", "exit", "repeats", "exited with status 0"),
        ("sink", "print", "repeats", 'printed "hello'),
        ("sink", "error", "repeats", "the gadget broke"),
        ("sink", "needs-workload", "no workload", "in the callback 'begin'"),
        ("sink", "needs-callchain", "each field alone", "in the callback 'samples'"),
        ("sink", "nan", "null values", '"nan"'),
        ("sink", "raw-names", "odd names", "control characters"),
        ("sink", "keeps-pointer", "repeats", "kept a pointer"),
        ("sink", "signal", "options", "changed the handling of SIGINT while opening"),
        ("sink", "locale", "options", "changed the locale"),
        ("sink", "inherited", "two instances", "without O_CLOEXEC"),
        ("pmu", "no-value", "counters", "without setting the value"),
        ("pmu", "no-resolve", "descriptor", "lacks the callback 'resolve'"),
        ("pmu", "drops-error", "listing", "the visitor's error"),
        ("pmu", "lists-bare-name", "listing", "only asked about faulty/"),
        ("pmu", "lists-unknown", "resolving", "faulty/tocks/"),
        ("pmu", "no-read", "resolving", "'read_counter'"),
        ("pmu", "no-source", "resolving", "no source"),
        ("pmu", "accepts-all", "wrong specs", "accepts faulty/no-such-event/"),
        ("pmu", "too-wide", "counters", "wider than the 4 bits"),
        ("pmu", "too-fast", "counters", "above its max_rate"),
        ("pmu", "backwards", "counters", "went back from 990 to 980"),
        ("pmu", "crash", "counters", "while reading a counter of faulty/ticks/"),
    ],
)
def test_broken_plugin_fails(kind, fault, check, words):
    plugin = program(f"plugins/{kind}-faulty.so")
    done = perfrig("plugin", "test", plugin, env={"FAULT": fault}, status=1)
    assert [f for f in failures(done) if f.startswith(f"FAILED   {check}: ") and words in f]


def test_what_this_machine_lacks_is_skipped_with_the_reason():
    done = perfrig("plugin", "test", SINK, env={"FAULT": "unavailable"})
    assert "skipped  repeats: sink 'faulty': no gadget; plug one in" in done.stdout


@pytest.mark.parametrize("setting", ["mode=exact", "sink.faulty.mode=exact"])
def test_options_reach_the_plugin(setting):
    env = {"FAULT": "crash-on-option"}
    done = perfrig("plugin", "test", SINK, "-s", setting, env=env, status=1)
    assert any("repeats" in line for line in failures(done))


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["sink-absent.so"], "No such file"),
        (["libthing.so"], "pmu-NAME.so or sink-NAME.so"),
        ([SINK, "-s", "sink.other.mode=fast"], "sets no option"),
        ([SINK, "-s", "mood=fast"], "did you mean 'mode'"),
    ],
)
def test_wrong_usage(arguments, words):
    Path("libthing.so").touch()
    assert words in perfrig("plugin", "test", *arguments, status=2).stderr
