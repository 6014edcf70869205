"""The SDK's examples give right numbers."""

import sys
from pathlib import Path

import pytest
from rig import (BUILD, SOURCE, first_run, json_lines, named, needs_counting, needs_tool, perfrig,
                 program, results, write_job)
from sdk_rig import tool

pytestmark = needs_counting
EXAMPLES = BUILD / "sdk" / "examples"
ENV = {"PERFRIG_PLUGIN_PATH": str(EXAMPLES)}
SEND = """
import socket
s = socket.socket(type=socket.SOCK_DGRAM)
s.bind(("127.0.0.1", 0))
for _ in range(100):
    s.sendto(bytes(1000), s.getsockname())
"""


def loopback_bytes():
    (line,) = [line for line in open("/proc/net/dev") if line.split(":")[0].strip() == "lo"]
    return int(line.split(":")[1].split()[8])


def test_net_counts_what_was_sent():
    before = loopback_bytes()
    events = ["-e", "loop/tx_bytes/", "-s", "pmu.loop.type=net", "-s", "pmu.loop.interface=lo"]
    counts = first_run(results("run", *events, "--", sys.executable, "-c", SEND))["counts"]
    assert 100 * 1028 <= named(counts, "loop/tx_bytes/")["value"] <= loopback_bytes() - before


def test_net_names_an_absent_interface():
    arguments = ["-e", "net/rx_bytes/", "-s", "pmu.net.interface=nope0", "--", "true"]
    assert "no network interface nope0" in perfrig("run", *arguments, status=3).stderr


def test_faults_is_the_sum_of_its_parts():
    events = ["-e", "faults/handled/,minor-faults,major-faults"]
    document = results("run", *events, "--", program("touch-pages"), 500, env=ENV)
    counts = first_run(document)["counts"]
    handled, minor, major = (named(counts, name)["value"] for name in events[1].split(","))
    assert handled == minor + major > 500


def test_where_names_each_sample():
    job = "[group g]\nevents = page-faults:u\nsampling = s\n[sampling s]\nperiod = 1\n"
    job += "[sink where]\nlimit = 400\n"
    done = perfrig("run", write_job(job), "--", program("touch-pages"), 500, env=ENV)
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    assert len(lines) == 400 and lines[-1][:2] == ["page-faults:u", "touch-pages"]
    assert lines[-1][2] != "?"


@pytest.mark.skipif(not (EXAMPLES / "sink-peaks.so").exists(), reason="no C++ compiler")
def test_peaks_gives_the_busiest_interval():
    arguments = ["-e", "page-faults", "-s", "run.interval=10ms", "-o", "peaks", "-o", "jsonl:all"]
    done = perfrig("run", *arguments, "--", "sh", "-c", "sleep 0.05; ls", env=ENV)
    intervals = [line for line in json_lines(Path("all").read_text()) if line["type"] == "interval"]
    peak = max(named(interval["counts"], "page-faults")["value"] for interval in intervals)
    assert done.stdout.endswith(f"page-faults\ttotal\t{peak}\n")


@pytest.mark.skipif(not (EXAMPLES / "pmu-sqlite.so").exists(), reason="no libsqlite3-dev")
def test_sqlite_counts_the_rows_that_were_added():
    add = "import sqlite3; sqlite3.connect('shop.db').executescript('"
    add += "CREATE TABLE IF NOT EXISTS t (n); INSERT INTO t VALUES (1), (2), (3);')"
    tool(sys.executable, "-c", add)
    job = "[pmu orders]\ntype = sqlite\ndatabase = shop.db\n"
    arguments = [write_job(job), "-e", "orders/change/,orders/level/"]
    refusal = perfrig("run", *arguments, "--", "touch", "ran", env=ENV, status=2).stderr
    assert "job.ini:1" in refusal and "[pmu orders] lacks the key 'query'" in refusal
    assert not Path("ran").exists()

    query = "query=SELECT count(*) FROM t"
    command = ["--", sys.executable, "-c", add]
    counts = first_run(results("run", *arguments, "-s", f"pmu.orders.{query}", *command, env=ENV))
    assert [count["value"] for count in counts["counts"]] == [3, 6]
    null = ["-s", "pmu.orders.query=SELECT NULL", "--", "true"]
    assert "one integer" in perfrig("run", *arguments, *null, env=ENV, status=3).stderr


@pytest.mark.once
@needs_tool("rustc")
def test_a_sink_in_rust():
    source = SOURCE / "sdk/examples/sink-series.rs"
    tool("rustc", "--edition=2021", "--crate-type=cdylib", "-Dwarnings", source, "-osink-series.so")
    perfrig("plugin", "test", "sink-series.so", "-s", "event=page-faults")
    env = {"PERFRIG_PLUGIN_PATH": "."}
    assert "event = text (required)" in perfrig("list", "plugins", env=env).stdout
    arguments = ["-e", "task-clock,page-faults", "-s", "run.repeat=2", "-o", "series:lines"]
    refusal = perfrig("run", *arguments, "--", "true", env=env, status=2).stderr
    assert "-s sink.series.event=VALUE" in refusal and not Path("lines").exists()

    arguments += ["-s", "sink.series.event=page-faults"]
    document = results("run", *arguments, "--", "ls", env=env)
    assert Path("lines").read_text().splitlines() == [
        f"main\t{run['repeat']}\t{named(run['counts'], 'page-faults')['value']}\tcounted"
        for run in document["workloads"][0]["runs"]]
