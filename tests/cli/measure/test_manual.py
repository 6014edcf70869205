"""perfrig(1) and the completion for bash, against the command itself."""

import os
import re
from pathlib import Path

import pytest
from rig import BUILD, SOURCE, needs_counting, needs_tool, perfrig
from sdk_rig import tool

pytestmark = pytest.mark.once
PAGE = SOURCE / "dist" / "perfrig.1"
PATH = {"PATH": f"{BUILD}:{os.environ['PATH']}"}


def test_the_page_has_every_command_and_option():
    page = PAGE.read_text().replace("\\-", "-")
    commands = re.findall(r"^  ([a-z]+) ", perfrig("--help").stdout, re.M)
    assert "plugin" in commands
    for command in commands:
        assert f"\\fBperfrig {command}" in page and f"\n.B {command}" in page
        described = perfrig(command, "--help").stdout
        for option in re.findall(r"^ +(?:-., )?(--[a-z]+)", described, re.M):
            assert option in page


@needs_tool("groff")
def test_the_page_formats_without_a_warning():
    assert tool("groff", "-man", "-Tutf8", "-ww", "-z", PAGE) == ""


@needs_counting
def test_the_pages_examples_run():
    examples = re.search(r"EXAMPLES\n\.nf\n(.*?)\.fi", PAGE.read_text(), re.S)[1]
    assert "workload,repeat" in tool("sh", "-ec", examples.replace("\\-", "-"), env=PATH)


def complete(line):
    """What bash would offer. It passes the last word from its last : or = on."""
    script = f"""
        . {SOURCE}/dist/completion.bash
        COMP_LINE=$1 COMP_POINT=${{#1}}
        read -ra COMP_WORDS <<<"$1"
        _perfrig perfrig "${{1##*[ :=]}}"
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    return set(tool("bash", "-c", script, "bash", line, env=PATH).split())


@pytest.mark.parametrize(
    "line, offers",
    [
        ("perfrig pl", {"plan", "plugin"}),
        ("perfrig list p", {"pmus", "plugins"}),
        ("perfrig plugin new ", {"pmu", "sink"}),
        ("perfrig doctor --s", {"--set", "--snapshot"}),
        ("perfrig run -o js", {"json", "jsonl"}),
        ("perfrig run -e task-clock,page-f", {"task-clock,page-faults"}),
        ("perfrig run qui", {"quickstart", "quiet.ini"}),
        ("perfrig run -- ls -o js", set()),
        ("perfrig help leader", {"leader-sampling"}),
        ("perfrig help run.rep", {"run.repeat"}),
        ("perfrig run -s sa", {"sampling."}),
        ("perfrig run -s run.rep", {"run.repeat="}),
        ("perfrig run -s run.per=c", {"cpu", "core"}),
        ("perfrig run -s run.target=p", {"pid:"}),
        ("perfrig run -s sampling.deep.fields=ip,ti", {"ip,tid", "ip,time"}),
        ("perfrig run -s check.speed.tol", {"check.speed.tolerance="}),
        ("perfrig run -s sink.js", {"sink.json.", "sink.jsonl."}),
        ("perfrig run -s sink.json.intervals=", {"auto", "yes", "no"}),
        ("perfrig trend -o ", {"table", "markdown", "json", "html"}),
    ],
)
def test_completion(line, offers):
    Path("quiet.ini").touch()
    Path("quiet.txt").touch()
    assert complete(line) == offers
