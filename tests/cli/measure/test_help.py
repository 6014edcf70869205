"""`perfrig help` knows all that the parsers and listings do, and fits a terminal."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from rig import BUILD, SOURCE, perfrig, program, write_job
from terminal import at_terminal

COMMANDS = "run plan report compare merge trend list doctor plugin help".split()


def described(*topic, **options):
    return perfrig("help", *topic, **options).stdout


def listed(what):
    return json.loads(perfrig("list", what, "--json").stdout)[what]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command(command):
    assert described(command).startswith(perfrig(command, "--help").stdout)
    assert f"\n  {command} " in described()


@pytest.mark.once
def test_every_section_and_key():
    for line in subprocess.check_output([program("job-keys")], text=True).splitlines():
        what, name, *columns = line.split("\t")
        if what == "kind":
            kind, section = name.split()[0], described(f"[{name}]")
            assert columns[-1] in section and "usage:" not in section
            continue
        default, text = columns[-2:]
        alone = described(f"{kind}.{name}")
        assert alone.startswith(f"{kind}.{name} = ") and f"\n  {name} = " in section
        assert text in alone and text in section
        assert (f"(default: {default})" in alone) == bool(default)


@pytest.mark.once
def test_every_plugin_and_job():
    names = set(re.findall(r"[\w-]+", described()))
    for plugin in listed("plugins"):
        text = described(f"{plugin['kind']}.{plugin['name']}")
        assert plugin["description"] in text and plugin["name"] in names
        for option in plugin["options"]:
            assert f"\n  {option['name']} = " in text and option["help"] in text
            assert " | ".join(option["choices"] or ()) in text
    for path in SOURCE.glob("conf/*.ini"):
        comment = re.match(r"(#.*\n)+", path.read_text())[0]
        assert re.sub(r"(?m)^# ?", "", comment) in described(path.stem) and path.stem in names


def test_a_plugin_of_your_own_has_help_and_is_completed():
    Path("own").mkdir(mode=0o755)
    shutil.copy(BUILD / "sdk/examples/sink-where.so", "own")
    env = {"PERFRIG_PLUGIN_PATH": str(Path("own").resolve())}
    perfrig("help", "where", status=2)
    assert described("where", env=env).startswith("sink where: ")
    assert described("--complete", "sink", "whe", env=env) == "where\n"


def test_the_ways_to_name_a_topic():
    key = described("check.tolerance")
    for topic in (["tolerance"], ["check", "tolerance"], ["CHECK.speed.tolerance=5%"]):
        assert described(*topic) == key
    assert "usage: perfrig run" in described("run") and described("[run]") in described("run")
    shared = described("workload")
    assert shared.startswith("[workload NAME]") and "check.workload" in shared
    assert described("sink.json.intervals").startswith("sink.json.intervals = auto | yes | no")


def test_an_unknown_topic():
    assert "`perfrig help sampling`?" in perfrig("help", "smapling", status=2).stderr
    assert "`perfrig help run.repeat`?" in perfrig("help", "run.repaet", status=2).stderr
    for word in ("zzzzzz", "[", ".", "run.", "\x1b[2J"):
        assert "\x1b" not in perfrig("help", word, status=2).stderr


@pytest.mark.parametrize(
    "text, topic",
    [
        ("[run]\nrepeat = many", "run.repeat"),
        ("[sampling]\nzzzz = 1", "sampling"),
        ("[metric m]\nunit = s", "metric.expr"),
        ("[sink mine]\ntype = json\nintervals = few", "sink.json"),
        ("[sink csv]\ncolumns = zzzz", "sink.csv"),
        ("[pmu core]\nzzzz = 1", "pmu.core"),
    ],
)
def test_a_mistake_points_to_a_topic_that_exists(text, topic):
    errors = perfrig("plan", write_job(text), "-ecs", "--", "true", status=2).stderr
    assert errors.endswith(f"\n  see `perfrig help {topic}`\n")
    assert described(topic)


@pytest.mark.once
@pytest.mark.parametrize("columns", [40, 60, 80])
def test_everything_fits_a_terminal_and_loses_no_word(columns):
    topics = [*COMMANDS, "sampling", "sink.hotspots", "pmu.core", "job.topdown", "run.target"]
    others = [["help"], ["--help"], ["list", "jobs"], ["run", "--zzzz"], ["plan", "-srun.zzzz=1"]]
    for args in [*(["help", topic] for topic in topics), *others]:
        shown = at_terminal(*args, columns=columns, status=None)
        piped = perfrig(*args, status=None)
        assert shown.split() == (piped.stdout + piped.stderr).split()
        for line in shown.splitlines():
            # A word, or a command to copy, is never broken.
            assert len(line) <= columns or len(re.sub("`.*?`", "X", line).split()) == 1, args


@pytest.mark.parametrize("name", ["offcpu-time", "wall-clock", "page-faults"])
def test_an_event(name):
    (event,) = [each for each in listed("events") if each["name"] == name]
    assert event["description"] in described(name.upper())
    assert "no help on" in perfrig("help", f"{name}z", status=2).stderr


@pytest.mark.parametrize("what", ["events", "metrics", "pmus", "plugins", "jobs"])
def test_a_search_that_finds_nothing_says_so(what):
    assert f"no {what} match 'zzz'" in perfrig("list", what, "zzz").stderr
    assert " match " not in perfrig("list", what, "e").stderr
