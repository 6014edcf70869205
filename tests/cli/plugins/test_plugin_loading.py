"""Which plugin is loaded, which are refused, and what their options may be."""

import json
import os
import shutil
from pathlib import Path

import pytest
from rig import (BUILD, PERFRIG, first_run, named, needs_counting, needs_root, perfrig, program,
                 results, write_job)
from sdk_rig import tool

pytestmark = needs_counting
FIXTURE_FOLDER = program("plugins")
NOBODY = 65534
OTHER_USER = 54321


def run(*args, fault="", path=FIXTURE_FOLDER, env=None, **options):
    env = {"PERFRIG_PLUGIN_PATH": str(path), "FAULT": fault, **(env or {})}
    return perfrig("run", "-e", "page-faults", *args, "--", "true", env=env, **options)


def place(folder, name, source=f"{FIXTURE_FOLDER}/sink-faulty.so"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(source, Path(folder, name)))


def test_search_order():
    place("jobs/near", "sink-json.so", BUILD / "plugins/sink-csv.so")
    place("far", "sink-json.so")
    job = write_job("[run]\nplugin_path = near\n", "jobs/job.ini")
    assert run(job, "-o", "json", path="far").stdout.startswith("workload,")
    assert run("-o", "json", path="absent:far").stdout.startswith("label=")
    assert run("-o", "json", path="").stdout.startswith("{")


def test_the_current_folder_is_not_searched():
    place(".", "sink-json.so")
    assert run("-o", "json", path="::").stdout.startswith("{")


def test_an_unknown_sink_gets_the_nearest_spelling():
    job = write_job("\n[sink out]\ntype = jsno\n")
    message = run(job, status=2).stderr
    assert "job.ini:2" in message and "did you mean 'json'" in message


def test_a_type_ignores_letter_case():
    assert run(write_job("[sink out]\ntype = JSON\n")).stdout.startswith("{")


@pytest.mark.parametrize(
    "fault, words",
    [
        ("later-major", "needs plugin ABI 2.0"),
        ("later-minor", "needs plugin ABI 1."),
        ("no-descriptor", "returned no descriptor"),
        ("no-size", "has no size"),
        ("wrong-kind", "another kind"),
        ("no-open", "lacks the callback 'open'"),
        ("no-table", "'sink' table is missing"),
        ("unknown-flag", "flags that this perfrig does not know"),
        ("unknown-need", "needs something"),
        ("unknown-option-field", "option 'label' uses something"),
        ("bad-default", "the default of its option 'mode'"),
        ("unavailable", "no gadget"),
    ],
)
def test_a_sink_is_refused_with_the_cause(fault, words):
    assert words in run("-o", "faulty", fault=fault, status=3).stderr


@pytest.mark.parametrize(
    "fault, words",
    [
        ("no-resolve", "lacks the callback 'resolve'"),
        ("no-read", "'read_counter'"),
        ("no-source", "added no source"),
        ("width-65", "wider than 64 bits"),
        ("unknown-flag", "does not know"),
    ],
)
def test_a_backend_is_refused_with_the_cause(fault, words):
    assert words in run("-e", "faulty/ticks/", fault=fault, status=3).stderr


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda file: file.write_text("text\n" * 100), "not a shared library"),
        (lambda file: file.write_text(""), "not a shared library"),
        (lambda file: os.mkfifo(file), "not a shared library"),
        (lambda file: file.symlink_to("gone"), "No such file"),
        (lambda file: os.truncate(place("own", file.name), 5000), "cut short"),
        (lambda file: shutil.copy(f"{FIXTURE_FOLDER}/sink-no-entry.so", file), "no entry point"),
    ],
)
def test_a_file_that_is_no_plugin_is_refused(make, words):
    os.mkdir("own")
    make(Path("own/sink-json.so"))
    message = run("-o", "json", path="own", status=3).stderr
    assert "own/sink-json.so" in message and words in message


def test_shorter_and_longer_tables_load():
    assert run("-o", "faulty", fault="longer").stdout.endswith("\nend\n")
    assert run("-o", "faulty", fault="shorter").stdout.endswith("times=0\n")


def test_what_lies_past_a_shorter_event_is_not_read():
    env = {"PERFRIG_PLUGIN_PATH": FIXTURE_FOLDER, "FAULT": "shorter"}
    counts = first_run(results("run", "-e", "faulty/ticks/", "--", "true", env=env))["counts"]
    assert named(counts, "faulty/ticks/")["value"] in range(10, 1000, 10)


def test_options_and_their_defaults():
    assert run("-o", "faulty").stdout.startswith("label=none mode=0 wait=0 room=0 loud=0 times=0\n")
    job = write_job("[sink faulty]\nLabel = a b\nmode = EXACT\nwait = 2ms\nroom = 4K\nloud = yes\n")
    assert run(job).stdout.startswith("label=a b mode=1 wait=2000000 room=4096 loud=1 ")


@pytest.mark.parametrize(
    "text, line, words",
    [
        ("[sink faulty]\nlable = x", 2, "did you mean 'label'"),
        ("[sink faulty]\npaht = x", 2, "did you mean 'path'"),
        ("[sink faulty]\nzzzzzz = x", 2, "its keys are: type, path, append, label"),
        ("[sink faulty]\n\nmode = exakt", 3, "did you mean 'exact'"),
        ("[sink faulty]\nwait = 5", 2, "wait"),
        ("[sink faulty]\ntimes = -1", 2, "times"),
        ("[sink json]\npath = a\nappend = yes", 1, "cannot be appended to"),
        ("[sink json]\npath = a%x", 1, "unknown % code"),
        ("[pmu fualty]\n", 1, "did you mean 'faulty'"),
        ("[pmu unused]\ntype = faulty\nsped = 1", 3, "did you mean 'speed'"),
        ("[pmu faulty]\nspeed = high", 2, "speed"),
    ],
)
def test_a_wrong_section_is_refused_with_its_place(text, line, words):
    message = run(write_job(text + "\n"), status=2).stderr
    assert f"job.ini:{line}:" in message and words in message


def test_list_shows_each_plugin_and_why_it_is_unavailable():
    place("own", "sink-json.so")
    env = {"PERFRIG_PLUGIN_PATH": f"own:{FIXTURE_FOLDER}", "FAULT": "unavailable"}
    text = perfrig("list", "plugins", env=env).stdout
    for words in ("sink-faulty.so", "0.7", "label", "no gadget", "no entry point", "hidden by own"):
        assert words in text


@pytest.mark.parametrize("fault", ["error", "error-without-status"])
def test_a_sink_that_fails_in_mid_run_costs_only_its_own_output(fault):
    Path("faulty.txt").write_text("earlier")
    outputs = ["-o", "faulty:faulty.txt", "-o", "json:good.json", "-s", "run.repeat=3"]
    done = run(*outputs, fault=fault, status=5)
    assert done.stderr.count("sink 'faulty': the gadget broke") == 1
    assert Path("faulty.txt").read_text() == "earlier"
    assert len(json.loads(Path("good.json").read_text())["workloads"][0]["runs"]) == 3
    assert sorted(os.listdir()) == ["faulty.txt", "good.json"]


@pytest.mark.parametrize("call", ["exit", "_exit", "_Exit", "quick_exit"])
def test_a_sink_that_exits_with_0_is_no_success(call):
    done = run("-o", "faulty:faulty.txt", "-o", "json:good.json", fault=call, status=5)
    assert "a plugin ended the program" in done.stderr and not Path("good.json").exists()


def test_nor_is_one_that_ends_the_thread_of_the_sinks():
    done = run("-o", "faulty:faulty.txt", "-s", "run.interval=1s", fault="pthread_exit", status=5)
    assert "a plugin ended the thread" in done.stderr


def test_a_backend_that_fails_in_mid_run_costs_only_its_own_counts():
    run("-e", "faulty/ticks/", "-o", "json:out.json", fault="error", status=3)
    counts = first_run(json.loads(Path("out.json").read_text()))["counts"]
    assert named(counts, "page-faults")["value"] > 0
    assert named(counts, "faulty/ticks/")["value"] is None
    assert "the gadget broke" in named(counts, "faulty/ticks/")["reason"]


@needs_root
@pytest.mark.parametrize("target", ["own", "own/deep", "own/deep/sink-faulty.so"])
@pytest.mark.parametrize(
    "loosen",
    [
        lambda path: os.chmod(path, 0o757),
        lambda path: os.chown(path, OTHER_USER, 0),
        lambda path: (os.chown(path, 0, OTHER_USER), os.chmod(path, 0o775)),
    ],
    ids=["world", "owner", "group"],
)
def test_root_refuses_what_others_could_replace(target, loosen):
    place("own/deep", "sink-faulty.so")
    loosen(target)
    message = run("-o", "faulty", path="own/deep", status=3).stderr
    assert "could replace it" in message and str(Path(target).resolve()) in message


@needs_root
def test_root_takes_sticky_folders_its_own_group_and_the_user_behind_sudo():
    plugin = place("own", "sink-faulty.so")
    os.chmod("own", 0o1777)
    os.chmod(plugin, 0o775)
    run("-o", "faulty", path="own")
    os.chown(plugin, OTHER_USER, 0)
    run("-o", "faulty", path="own", env={"SUDO_UID": str(OTHER_USER)})
    run("-o", "faulty", path="own", env={"SUDO_UID": "1"}, status=3)


@needs_root
@pytest.mark.parametrize("loose", ["links", "files"])
def test_root_checks_both_ends_of_a_link(loose):
    os.mkdir("links")
    os.symlink(place("files", "sink-faulty.so").resolve(), "links/sink-faulty.so")
    run("-o", "faulty", path="links")
    os.chmod(loose, 0o777)
    run("-o", "faulty", path="links", status=3)


@pytest.mark.skipif(os.geteuid() == 0, reason="needs an ordinary user")
def test_without_privileges_any_plugin_loads():
    place("own", "sink-faulty.so").chmod(0o777)
    run("-o", "faulty", path="own")


def copy_build():
    shutil.copy(PERFRIG, "perfrig")
    shutil.copy(BUILD / "perfrig-uninstalled", ".")
    shutil.copytree(BUILD / "plugins", "plugins", ignore=shutil.ignore_patterns("*.p", "*.a"))


@needs_root
@pytest.mark.once
def test_root_can_build_and_run_in_a_users_checkout():
    copy_build()
    os.chown(".", OTHER_USER, OTHER_USER)
    tool("./perfrig", "run", "-e", "page-faults", "--", "true")
    os.chown("plugins", OTHER_USER, OTHER_USER)
    assert "could replace it" in tool("./perfrig", "run", "--", "true", status=3)


@needs_root
@pytest.mark.once
def test_a_binary_with_borrowed_privileges_loads_only_installed_plugins():
    """A setgid bit for nobody's group makes the kernel start it as it does a setuid one."""
    status = Path("/proc/self/status").read_text()
    if os.statvfs(".").f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in status:
        pytest.skip("setgid bits have no effect here")
    copy_build()
    place("own", "sink-json.so")

    def first_letters():
        script = "PERFRIG_PLUGIN_PATH=own ./perfrig run -e page-faults -o json -- true 2>errors"
        return os.popen(script).read()[:1]

    assert first_letters() == "l"
    os.chown("perfrig", 0, NOBODY)
    os.chmod("perfrig", 0o2750)
    assert first_letters() == "{"
    assert "only installed plugins" in Path("errors").read_text()


def test_a_backend_that_is_not_found_points_to_the_plugin_path():
    assert "PERFRIG_PLUGIN_PATH" in perfrig("plan", "-e", "mine/x/", "--", "true", status=3).stderr
