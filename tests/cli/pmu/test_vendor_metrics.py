"""Vendors' metrics from model-written tables over software events, counted by the real kernel."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from pytest import approx

import sysroots as roots
from faults import Trial
from rig import (BUILD, first_run, named, needs_counting, needs_cpu_wide, perfrig, program, results,
                 write_job)
from sysroots import config

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="its mapfile is for x86")
TABLES = ("-s", "pmu.core.tables=tables")
WORK = ("--", program("touch-pages"), 1000)
FAULTS, MINOR = "page\\-faults", "minor\\-faults"


def metric(name, expr, groups="", **more):
    return {"MetricName": name, "MetricExpr": expr, "MetricGroup": groups,
            "BriefDescription": f"What {name} means", **more}


def node(name, share, level=1, parent=None, **more):
    groups = f"TopdownL{level}" + f";{parent}_group" * bool(parent)
    threshold = f"{name} > 0.2" + f" & {parent} > 0.2" * bool(parent)
    return metric(name, f"{share} * {MINOR} / all_faults", groups, ScaleUnit="100%",
                  MetricThreshold=threshold, **more)


TREE = [
    metric("all_faults", FAULTS), node("retiring", 0.3), node("waiting", 0.5), node("wrong", 0.1),
    node("starved", 0.1), node("for_memory", 0.4, 2, "waiting"),
    node("for_ports", 0.1, 2, "waiting"),
    node("for_dram", 0.3, 3, "for_memory"), node("dividing", 0.05, 3, "for_ports"),
    metric("fetching", "major\\-faults / all_faults", "TopdownL2;starved_group", ScaleUnit="100%"),
]


def write_tables(**files):
    Path("tables/x86/any").mkdir(parents=True, exist_ok=True)
    Path("tables/x86/mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\n[A-Za-z]+-[0-9]+-[[:xdigit:]]+,v1,any,core\n")
    for name, entries in files.items():
        text = entries if isinstance(entries, str) else json.dumps(entries)
        Path(f"tables/x86/any/{name}.json").write_text(text)


def measured(*args, scope="total", **options):
    run = first_run(results("run", *TABLES, *args, *WORK, **options))
    return {each["name"]: each for each in run["metrics"] if each["scope"] == scope}


def page_of(*args):
    return perfrig("run", *TABLES, *args, *WORK).stderr


@needs_counting
@pytest.mark.parametrize("expr, value", [
    (f"{MINOR} / {FAULTS}", 1),
    (f"2 * {FAULTS}-{FAULTS} - {FAULTS}", 0),
    ("half * 4", 2),
    ("d_ratio(1, major\\-faults * 0) + min(3, 0x10) + max(.5, 1e-1)", 3.5),
    (f"7 if has_event(cycles\\-zz) else {FAULTS} / {FAULTS}", 1),
    ("no_such.event if #num_cpus_online < 1 else 5", 5),
    ("1 if 2 > 1 & 1 > 2 | 0 ^ 1 else 9", None),
    ("1 if 1 > 2 | 0 ^ 1 else 9", 1),
    ("duration_time < 100", 1),
    (f"software@config\\=2@ / {FAULTS}", 1),
])
def test_the_tables_language(expr, value):
    write_tables(m=[metric("asked", expr, "Both"), metric("other", FAULTS, "Both"),
                    metric("half", "0.5", ScaleUnit="100%")])
    assert measured("-M", "both")["asked"]["value"] == approx(value, abs=0.01)


@needs_counting
def test_a_tree_has_its_fields_and_keeps_them_when_stored():
    write_tables(tree=TREE)
    nodes = measured("-M", "topdown")
    assert {key: nodes["for_dram"][key] for key in ("level", "parent", "flagged", "unit")} == {
        "level": 3, "parent": "for_memory", "flagged": True, "unit": "%"}
    assert nodes["for_dram"]["value"] == approx(30, rel=0.01)
    assert nodes["for_dram"]["description"] == "What for_dram means"
    assert nodes["for_ports"]["flagged"] is False and "flagged" not in nodes["all_faults"]
    assert nodes["retiring"]["better"] == "higher"
    Path("results.json").rename("stored.json")
    shutil.rmtree("tables")
    assert first_run(results("report", "stored.json"))["metrics"] == list(nodes.values())


@needs_counting
@pytest.mark.parametrize("repeat", [1, 3])
def test_the_table_opens_the_flagged_path_and_folds_the_rest(repeat):
    write_tables(tree=TREE)
    page = page_of("topdown", "-s", f"run.repeat={repeat}")
    rows = re.findall(r"^( +)(\w+) +[\d.]+ %(.*)", page, re.M)
    assert [(len(indent), name) for indent, name, _ in rows[:5]] == [
        (2, "waiting"), (4, "for_memory"), (6, "for_dram"), (4, "for_ports"), (2, "retiring")]
    assert "1 folded" in rows[3][2] and "dividing" not in page and "all_faults" not in page
    assert "Bottleneck: waiting > for_memory > for_dram. What for_dram means." in page
    assert re.search(r"in the code: perfrig run -e \S+ -o hotspots -- \S+touch-pages 1000\n", page)
    assert "dividing" in page_of("topdown", "-s", "sink.table.fold=no")


@needs_counting
def test_a_node_that_is_asked_for_is_shown_and_names_no_bottleneck():
    write_tables(tree=TREE)
    page = page_of("-M", "dividing")
    assert re.search(r"dividing +5\.0 %", page) and "ottleneck" not in page


@needs_counting
def test_markdown_and_html_draw_the_tree_with_its_text_as_text():
    write_tables(tree=[{**each, "BriefDescription": "<b>*it*"} for each in TREE])
    perfrig("run", "topdown", *TABLES, "-o", "html:page.html", "-o", "markdown:page.md", *WORK)
    page = Path("page.html").read_text()
    assert page.count('<details class="branch" open>') == 2 and "dividing" in page
    assert "<b>*it*" not in page and "<b>*it*" not in Path("page.md").read_text()
    assert "\u00a0" * 8 + "**for_dram**" in Path("page.md").read_text()


@needs_counting
def test_a_share_out_of_range_is_implausible_and_so_is_what_rests_on_it():
    write_tables(m=[metric("all_faults", FAULTS), node("over", 1.5), node("under", -0.2),
                    node("full", 1), metric("rest", "max(0, 1 - over)", "TopdownL1")])
    nodes = measured("-M", "TopdownL1")
    for name in ("over", "under"):
        assert (nodes[name]["value"], nodes[name]["status"]) == (None, "implausible")
    assert nodes["over"]["flagged"] and nodes["full"]["value"] == approx(100, rel=0.01)
    assert nodes["rest"]["value"] is None and "over has no value" in nodes["rest"]["reason"]
    assert ",implausible" in perfrig("report", "results.json", "-o", "csv").stdout


@needs_counting
def test_drilling_runs_the_command_only_for_what_is_flagged():
    write_tables(tree=TREE + [metric("swapping", "cpu\\-clock / task\\-clock / 10",
                                     "TopdownL2;waiting_group", ScaleUnit="100%")])
    document = results("run", "topdown", *TABLES, "-s", "run.multiplex=drill", "--",
                       "sh", "-c", "echo >> runs")
    metrics = first_run(document)["metrics"]
    assert Path("runs").read_text() == "\n" * 2
    assert named(metrics, "swapping")["value"] == approx(10, rel=0.5)
    assert "not flagged" in named(metrics, "fetching")["reason"]


@needs_counting
def test_operands_of_two_passes_are_marked():
    job = write_job("[run]\nmultiplex = drill\n[group a]\nevents = page-faults\n"
                    "[group b]\nevents = minor-faults\nunder = one\n"
                    "[metric one]\nexpr = page-faults\nthreshold = one > 0\n"
                    "[metric two]\nexpr = minor-faults / one\n[metric three]\nexpr = 2 * two\n")
    metrics = first_run(results("run", job, *WORK))["metrics"]
    assert [each.get("mixed_times") for each in metrics] == [None, True, True]


@needs_counting
def test_checks_and_intervals_work_on_them():
    write_tables(tree=TREE)
    perfrig("run", *TABLES, "-M", "waiting", "-s", "check.assert=waiting > 45", *WORK)
    perfrig("run", *TABLES, "-M", "waiting", "-s", "check.assert=waiting < 45", *WORK, status=1)
    run = first_run(results("run", *TABLES, "-M", "all_faults", "-s", "run.interval=1ms", *WORK))
    assert sum(named(each["metrics"], "all_faults")["value"] for each in run["intervals"]) == (
        named(run["metrics"], "all_faults")["value"])


@needs_cpu_wide
def test_a_formula_over_the_machines_parts_is_given_only_for_the_total():
    write_tables(m=[metric("each", f"{FAULTS} / #num_cores", "G"), metric("all", FAULTS, "G")])
    scope = f"cpu:{min(os.sched_getaffinity(0))}"
    assert set(measured("-M", "G", "-s", "run.per=cpu", scope=scope)) == {"all"}


@needs_counting
def test_the_jobs_own_keys_win():
    write_tables(tree=TREE)
    nodes = measured("-M", "waiting", "-s", "metric.waiting.better=higher",
                     "-s", "metric.all_faults.expr=4 * minor-faults")
    assert (nodes["waiting"]["better"], nodes["waiting"]["value"]) == ("higher", 12.5)


@needs_counting
def test_an_optional_topdown_runs_on_a_machine_with_no_pmu():
    """As in a job that was written when topdown.ini had a group and metrics of its own."""
    job = write_job("[run]\ninclude = topdown\n[group topdown]\nrequired = no\n"
                    "[metric stalled]\nexpr = frontend_bound + backend_bound\n")
    assert "stalled" in roots.guest().perfrig("plan", job).stdout


@needs_counting
def test_a_fault_in_one_metric_leaves_the_others():
    write_tables(m=[metric("good", FAULTS, "G"), metric("syntax", "1 + (2", "G"),
                    metric("newer", "1 / #new_constant", "G"),
                    metric("lacking", "no_such.event", "G"),
                    metric("circle", "round", "G"), metric("round", "circle", "G"),
                    {"MetricName": "empty", "MetricGroup": "G"}, 5, None])
    found = measured("-M", "G")
    assert found["good"]["value"] > 1000
    for name, words in {"syntax": "expected ')'", "newer": "#new_constant", "circle": "on itself",
                        "lacking": "no_such.event", "empty": "no formula"}.items():
        assert found[name]["value"] is None and words in found[name]["reason"]
        assert words in perfrig("run", *TABLES, "-M", name, *WORK, status=3).stderr
    assert "did you mean 'good'" in perfrig("run", *TABLES, "-M", "goood", *WORK, status=2).stderr


EVENTS = [
    {"EventName": "PLAIN.ONE", "EventCode": "0x12", "UMask": "0x34", "NewText": "harmless"},
    {"EventName": "WHOLE.NUMBERS", "EventCode": 18, "CounterMask": 2},
    {"EventName": "NEW.FIELD", "EventCode": "0x12", "UMask3": "0x1"},
    {"EventName": "NEW.REGISTER", "EventCode": "0x12", "MSRIndex": "0x3e0", "MSRValue": "1"},
    {"EventName": "BAD.NUMBER", "EventCode": "0x1g"},
    {"EventName": "NO.CODE"},
]


def test_a_damaged_or_too_new_table_fails_only_for_the_entries_concerned():
    write_tables(events=EVENTS, cut='[{"EventName": "CUT.SHORT",\n "Event')
    machine = roots.skylake()
    assert [config(entry) for entry in machine.plan(*TABLES, "-e", "plain.one,whole.numbers")] == [
        0x3412, 0x2000012]
    for name, words in {"NEW.FIELD": "field UMask3", "NEW.REGISTER": "register 0x3e0",
                        "BAD.NUMBER": "'0x1g', is not a number", "NO.CODE": "no code",
                        "CUT.SHORT": "cut.json: line 2"}.items():
        assert words in machine.refusal(3, *TABLES, "-e", name)


@pytest.mark.parametrize("folder", ["tables", "tables/x86", "tables/", "linux"])
def test_any_folder_on_the_way_to_the_tables_will_do(folder):
    write_tables(events=EVENTS)
    shutil.copytree("tables", "linux/tools/perf/pmu-events/arch")
    assert roots.skylake().plan("-s", f"pmu.core.tables={folder}", "-e", "plain.one")
    assert "no mapfile.csv" in roots.skylake().refusal(2, "-s", "pmu.core.tables=.", "-e", "a.b")


@pytest.mark.parametrize("constraint, watchdog, groups", [
    ("", 1, 1), ("NO_GROUP_EVENTS", 0, 2), ("NO_GROUP_EVENTS_SMT", 0, 2),
    ("NO_GROUP_EVENTS_NMI", 1, 2), ("NO_GROUP_EVENTS_NMI", 0, 1)])
def test_a_constraint_keeps_events_apart(constraint, watchdog, groups):
    write_tables(m=EVENTS + [metric("m", "PLAIN.ONE / WHOLE.NUMBERS", MetricConstraint=constraint)])
    machine = roots.skylake().put("proc/sys/kernel/nmi_watchdog", watchdog)
    assert len({entry["kernel_group"] for entry in machine.plan(*TABLES, "-M", "m")}) == groups


def test_events_that_need_the_same_counter_or_register_are_kept_apart():
    def event(name, code, **more):
        return {"EventName": name, "EventCode": hex(code), "UMask": "1", **more}

    offcore = [event(f"O{n}", 0xB7, MSRIndex="0x1a6,0x1a7", MSRValue=str(n)) for n in (1, 2, 3)]
    write_tables(m=[event("A", 1, Counter="2"), event("B", 2, Counter="2"), *offcore,
                    event("C", 3, Counter="0,1,2,3"), metric("fits", "C + A + O1 + O2"),
                    metric("counter", "A + B"), metric("register", "O1 + O2 + O3")])
    for name, groups in {"fits": 1, "counter": 2, "register": 2}.items():
        assert len({e["kernel_group"] for e in roots.skylake().plan(*TABLES, "-M", name)}) == groups


def test_a_formula_takes_counts_without_their_scale():
    write_tables(m=[{**EVENTS[0], "ScaleUnit": "64Bytes"}, metric("m", "PLAIN.ONE * 2")])
    plan = json.loads(roots.skylake().perfrig("plan", "--json", *TABLES, "-M", "m").stdout)
    assert (plan["events"][0]["scale"], plan["events"][0]["unit"]) == (64, "Bytes")
    assert plan["metrics"] == [{"name": "m", "expr": '("PLAIN.ONE" / 64) * 2', "groups": ["m"]}]


@pytest.fixture
def without_tables():
    """A folder with pmu-core alone, which then finds no tables beside itself."""
    Path("plugins").mkdir()
    shutil.copy(BUILD / "plugins/pmu-core.so", "plugins")
    return ("-s", "run.plugin_path=plugins")


def test_without_tables_a_job_that_needs_them_names_the_command(without_tables):
    machine = roots.zen(0x19, 0x11)
    for args in (["-e", "de_no_dispatch_per_slot.backend_stalls"], ["-M", "PipelineL1"],
                 ["topdown"]):
        assert "./dev build" in machine.refusal(3, *without_tables, *args)
    assert roots.ice_lake_sp().plan(*without_tables, "topdown")


@pytest.mark.parametrize("keep", [0, 10, 5000])
def test_a_compiled_table_that_is_cut_short_is_named(without_tables, keep):
    if not (BUILD / "plugins/tables").exists():
        pytest.skip("this build has no vendor tables")
    Path("plugins/tables/x86").mkdir(parents=True)
    shutil.copy(BUILD / "plugins/tables/x86/mapfile.csv", "plugins/tables/x86")
    whole = (BUILD / "plugins/tables/x86/amdzen4.table").read_bytes()
    Path("plugins/tables/x86/amdzen4.table").write_bytes(whole[:keep])
    machine = roots.zen(0x19, 0x11)
    assert "amdzen4.table: it is cut short" in machine.refusal(3, *without_tables, "-M", "retiring")
    assert machine.plan(*without_tables, "-e", "cycles")


@needs_counting
def test_optional_metrics_are_measured_when_no_other_is_asked_for():
    write_tables(metrics=TREE)
    run = first_run(results("run", *TABLES, "-s", "run.optional_metrics=topdown", *WORK))
    assert named(run["metrics"], "waiting")["value"] == approx(50, rel=0.05)


def tree_of(name, data):
    return [{**each, "value": each["value"] and round(each["value"])}
            for each in first_run(json.loads(data))["metrics"] if each["name"] != "all_faults"]


@needs_counting
def test_any_allocation_may_fail_as_tables_are_read():
    write_tables(tree=TREE, events=[{"EventName": "SOFT.FAULTS", "EventCode": "2", "Counter": "1",
                                     "Unit": "software"}])
    # Not a pattern, since glibc's regcomp can crash when memory runs out.
    cpu = dict(re.findall(r"^(.*?)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
    Path("tables/x86/mapfile.csv").write_text(
        f"{cpu['vendor_id']}-{cpu['cpu family']}-{int(cpu['model']):X},v1,any,core\n")
    tables = f"pmu.core.tables={Path('tables').resolve()}"
    # Without a check, a metric that is withheld with its reason is no failure.
    args = ["run", "-s", tables, "-M", "topdown", "-s", "check.has.assert=dividing > 0", *WORK]
    Trial(args, {"json": "a.json"}, tree_of).fail_allocations(subset=20)
