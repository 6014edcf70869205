"""top and the progress bar, in a real terminal."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from made_up import CALLCHAIN, USUAL, Binary, Recording
from profiles import report, rows_of
from rig import (
    PERFRIG,
    needs_counting,
    needs_cpu_wide,
    needs_pmu,
    needs_tool,
    perfrig,
    program,
    wait_until,
)

pytestmark = [needs_tool("tmux"), pytest.mark.threads]
SAMPLED = "-e", "{cpu-clock,page-faults}:S", "-s", "run.interval=100ms"


class Terminal:
    """A tmux server of its own, whose socket is in the test's folder."""

    def tmux(self, *words, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *map(str, words)]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        done = subprocess.run(command, env=environment, check=check, capture_output=True)
        return done.stdout.decode()

    def start(self, *args):
        words = map(str, [PERFRIG, *args])
        command = shlex.join(["sh", "-c", 'echo $$ >pid; exec "$@"', "-", *words])
        script = f"echo before; stty -g >modes; {command}; s=$?; stty -g >>modes; echo exit $s; cat"
        self.tmux("new-session", "-d", "-x", 120, "-y", 20, "sh", "-c", script)

    def shows(self, pattern):
        """Waits for a screen that matches, and returns it."""
        found = wait_until(lambda: re.search(pattern, self.tmux("capture-pane", "-p"), re.S))
        return found.string

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def assert_left_clean(self, status):
        screen = self.shows(r"exit \d+")
        assert screen.startswith("before\n") and f"exit {status}\n" in screen
        assert "q quit" not in screen
        assert len(set(Path("modes").read_text().split())) == 1
        assert self.tmux("display", "-p", "#{cursor_flag} #{alternate_on}") == "1 0\n"


@pytest.fixture
def terminal():
    terminal = Terminal()
    yield terminal
    terminal.tmux("kill-server", check=False)


@pytest.fixture
def recording():
    app = Binary(program("hot-paths"))
    recording = Recording(events=["cycles", "misses"], fields=USUAL | CALLCHAIN)
    recording.comm(7, "größe\x1b[2J")
    recording.load(7, app)
    recording.sample(7, app.at("inner"), app.at("main"), period=3)
    recording.sample(7, app.at("outer"), app.at("main"))
    recording.sample(7, app.at("middle"), event=1)
    return recording.save()


def test_keys_and_resizing_on_a_file(terminal, recording):
    terminal.start("report", recording, "-o", "top")
    terminal.shows(r"whole recording.*███████▌ +75.0% +75.0% +1 +hot-paths +inner.*q quit")
    terminal.press("o")
    terminal.shows(r"main.*inner")
    terminal.press("t")
    terminal.shows(r"100% +2 +7 +7 +größe\\x1b\[2J")
    terminal.press("s", "e")
    terminal.shows(r"misses: 1 sample.*middle")
    terminal.press("e")
    terminal.tmux("resize-window", "-x", 50, "-y", 7)
    assert "outer" not in terminal.shows(r"\n +0% +100% .*main\n.*inner\n q quit")
    terminal.press("End")
    terminal.shows(r"inner\n.*outer\n q quit")
    terminal.tmux("resize-window", "-x", 2, "-y", 1)
    terminal.press("Home")
    terminal.tmux("resize-window", "-x", 120, "-y", 20)
    terminal.shows(r"main.*inner.*outer.*next event")
    terminal.press("q")
    terminal.shows(r"exit 0")


def test_a_row_opens_its_callers(terminal, recording):
    terminal.start("report", recording, "-o", "top")
    terminal.shows(r"inner.*c callers")
    terminal.press("Enter")
    terminal.shows(r"then its callers\n +75.0% +75.0% +hot-paths +inner\n.* main\n")
    terminal.press("c", "Down", "c")
    terminal.shows(r"then its callers\n +25.0% +25.0% +hot-paths +outer\n")


@pytest.mark.parametrize("key", ["q", "C-c"])
def test_it_leaves_the_terminal_as_it_was(terminal, recording, key):
    terminal.start("report", recording, "-o", "top")
    terminal.shows("inner")
    terminal.press(key)
    terminal.assert_left_clean(0)


def test_a_signal_ends_it(terminal, recording):
    terminal.start("report", recording, "-o", "top")
    terminal.shows("inner")
    os.kill(int(Path("pid").read_text()), signal.SIGTERM)
    terminal.assert_left_clean(143)


def test_without_a_terminal_it_prints_a_page(recording):
    assert rows_of(report("top", recording).stdout)[0][-1] == "inner"


@needs_counting
def test_a_workload_is_watched_live(terminal):
    metric = "-s", "metric.double.expr=2 * cpu-clock / cpu-clock"
    workload = program("hot-paths"), 99000, "outer"
    terminal.start("run", *SAMPLED, *metric, "-o", "top", "--", *workload)
    terminal.shows(r"double 2\b.*cpu-clock \(.s\) +page-faults +double.* 2 +hot-paths +inner")
    terminal.press("a")
    terminal.shows(r"last (0\.[5-9]|[1-9])")
    terminal.press("f")
    terminal.shows("FROZEN")
    terminal.press("q")
    terminal.assert_left_clean(0)


@needs_cpu_wide
@needs_pmu("msr")
@pytest.mark.once
def test_the_system_is_watched_with_no_job_file(terminal):
    with subprocess.Popen([program("hot-paths"), "99000", "outer"]) as busy:
        try:
            terminal.start("run", "-e", "{cpu-clock,msr/tsc/}:S", "-o", "top")
            terminal.shows(r"samples +cpu-clock \(.s\) +msr/tsc/.*hot-paths +inner")
        finally:
            busy.kill()
    terminal.press("q")
    terminal.assert_left_clean(0)


@needs_counting
def test_the_progress_bar_keeps_clear_of_the_workloads_output(terminal):
    script = "seq 15; test -e ran && until test -e go; do sleep 0.01; done; touch ran"
    terminal.start("run", "-s", "run.repeat=2", "-o", "json:out", "--", "sh", "-c", script)
    lines = terminal.shows(r"\n15\n1.*\n15\n").splitlines()
    Path("go").touch()
    assert re.fullmatch(r"\[#+\.+\] run 1, \d+:\d\d left", lines[-1])
    assert "left" not in terminal.shows("exit 0")
    history = terminal.tmux("capture-pane", "-p", "-S", "-").split()
    assert history == ["before", *map(str, [*range(1, 16)] * 2), "exit", "0"]
    assert terminal.tmux("display", "-p", "#{scroll_region_lower}") == "19\n"


@needs_counting
@pytest.mark.parametrize("buffer, is_too_small", [("4KiB", True), ("1MiB", False)])
def test_a_ring_that_filled_between_snapshots_is_mentioned(buffer, is_too_small):
    options = ["-e", "minor-faults", "-s", "sampling.period=1", "-s", f"sampling.buffer={buffer}"]
    done = perfrig("run", *options, "-o", "top:page", "--", program("touch-pages"), 2000)
    assert ("only the newest samples" in done.stderr) == is_too_small
