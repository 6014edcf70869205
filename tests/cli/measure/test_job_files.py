"""Job files as users meet them: on disk, with includes, variables and installed jobs."""

import json
from pathlib import Path

import pytest
from rig import (
    SANITIZED,
    SOURCE,
    first_run,
    named,
    needs_counting,
    needs_tool,
    perfrig,
    program,
    results,
    write_job,
)

pytestmark = needs_counting

FAULTS = "[group]\nevents = page-faults\n"


def planned(*args, **options):
    plan = json.loads(perfrig("plan", "--json", *args, **options).stdout)
    return [event["name"] for event in plan["events"]]


def refusal(*args):
    return perfrig("plan", *args, status=2).stderr


def test_includes_are_relative_and_the_including_file_wins():
    Path("jobs/base").mkdir(parents=True)
    write_job("[run]\nrepeat = 5\n" + FAULTS, "jobs/base/common.ini")
    write_job("[run]\ninclude = common.ini\n[workload]\ncommand = true\n", "jobs/base/a.ini")
    write_job(
        "[run]\ninclude = base/a.ini, base/common.ini\nrepeat = 2\n[group]\nevents = task-clock\n",
        "jobs/top.ini",
    )
    runs = results("run", "jobs/top.ini")["workloads"][0]["runs"]
    assert [[c["name"] for c in run["counts"] if c["group"] == "main"] for run in runs] == [
        ["page-faults", "task-clock"]
    ] * 2


def test_a_setting_can_include():
    assert planned("-s", "run.include=" + write_job(FAULTS), "--", "true") == ["page-faults"]


def test_included_files_may_not_disagree():
    write_job("[run]\nrepeat = 2\n", "a.ini")
    write_job("[run]\n\nrepeat = 3\n", "b.ini")
    message = refusal(write_job("[run]\ninclude = a.ini, b.ini\n"))
    assert "b.ini:3" in message and "a.ini:2" in message


def test_include_cycles_and_missing_files_name_the_line():
    write_job("[run]\ninclude = ./job.ini\n", "other.ini")
    message = refusal(write_job("[run]\ninclude = other.ini\n"))
    assert "other.ini:2" in message and "cycle" in message
    message = refusal(write_job("[run]\ninclude = gone.ini\n"))
    assert "job.ini:2" in message and "gone.ini" in message


def test_includes_stop_at_their_limits():
    write_job(FAULTS, "0.ini")
    for depth in range(1, 18):
        write_job(f"[run]\ninclude = {depth - 1}.ini\n", f"{depth}.ini")
    assert planned("16.ini", "--", "true") == ["page-faults"]
    assert "16 deep" in refusal("17.ini")
    names = [write_job("[run]\n", f"empty{number}.ini") for number in range(64)]
    assert "64 files" in refusal(write_job("[run]\ninclude = " + ", ".join(names)))


def test_what_is_no_job_file_is_named():
    Path("wide.ini").write_text(FAULTS, encoding="utf-16")
    Path("folder").mkdir()
    assert "UTF-8" in refusal("wide.ini")
    assert "directory" in refusal("folder")
    assert "1 MiB" in refusal("/dev/zero")
    assert "put -- before it" in refusal("/bin/true")
    assert "did you mean 'quickstart'" in refusal("quickstrat")


def test_a_job_can_come_from_a_pipe():
    assert planned("/dev/stdin", "--", "true", input=FAULTS) == ["page-faults"]


def test_secrets_reach_the_workload_but_not_the_results():
    write_job(
        FAULTS + "[workload]\nenv = COPY=${TOKEN}\nstdout = out\n"
        "command = sh -c 'echo \"$1\" \"$COPY\"' - \"${TOKEN}\"\n"
    )
    document = results("run", "job.ini", env={"TOKEN": "hunter2; $(x)"})
    assert Path("out").read_text() == "hunter2; $(x) hunter2; $(x)\n"
    assert "hunter2" not in json.dumps(document) and "${TOKEN}" in json.dumps(document)


def test_splitting_a_variable_and_an_unused_parameter_draw_warnings():
    write_job(FAULTS + "[workload]\ncommand = echo ${WORDS}\nvary = n: 1, 2\n")
    message = perfrig("plan", "job.ini", env={"WORDS": "a b"}).stderr
    assert message.count("job.ini:4: ${WORDS} holds spaces") == 1
    assert "job.ini:5: no key uses ${n}" in message


def test_quickstart_measures_a_workload_of_its_own():
    counts = first_run(results("run", "quickstart"))["counts"]
    assert named(counts, "task-clock")["value"] > 1e6
    assert named(counts, "page-faults")["value"] > 0


def test_a_command_replaces_the_workload_of_quickstart():
    done = perfrig("run", SOURCE / "conf" / "quickstart.ini", "--", "echo", "a  b")
    assert done.stdout == "a  b\n" and "page-faults" in done.stderr


def test_a_job_without_events_takes_the_default_ones_and_keeps_its_own_metrics():
    write_job("[workload]\ncommand = true\n[metric ipc]\nexpr = 7\n")
    document = results("run", "job.ini")
    assert len(document["workloads"]) == 1
    assert named(first_run(document)["counts"], "page-faults")["value"] > 0
    assert named(first_run(document)["metrics"], "ipc")["value"] == 7
    assert named(first_run(document)["metrics"], "cpus_used")["value"] > 0


@needs_tool("strace")
@pytest.mark.skipif(SANITIZED, reason="LeakSanitizer does not work under strace")
def test_events_on_the_command_line_need_no_job_file():
    trace = ["strace", "-o", "trace", "-e", "trace=%file"]
    perfrig("run", "-e", "task-clock,page-faults", "--", "true", prefix=trace)
    calls = Path("trace").read_text()
    assert "pmu-kernel.so" in calls and ".ini" not in calls


@pytest.mark.parametrize(
    "line, words",
    [
        ("vary = n: 1,000, 2,000", "part of a number"),
        ("vary = n: 1,500, 3000", "part of a number"),
        ("vary = n: 10,000", "part of a number"),
        ("env = A=1 OMP_NUM_THREADS=2", "several"),
        ("env = A=1, B=2", "several"),
    ],
)
def test_a_line_with_two_readings_is_refused(line, words):
    message = refusal(write_job(f"[workload]\n{line}\ncommand = true\n"))
    assert "job.ini:2" in message and words in message


@pytest.mark.parametrize(
    "line, shown",
    [
        ("vary = n: 100,200", ["100", "200"]),
        ('vary = n: "1,000", 2', ["1,000", "2"]),
        ('env = n="1 B=2"', ["1 B=2"]),
        ("env = n=-O2 -DB=2 size=3", ["-O2 -DB=2 size=3"]),
    ],
)
def test_a_line_with_one_reading_is_taken(line, shown):
    job = write_job(f'[workload]\n{line}\ncommand = echo "${{n}}"\n' + FAULTS)
    assert sorted(perfrig("run", job).stdout.splitlines()) == shown


def test_a_workloads_input_is_not_emptied_by_its_output():
    Path("data").write_text("kept")
    job = write_job("[workload]\ncommand = sort\nstdin = data\nstdout = ./data\n")
    assert "would empty" in perfrig("run", job, status=2).stderr
    assert Path("data").read_text() == "kept"


@needs_counting
def test_an_event_with_a_path_reaches_its_backend_whole():
    bodies = ["probe:/usr/lib/x.so.1:ns::f*", "probe:a/b:up", 'probe:"/my lib/x":"f(int, a|b)"']
    job = f"""
        [event first]
        spec = no_such_pmu/x/ | {bodies[0]}
        [group]
        events = first, {bodies[1]}:u, software/config=2/, {bodies[2]}
        [metric m]
        expr = first - '{bodies[2]}'
    """
    arguments = [write_job(job), "-e", "{probe:/x:f,page-faults}:u,probe:/y:g", "--", "true"]
    run = first_run(results("run", *arguments, env={"PERFRIG_PLUGIN_PATH": program("plugins")}))
    asked = [count["unit"] for count in run["counts"] if count["unit"]]
    assert asked == [*bodies, "probe:/x:f", "probe:/y:g"]
    assert named(run["metrics"], "m")["value"] == 0
    refusal = perfrig("plan", "-e", bodies[0], status=2).stderr
    assert bodies[0] in refusal and "no backend knows" in refusal


@pytest.mark.parametrize("shell", ["no", "yes"])
def test_a_variable_that_is_the_whole_command(shell):
    write_job(FAULTS + f"[workload]\nshell = {shell}\ncommand = ${{WHOLE:-true unused}}\n")
    document = results("run", "job.ini", env={"WHOLE": "true hunter2"})
    assert not document["warnings"] and document["workloads"][0]["command"] == "${WHOLE}"
    assert "hunter2" not in json.dumps(document)
    assert results("run", "job.ini")["workloads"][0]["command"] == "${WHOLE:-true unused}"


def test_a_default_that_is_not_ours_to_choose_stays_in_the_command():
    write_job(FAULTS + "[workload]\ncommand = true ${A:-a} $${A:-b} '${A:-c}'\n")
    document = results("run", "job.ini", env={"A": "x"})
    assert document["workloads"][0]["command"] == "true ${A} $${A:-b} '${A:-c}'"
