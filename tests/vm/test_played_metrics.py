"""The vendors' metrics, on the kernel's own drivers: against the played rates, and against perf."""

import json
import math
import re

from pytest import approx

from harness.description import CHANNELS
from harness.formulas import Formulas
from harness.jobs import CLOSE, CLOSE_IF_MULTIPLEXED, JOBS, LONG_SPIN, pinned
from harness.machines import READS, TOPDOWN
from harness.pc import AS_USER
from harness.played import on_machines, without_smt
from rig import first_run

POINTS = 0.5  # of a share in %
# A played event counts with time, and the passes of a command that spins differ in length.
CLOSE_ACROSS_PASSES = 0.08
WHOLE_TREE = pinned("topdown -s run.multiplex=passes -- spin 40")
FIRST_LEVEL = ("retiring", "bad_speculation", "frontend_bound", "backend_bound")


def has_tree(machine):
    return bool(Formulas(machine).nodes)


def is_one_of(*names):
    return lambda machine: machine.name in names


def nodes_of(machine, run):
    prefix = f"{machine.pmu}." if machine.hybrid else ""
    return {metric["name"].removeprefix(prefix): metric
            for metric in first_run(run.document)["metrics"]
            if "level" in metric and metric["scope"] == "total"
            and metric["name"].startswith(prefix)}


def values_of(nodes):
    return {name: math.nan if node["value"] is None else node["value"]
            for name, node in nodes.items()}


def close_to(values):
    return approx(values, rel=CLOSE_IF_MULTIPLEXED, abs=POINTS, nan_ok=True)


@on_machines(has_tree, each_kind=True, job=WHOLE_TREE)
def test_the_whole_tree_is_that_of_the_played_rates(machine, out):
    """It also shows that the kernel runs every group that was packed, beside the watchdog."""
    run, formulas = out.job.as_run(), Formulas(machine)
    nodes = nodes_of(machine, run)
    assert {count["status"] for count in first_run(run.document)["counts"]
            if count["scope"] in ("total", machine.scope)} == {"counted"}
    assert {name: node["level"] for name, node in nodes.items()} == formulas.nodes
    for name, value in values_of(nodes).items():
        if nodes[name].get("mixed_times") and not math.isnan(value):
            assert value == approx(formulas.percent(name, False), CLOSE_ACROSS_PASSES, POINTS), name
        else:
            assert value == approx(formulas.percent(name), CLOSE, POINTS / 5, nan_ok=True), name
    assert "scaled" not in {node.get("status") for node in nodes.values()}
    for name, node in nodes.items():
        if node["level"] > 1:
            assert f"{node['parent'].split('.')[-1]}_group" in formulas.entries[name]["MetricGroup"]


@on_machines(is_one_of("sapphire-rapids", "ice-lake-sp"), job=WHOLE_TREE)
def test_nodes_are_flagged_by_the_vendors_thresholds(machine, out):
    formulas, nodes = Formulas(machine), nodes_of(machine, out.job.as_run())
    judged = {name: node["flagged"] for name, node in nodes.items() if "flagged" in node}
    assert judged == {name: formulas.evaluate(formulas.entries[name]["MetricThreshold"], False)
                      for name in judged}
    assert len(judged) > 0.8 * len(nodes) and 5 < sum(judged.values()) < len(judged) / 2


@on_machines(lambda machine: has_tree(machine) and not machine.hybrid and not machine.smt,
             job=JOBS["topdown"])
def test_groups_that_take_turns_give_the_same_tree_as_an_estimate(machine, out):
    run, formulas = out.job.as_run(), Formulas(machine)
    nodes = {name: node for name, node in nodes_of(machine, run).items() if node["level"] <= 2}
    assert values_of(nodes) == close_to({name: formulas.percent(name) for name in nodes})
    assert "scaled" in {node.get("status") for node in nodes.values()}
    for name in FIRST_LEVEL:
        vendors = name if machine.amd else f"tma_{name}"
        assert run.metric(name) == approx(formulas.percent(vendors), rel=CLOSE, nan_ok=True)


def groups_for_perf(machine, levels):
    return ",".join(f"{'Pipeline' if machine.amd else 'Topdown'}L{level}"
                    for level in levels if not machine.amd or level <= 2)


def perf_metrics(levels):
    return lambda machine: f"""
        newer-perf stat -v -j -o stat.json -M {groups_for_perf(machine, levels)} \\
            -- spin 1000 2> log
        echo "$(grep -c "^Parsing metric events" log)"; grep -h metric-unit stat.json"""


def plan_of(levels):
    return lambda machine: f"perfrig plan --json -M {groups_for_perf(machine, levels)} -- true"


def count_groups(plan):
    assert plan.status == 0, plan.err
    return len({entry["kernel_group"] for entry in json.loads(plan.out)["events"]})


@on_machines(is_one_of("sapphire-rapids", "zen4"), job=WHOLE_TREE,
             perf=perf_metrics(range(1, 7)), perf_top=perf_metrics(range(1, 4)),
             plan=plan_of(range(1, 7)), plan_top=plan_of(range(1, 4)))
def test_the_tree_agrees_with_perf_in_fewer_groups(machine, out):
    groups, *lines = out.perf.out.splitlines()
    by_perf = {unit.split()[-1]: float(value) for value, unit in re.findall(
        r'"metric-value" : "([-\d.]+)", "metric-unit" : "%(.*?)"', "\n".join(lines))}
    ours = {name: value for name, value in values_of(nodes_of(machine, out.job.as_run())).items()
            if not math.isnan(value)}
    # perf leaves a few out of its output.
    both = ours.keys() & by_perf.keys()
    assert {name: ours[name] for name in both} == close_to({name: by_perf[name] for name in both})
    assert len(both) >= 0.9 * len(ours)
    print("groups:", count_groups(out.plan_top), out.perf_top.out.split()[0],
          count_groups(out.plan), groups, "nodes:", len(both), len(ours))
    assert count_groups(out.plan) <= int(groups)
    assert count_groups(out.plan_top) <= int(out.perf_top.out.split()[0])


@on_machines(is_one_of("sapphire-rapids", "zen4"), whole=WHOLE_TREE,
             drill=pinned("topdown -s run.multiplex=drill -- spin 20"))
def test_drilling_finds_the_same_path_in_fewer_passes(machine, out):
    def passes(run):
        return len({count.get("pass") for count in first_run(run.document)["counts"]
                    if count["value"] is not None})

    def flagged(nodes):
        return {name for name, node in nodes.items() if node.get("flagged") and all(
            nodes[above].get("flagged") for above in ancestors(nodes, name))}

    def ancestors(nodes, name):
        while name := nodes[name].get("parent"):
            yield name

    whole, drill = out.whole.as_run(), out.drill.as_run()
    all_nodes, some = nodes_of(machine, whole), nodes_of(machine, drill)
    assert flagged(some) == flagged(all_nodes) != set()
    opened = {name for name, node in all_nodes.items() if node.get("parent") in flagged(all_nodes)}
    assert values_of({name: some[name] for name in opened}) == close_to(
        values_of({name: all_nodes[name] for name in opened}))
    assert any("not flagged" in node.get("reason", "") for node in some.values())
    assert machine.amd or passes(drill) < 0.7 * passes(whole)


@on_machines(is_one_of("sapphire-rapids", "zen4"), job=f"""
    perfrig run topdown -- {LONG_SPIN} 2>&1 | tee page
    eval "$(sed -n 's/.*To find it in the code: //p' page)" 2>&1""")
def test_the_command_that_the_tree_prints_finds_the_code(machine, out):
    assert out.job.status == 0, out.job.out
    assert re.search(r"Bottleneck: (tma_)?backend_bound > \w+", out.job.out)
    assert re.search(r"\d+ samples", out.job.out.split("To find it")[1])


@on_machines(is_one_of("sapphire-rapids"), job=pinned(f"topdown -- {LONG_SPIN}", runner=AS_USER))
def test_an_ordinary_user_gets_the_tree_of_user_mode(machine, out):
    nodes, formulas = nodes_of(machine, out.job.as_run()), Formulas(machine)
    for name in ("tma_frontend_bound", "tma_divider", "tma_store_bound"):
        assert nodes[name]["value"] == approx(formulas.percent(name), rel=CLOSE)


@on_machines(is_one_of("granite-rapids", "sapphire-rapids"), job=pinned(
    "topdown -s pmu.core.tables=. -- spin 40",
    before="echo 'Other-1-1,v1,other,core' > mapfile.csv"))
def test_without_a_table_the_kernels_own_events_give_two_levels(machine, out):
    nodes = nodes_of(machine, out.job.as_run())
    assert len(nodes) == 12 and nodes["memory_bound"]["parent"] == "backend_bound"
    assert {name: nodes[name]["value"] for name in ("retiring", "core_bound")} == approx(
        {"retiring": 100 * TOPDOWN["retiring"] / 255,
         "core_bound": 100 * (TOPDOWN["be-bound"] - TOPDOWN["mem-bound"]) / 255}, rel=1e-3)


@on_machines(is_one_of("zen3"), job=JOBS["topdown"])
def test_a_cpu_with_no_tree_is_told_so(machine, out):
    assert "give this CPU (amdzen3) no top-down tree" in out.job.as_run(3).messages


@on_machines(is_one_of("sapphire-rapids", "sapphire-rapids-smt"),
             job=pinned("-M memory_bandwidth_read -- sleep 2"))
def test_an_uncore_metric_adds_up_all_instances(machine, out):
    lines = machine.sockets * READS * sum(range(1, CHANNELS[machine.model_name] + 1))
    assert out.job.as_run().metric("memory_bandwidth_read") == approx(64 * lines / 1e6, rel=CLOSE)


@on_machines(lambda machine: without_smt(machine) and not machine.hybrid, job=JOBS["flops"])
def test_flops(machine, out):
    widths = {"SCALAR": 1, "128B_PACKED_DOUBLE": 2, "4_FLOPS": 4, "8_FLOPS": 8,
              "512B_PACKED_SINGLE": 16}
    rate = machine.rate("fp_ret_sse_avx_ops.all") if machine.amd else sum(
        width * machine.rate(f"FP_ARITH_INST_RETIRED.{name}") for name, width in widths.items())
    run = out.job.as_run()
    assert run.metric("gflops") == approx(rate / 1e9, rel=CLOSE_IF_MULTIPLEXED)
    traffic = run.count("imc/total_bytes/")["value"]
    assert run.metric("arithmetic_intensity") == approx(run.metric("fp_operations") / traffic)


@on_machines(is_one_of("ice-lake-sp", "zen4"), tlb=JOBS["tlb"], numa=JOBS["numa"])
def test_tlb_and_numa(machine, out):
    if machine.amd:
        walks = machine.rate("ls_l1_d_tlb_miss.all_l2_miss")
        local, remote = (machine.rate(f"ls_dmnd_fills_from_sys.dram_io_{x}")
                         for x in ("near", "far"))
    else:
        walks = sum(machine.rate(f"DTLB_{x}_MISSES.WALK_COMPLETED") for x in ("LOAD", "STORE"))
        local, remote = (machine.rate(f"MEM_LOAD_L3_MISS_RETIRED.{x}_DRAM")
                         for x in ("LOCAL", "REMOTE"))
    assert out.tlb.as_run().metric("dtlb_walks_pki") == approx(
        1000 * walks / machine.generic_rate("instructions"), rel=CLOSE)
    assert out.numa.as_run().metric("remote_dram_share") == approx(
        100 * remote / (local + remote), rel=CLOSE)
