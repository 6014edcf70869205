"""The prometheus sink, its fleet job, and a real Prometheus. Everything listens on loopback."""

import contextlib
import http.client
import json
import os
import random
import shutil
import socket
import subprocess
import urllib.parse
from pathlib import Path

import pytest
from documents import HOSTILE, count, document, interval, metric, run, samples, through, workload
from prometheus_client.parser import text_string_to_metric_families
from rig import (
    BUILD, PERFRIG, SOURCE, TIMEOUT, first_run, named, needs_counting, needs_cpu_wide,
    needs_tool, perfrig, program, wait_until, write_job,
)

TOOLS = f"{BUILD / 'tools'}:{os.environ['PATH']}"
PROMETHEUS = shutil.which("prometheus", path=TOOLS)
PROMTOOL = shutil.which("promtool", path=TOOLS)
needs_prometheus = pytest.mark.skipif(not (PROMETHEUS and PROMTOOL), reason="no prometheus")


def series(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def value(text, name, **labels):
    """Of the one series that has these labels; None if it is absent."""
    found = [s.value for s in series(text) if s.name == name and labels.items() <= s.labels.items()]
    assert len(found) <= 1
    return found[0] if found else None


def free_port():
    """Below those that the kernel hands out, so that no connection takes it meanwhile."""
    while True:
        port = random.SystemRandom().randrange(10000, 30000)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


def get(port, path="/metrics"):
    """The status and the body; (None, "") while nothing listens."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, TIMEOUT)) as connection:
        try:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()
        except ConnectionError:
            return None, ""


@contextlib.contextmanager
def running(*command, **options):
    with subprocess.Popen([*map(str, command)], **options) as child:
        try:
            yield child
        finally:
            child.terminate()


def scraped(child, port, condition):
    """The first exposition that meets the condition."""
    def attempt():
        assert child.poll() is None
        text = get(port)[1]
        return condition(text) and text
    return wait_until(attempt)


def watching_us(port, *more):
    return running(PERFRIG, "run", "-e", "task-clock", "-s", f"run.target=pid:{os.getpid()}",
                   "-s", "run.interval=5ms", "-s", f"sink.prometheus.listen={port}", *more)


def measured(text):
    return value(text, "perfrig_measured_seconds_total") or 0


def mixed():
    def one(faults):
        return run(
            count(HOSTILE, faults), count("clock", 1_500_000_000, unit="ns"),
            count("reads", 2.5, unit="MiB", status="scaled", running_ns=250),
            count("heat", 40 + faults, unit="C", gauge=True),
            count("cycles", None, reason="no PMU"),
            count("busy", None, status="not_counted", reason="never ran", running_ns=0),
            metrics=[metric("latency_ms", 0.1), metric("ipc", None, reason="no cycles")],
            samples=samples(7, lost=2, coverage=0.5), user_ns=1, system_ns=2, max_rss_bytes=3,
            regions=[{"name": "parse", "calls": 4, "threads": 1, "wall_ns": 6}],
            intervals=[interval(10**9, count(HOSTILE, faults))],
        )
    return document(workload(one(10), one(20)))


def test_counters_are_cumulative_and_in_base_units():
    text = through("prometheus", mixed())
    assert value(text, "perfrig_events_total", event=HOSTILE) == 30
    assert value(text, "perfrig_event_seconds_total", event="clock") == 3
    assert value(text, "perfrig_event_bytes_total", event="reads") == 5 * 2**20
    assert value(text, "perfrig_event_running_ratio", event="reads") == 0.25
    assert value(text, "perfrig_event_level", event="heat", unit="C") == 60
    assert value(text, "perfrig_metric", metric="latency_ms") == 0.1
    assert value(text, "perfrig_samples_lost_total") == 4
    assert value(text, "perfrig_runs_total") == 2


def test_what_was_not_measured_is_absent():
    text = through("prometheus", mixed())
    assert "cycles" not in text and "ipc" not in text
    assert value(text, "perfrig_events_total", event="busy") is None
    assert value(text, "perfrig_event_running_ratio", event="busy") == 0


def test_threads_that_have_gone_are_forgotten():
    parts = [interval(tid * 10**9, count("x", 1, scope=f"thread:{tid}")) for tid in range(1, 9)]
    results = document(workload(run(count("x", 1, scope="thread:8"), intervals=parts)))
    assert {s.labels.get("scope") for s in series(through("prometheus", results))} == {
        None, "thread:8"}


def test_a_threads_share_of_a_region_has_a_scope():
    regions = [{"name": name, "calls": calls, "threads": 1, "wall_ns": 6}
               for name, calls in (("solve", 5), ("solve/thread:7", 2))]
    text = through("prometheus", document(workload(run(regions=regions))))
    assert value(text, "perfrig_region_calls_total", region="solve", scope="total") == 5
    assert value(text, "perfrig_region_calls_total", region="solve", scope="thread:7") == 2


def test_every_series_of_a_rank_names_it():
    results = document(workload(run(count("x", 1), rank=3)), rank=3, rank_count=4)
    found = series(through("prometheus", results, "-s", "check.some.assert=x > 0"))
    assert "perfrig_check_info" in {each.name for each in found}
    assert {each.labels.get("rank") for each in found} == {"3"}


@pytest.mark.once
@needs_prometheus
def test_promtool_accepts_it():
    text = through("prometheus", mixed(), "-s", "check.hot.assert=heat > 0")
    assert value(text, "perfrig_check_info", check="hot", verdict="pass") == 1
    subprocess.run([PROMTOOL, "check", "metrics"], input=text, text=True, check=True)


@needs_counting
def test_a_textfile_is_always_whole_and_never_goes_back():
    job = ["-e", "task-clock", "-s", "run.interval=1ms", "-o", "prometheus:p.prom"]
    seen = []
    with running(PERFRIG, "run", *job, "-o", "json:r.json", "--", program("spin"), 100000):
        wait_until(Path("p.prom").exists)
        while len(set(seen)) < 10:
            text = Path("p.prom").read_text()
            assert value(text, "perfrig_last_update_timestamp_seconds")
            seen.append(value(text, "perfrig_event_seconds_total"))
    seen.append(value(Path("p.prom").read_text(), "perfrig_event_seconds_total"))
    total = named(first_run(json.loads(Path("r.json").read_text()))["counts"], "task-clock")
    assert seen == sorted(seen) and seen[-1] == pytest.approx(total["value"] / 1e9, rel=1e-12)
    assert sorted(os.listdir()) == ["p.prom", "r.json"]


@needs_counting
def test_a_pipe_gets_one_exposition():
    done = perfrig("run", "-e", "task-clock", "-s", "run.interval=1ms", "-o", "prometheus:-",
                   "--", program("spin"), 10)
    assert value(done.stdout, "perfrig_event_seconds_total") >= 0.005


@pytest.mark.threads
@needs_counting
def test_it_serves_on_loopback_and_a_stalled_scraper_delays_nothing():
    port = free_port()
    with watching_us(port) as child:
        before = measured(scraped(child, port, measured))
        assert f" 0100007F:{port:04X} 00000000:0000 0A " in Path("/proc/net/tcp").read_text()
        assert get(port, "/")[0] == 404
        with socket.create_connection(("127.0.0.1", port)) as silent, socket.socket() as deaf:
            silent.sendall(b"GET /metr")
            deaf.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
            deaf.connect(("127.0.0.1", port))
            deaf.sendall(b"GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n" * 100)
            scraped(child, port, lambda text: measured(text) > before + 0.05)
            child.terminate()
            assert child.wait(TIMEOUT) == 0


@needs_counting
def test_the_http_library_is_loaded_only_to_listen():
    done = perfrig("run", "-e", "task-clock", "-o", "prometheus:p.prom", "--", "true",
                   env={"LD_DEBUG": "files"})
    assert "sink-prometheus.so" in done.stderr and "microhttpd" not in done.stderr


@needs_counting
def test_a_port_in_use_ends_an_endless_job():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = perfrig("run", "-e", "task-clock", "-s", "run.interval=5ms", "-s",
                       f"sink.prometheus.listen={taken.getsockname()[1]}",
                       "-s", f"run.target=pid:{os.getpid()}", status=5)
    assert "already in use" in done.stderr


@pytest.mark.parametrize("listen", ["yes", "0", "65536", "::1:9464", "http://localhost:9464"])
def test_a_bad_address_is_refused(listen):
    done = perfrig("run", "-s", f"sink.prometheus.listen={listen}", "--", "true", status=2)
    assert "is not an address" in done.stderr


@needs_counting
def test_it_needs_a_path_or_a_port():
    done = perfrig("run", "-e", "task-clock", "-o", "prometheus", "--", "true", status=2)
    assert "listen = 9464" in done.stderr


@pytest.mark.once
@needs_prometheus
@needs_counting
def test_a_real_prometheus_gives_the_total_of_a_known_workload():
    port, web = free_port(), free_port()
    Path("prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "perfrig", "scrape_interval": "100ms",
        "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}]}))
    job = write_job(f"""
        [run]
        interval = 20ms
        [workload]
        shell = yes
        command = {program("touch-pages")} 20000 && touch done && exec sleep 1000
        [group main]
        events = page-faults
        [sink prometheus]
        listen = {port}
        [sink json]
        path = r.json
    """)

    def ask(query):
        assert prometheus.poll() is None
        status, body = get(web, "/api/v1/query?" + urllib.parse.urlencode({"query": query}))
        answers = json.loads(body)["data"]["result"] if status == 200 else []
        return float(answers[0]["value"][1]) if answers else 0

    server = [PROMETHEUS, f"--web.listen-address=127.0.0.1:{web}", "--log.level=error",
              "--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    with running(*server) as prometheus, running(PERFRIG, "run", job) as child:
        wait_until(Path("done").exists)
        now = measured(scraped(child, port, measured))
        wait_until(lambda: ask("perfrig_measured_seconds_total") > now + 0.1)
        answer = ask('sum(perfrig_events_total{event="page-faults"})')
    counted = named(first_run(json.loads(Path("r.json").read_text()))["counts"], "page-faults")
    assert 20000 < answer <= counted["value"] < 21000


@needs_cpu_wide
def test_the_fleet_job_serves_what_this_machine_has():
    port = free_port()
    with running(PERFRIG, "run", "fleet", "-s", "run.interval=10ms",
                 env={**os.environ, "PERFRIG_LISTEN": str(port)}) as child:
        scraped(child, port, lambda text: value(text, "perfrig_events_total",
                                                event="context-switches"))
    assert child.returncode == 0


@pytest.mark.once
@needs_tool("systemd-analyze")
def test_the_unit_is_valid_and_grants_one_capability():
    unit = (SOURCE / "conf" / "perfrig-fleet.service").read_text()
    assert [line for line in unit.splitlines() if "Capabilit" in line] == [
        "AmbientCapabilities=CAP_PERFMON", "CapabilityBoundingSet=CAP_PERFMON"]
    Path("fleet.service").write_text(unit.replace("ExecStart=perfrig", f'ExecStart="{PERFRIG}"'))
    done = subprocess.run(["systemd-analyze", "verify", "./fleet.service"], text=True,
                          capture_output=True)
    assert "fleet.service" not in done.stderr and done.returncode == 0, done.stderr
