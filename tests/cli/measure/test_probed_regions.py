"""[region] sections. Times are held only to the sleeps in them, which never end early."""

import json
import os
import re
import signal
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families
from rig import SOURCE, first_run, named, needs_tool, perfrig, results, wait_until, write_job
from support.live import is_running, live, started
from support.probes import PROBED, TRACEFS, build_thrower, needs_probed, needs_probes

pytestmark = needs_probed
MS = 1_000_000


def function(name):
    return ["-s", f"region.r.function={PROBED}:{name}"]


def region_of(document):
    (region,) = first_run(document)["regions"]
    assert sum(bucket["count"] for bucket in region.get("histogram", [])) == region["calls"]
    return region


def timed(name, *steps):
    return region_of(results("run", "-e", "page-faults", *function(name), "--", PROBED, *steps))


@needs_probes
def test_calls_are_paired_on_each_thread_and_in_children():
    document = results("run", *function("work"), "--", PROBED, "threads=2000", "forks=10")
    region = region_of(document)
    assert (region["calls"], region["threads"], region["unmatched"]) == (8030, 15, 0)
    assert region["probe_ns"] > 0
    assert any("largely those of its probes" in warning for warning in document["warnings"])


@needs_probes
def test_a_p99_gate_sees_two_slow_calls_in_a_hundred():
    job = write_job(
        f"""
        [workload]
        command = {PROBED} slow=${{SLOW}}
        [region serve]
        function = {PROBED}:serve
        [check]
        scope = region:serve
        assert = latency_p99 < 49e6 and calls == 100
        """
    )
    one = region_of(results("run", job, env={"SLOW": "1"}))["latency"]
    assert one["p50_ns"] <= one["p90_ns"] <= one["p99_ns"] < 50 * MS <= one["max_ns"]
    two = results("run", job, env={"SLOW": "2"}, status=1)
    assert two["checks"][0]["verdict"] == "fail"
    assert region_of(two)["latency"]["p99_ns"] >= 49.9 * MS
    assert "latency_p99" in perfrig("report", "results.json", status=1).stdout


@needs_probes
def test_metrics_use_the_measures_and_a_jobs_own_name_wins():
    job = write_job(
        """
        [metric calls]
        expr = 5
        [metric spread]
        expr = latency_max - latency_p50 + calls
        """
    )
    document = results("run", job, *function("serve"), "--", PROBED, "slow=0")
    latency = region_of(document)["latency"]
    spread = named(first_run(document)["metrics"], "spread", "region:r")["value"]
    assert spread == latency["max_ns"] - latency["p50_ns"] + 5
    assert {s["median"] for s in document["workloads"][0]["summary"] if s["name"] == "calls"} == {5}


@needs_probes
def test_recursion_counts_every_call_and_its_time_once():
    region = timed("descend", "recurse=100")
    assert (region["calls"], region["unmatched"]) == (100, 0)
    assert region["wall_ns"] == region["latency"]["max_ns"] >= 2 * MS
    assert region["total_ns"] >= 100 * 2 * MS


@needs_probes
def test_a_call_left_by_longjmp_is_unmatched():
    region = timed("maybe_jump", "jumps=30")
    assert (region["calls"], region["unmatched"]) == (30, 30)
    assert region["wall_ns"] == region["total_ns"]


@needs_probes
@needs_tool("g++")
def test_a_call_left_by_an_exception_is_unmatched_and_the_program_goes_on():
    path = build_thrower()
    document = results("run", "-s", f"region.r.function={path}:shop::order(int)", "--", path)
    assert (region_of(document)["calls"], region_of(document)["unmatched"]) == (75, 25)
    assert any("unmatched" in warning for warning in document["warnings"])


@needs_probes
def test_a_tail_call_is_part_of_the_function():
    region = timed("hand_over", "tail=5")
    assert region["calls"] == 5 and region["histogram"][0]["high_ns"] >= 2 * MS


@needs_probes
def test_a_span_between_two_probes():
    marks = [f"region.r.{key}=usdt:{PROBED}:demo:{key}" for key in ("begin", "end")]
    region = region_of(results("run", "-s", marks[0], "-s", marks[1], "--", PROBED, "spans=5"))
    assert region["calls"] == 5 and region["latency"]["p50_ns"] >= 2 * MS


@pytest.mark.skipif(
    not os.access(TRACEFS / "events/syscalls/sys_enter_write/id", os.R_OK),
    reason="needs a tracefs with system calls that this user may read",
)
def test_a_span_between_filtered_tracepoints():
    job = write_job(
        """
        [event enters]
        spec = syscalls:sys_enter_write
        filter = count == 777
        [event leaves]
        spec = syscalls:sys_exit_write
        filter = ret == 777
        [region r]
        begin = enters
        end = leaves
        """
    )
    copy = "dd if=/dev/zero of=/dev/null status=none count=20"
    region = region_of(results("run", job, "--", "sh", "-c", f"{copy} bs=777; {copy} bs=7"))
    assert (region["calls"], region["unmatched"], "probe_ns" in region) == (20, 0, False)


@needs_probes
def test_counts_follow_a_thread_from_cpu_to_cpu():
    options = ["-e", "page-faults", *function("touch")]
    run = first_run(results("run", *options, "--", PROBED, "touch=50"))
    inside = named(run["counts"], "page-faults", "region:r")
    if "Linux 6.12" in inside.get("reason", ""):
        pytest.skip(inside["reason"])
    # The first call may also fault in some code, and the page on which the kernel steps.
    assert 500 <= inside["value"] <= 505 and named(run["counts"], "page-faults")["value"] > 1000


@needs_probes
def test_a_region_that_is_not_entered_has_no_latency():
    job = write_job("[check]\nscope = region:r\nassert = latency_p99 < 1e9\n")
    document = results("run", job, *function("serve"), "--", PROBED, status=None)
    assert region_of(document)["calls"] == 0 and "latency" not in region_of(document)
    assert document["checks"][0]["verdict"] == "error"


@needs_probes
def test_lost_records_withhold_the_region():
    with started([PROBED, "wait=0", "calls=120000"]) as target:
        assert target.stdout.readline() == "ready\n"
        os.sched_setaffinity(target.pid, {min(os.sched_getaffinity(0))})
        with live(*function("work"), "-s", f"run.target=pid:{target.pid}") as run:
            run.await_intervals()
            run.process.send_signal(signal.SIGSTOP)
            print(file=target.stdin, flush=True)
            wait_until(lambda: not is_running(target.pid))
            run.process.send_signal(signal.SIGCONT)
            document = run.finish(status=3)
            assert "region r is not reported" in run.errors and "regions" not in first_run(document)


@needs_probes
def test_prometheus_gets_a_histogram_over_all_runs():
    options = ["-s", "run.repeat=2", "-o", "prometheus:m.prom", *function("serve")]
    runs = results("run", *options, "--", PROBED, "slow=1")["workloads"][0]["runs"]
    families = text_string_to_metric_families(Path("m.prom").read_text())
    (family,) = [f for f in families if f.name == "perfrig_region_latency_seconds"]
    found = {sample.labels.get("le", sample.name[-4:]): sample.value for sample in family.samples}
    buckets = [bucket for run in runs for bucket in run["regions"][0]["histogram"]]
    assert family.type == "histogram" and found.pop("ount") == found["+Inf"] == 200
    assert found.pop("_sum") == pytest.approx(sum(r["regions"][0]["total_ns"] for r in runs) / 1e9)
    for bound, calls in found.items():
        assert calls == sum(b["count"] for b in buckets if b["high_ns"] / 1e9 <= float(bound))
    assert found["0.033554432"] <= 198


@needs_probes
def test_merged_ranks_add_their_histograms():
    regions = []
    for rank in (0, 1):
        ranks = {"PMI_RANK": str(rank), "PMI_SIZE": "2"}
        options = ["-o", "json:%r.json", *function("serve")]
        perfrig("run", *options, "--", PROBED, f"slow={2 * rank}", env=ranks)
        regions.append(region_of(json.loads(Path(f"{rank}.json").read_text())))
    (merged,) = results("merge", "0.json", "1.json")["workloads"][0]["merged"][0]["regions"]
    bounds = [bucket["high_ns"] for bucket in merged["histogram"]]
    assert bounds == sorted({b["high_ns"] for region in regions for b in region["histogram"]})
    assert sum(bucket["count"] for bucket in merged["histogram"]) == merged["calls"] == 200
    assert merged["latency"]["p99_ns"] == max(region["latency"]["p99_ns"] for region in regions)


@pytest.mark.parametrize(
    "keys, words",
    [
        ("", "function"),
        ("function = main", "PATH:SYMBOL"),
        ("begin = a:c", "needs an 'end'"),
        ("begin = a:c\nend = a:c", "same event"),
        ("function = a:c\nend = a:c", "function"),
        ("begin = page-faults\nend = task-clock", "at a probe or a tracepoint"),
        (f"function = {PROBED}:sevre", "did you mean serve"),
    ],
)
def test_a_wrong_section_is_explained(keys, words):
    errors = perfrig("plan", write_job(f"[region r]\n{keys}\n"), "--", "true", status=2).stderr
    assert "job.ini:" in errors and words in errors


@needs_probes
@pytest.mark.skipif(
    tuple(map(int, os.uname().release.split(".")[:2])) < (6, 12),
    reason="before Linux 6.12, a probe in the C library would be set in every process",
)
def test_the_examples_of_the_manual():
    page = (SOURCE / "docs/reference/probes.md").read_text()
    counted, timed_calls = [
        perfrig(*arguments.split()).stderr for arguments in re.findall(r"\nperfrig (run .*)", page)
    ]
    assert re.search(r"uprobe:libc:malloc +[1-9]", counted) and "latency_p99" in timed_calls
    events, regions = re.findall(r"```ini\n(.*?)```", page, re.DOTALL)
    run = first_run(results("run", write_job(events), "--", "head", "-c600", "/dev/zero"))
    assert named(run["counts"], "large-writes")["value"] == 1
    assert named(run["counts"], "sched:sched_process_exit")["value"] == 1
    opened, read = first_run(results("run", write_job(regions)))["regions"]
    assert 0 < opened["calls"] <= read["calls"]
