"""The examples of the tutorial, the how-to pages, and other pages with no test of their own."""

import csv
import json
import os
import re
import shlex
import socket
import subprocess
from pathlib import Path

import pytest
from manual import DOCS, check, follow, text_of
from rig import (BUILD, SOURCE, TIMEOUT, named, needs_counting, needs_kernel_mode, needs_tool,
                 perfrig)

pytestmark = [needs_counting, pytest.mark.once]

UNINSTALLED = {"PKG_CONFIG_PATH": str(BUILD / "meson-uninstalled")}


def run_examples(page):
    """Gives what each line of the page's shell examples printed."""
    script = "".join(re.findall(r"```sh\n(.*?)```", (SOURCE / page).read_text(), re.DOTALL))
    options = {"env": {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}, "text": True}
    options |= {"shell": True, "stderr": subprocess.STDOUT, "timeout": TIMEOUT}
    return [subprocess.check_output(line, **options) for line in script.splitlines()]


def count_in(table, name):
    return int(re.search(rf"^ *{name}(?::u)? +([\d,]+)", table, re.MULTILINE)[1].replace(",", ""))


def test_the_readme():
    usual, repeats, hotspots, _ = run_examples("README.md")
    assert "usr" in usual.split() and count_in(usual, "page-faults") > 20
    runs = json.loads(Path("ls.json").read_text())["workloads"][0]["runs"]
    faults = [named(run["counts"], "page-faults")["value"] for run in runs]
    assert len(runs) == 10 and min(faults) <= count_in(repeats, "page-faults") <= max(faults)
    assert "cpu-clock" in hotspots and Path("perf.data").read_bytes().startswith(b"PERFILE2")
    assert "cpu-clock" in Path("report.html").read_text()


def test_the_page_on_counting():
    group, threads, intervals, plan, piped = run_examples("docs/reference/counting.md")
    assert "task-clock" in group and count_in(group, "page-faults") > 20
    assert len(set(re.findall(r"thread:\d+", threads))) >= 3
    rows = [row for row in csv.DictReader(intervals.splitlines()) if "task-clock" in row["name"]]
    *parts, whole = [int(row["value"] or 0) for row in rows]
    assert parts and sum(parts) == whole > 0
    assert "cycles" in plan or "task-clock" in plan
    assert piped.splitlines().count("1000") == 3


def test_the_page_on_sampling():
    _, lines, _ = run_examples("docs/reference/sampling.md")
    for stack in Path("stacks.txt").read_text().splitlines():
        assert re.fullmatch(r"\S.* \d+", stack)
    samples = [json.loads(line) for line in lines.splitlines() if '"sample"' in line]
    assert len(samples) > 20 and all(sample["addr"] and sample["ip"] for sample in samples)
    assert Path("perf.data").read_bytes().startswith(b"PERFILE2")


def succeeds(command):
    return subprocess.run(command, shell=True, capture_output=True).returncode == 0


def test_the_tutorial():
    check(follow(text_of("tutorial/README.md")),
          ("./slow visits.log", "^20000 visitors$"),
          ("run why", r"% .* running", r"% .* remember$|in remember\.$"),
          ("run profile --", r"% +slow +remember$", r"slow +next_byte$"),
          ("annotate", r"visitors\.c:\d+ +while \(table"),
          ("./fast visits.log", "^20000 visitors$"),
          ("compare.ini", r"task-clock +better .*\n +fast .* -\d\d"),
          ("gate.ini", r"(pass|inconclusive) +speed"),
          ("gate.ini", r"fail +speed", r"^ +\+[\d.]+ m?s .* remember +head"))


@needs_tool("valgrind")
def test_how_to_gate_a_pull_request():
    check(follow(text_of("howto/gate-a-pull-request.md")),
          ("run gate.ini", r"fail +work +head", r"^ +\+[\d,]+ +[\d,]+ +remember$"))
    assert "remember" in Path("perfrig.md").read_text()


@needs_kernel_mode
def test_how_to_find_what_it_waits_for():
    check(follow(text_of("howto/why-is-it-waiting.md")),
          ("run why", r"% .* blocked"),
          ("run waits", r" lock .* book_payment < main", r" sleep .* send_audit < auditor"),
          ("run waits", r" sleep .* send_audit"))


def test_the_readme_shows_what_the_followed_pages_show():
    pages = text_of("tutorial/README.md") + text_of("howto/gate-a-pull-request.md")
    blocks = re.findall(r"```console\n(.*?)```", (SOURCE / "README.md").read_text(), re.S)
    assert len(blocks) == 2 and all(block in pages for block in blocks)


def test_how_to_profile_a_running_service():
    check(follow(text_of("howto/running-service.md")),
          ("run profile", r"bank +main$", r"% +bank +verify_signature$"),
          ("by=line", r"bank\.c:2\d +verify_signature"))
    assert "verify_signature" in Path("bank.html").read_text()


@needs_tool("curl")
def test_how_to_measure_a_server_under_load():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    check(follow(text_of("howto/server-under-load.md"), {"8000": port}, {"no_proxy": "127.0.0.1"}),
          ("server.ini", "6 runs", r"cpu_per_request +[1-9]", r"requests_per_second +[1-9]"),
          ("by=library", r"% +[1-9]\d* +\S*python"))
    assert Path("server.log").read_text().count("GET /server.py?") == 200 * 2


@pytest.mark.parametrize("section, probe, name", [
    ("C and C++", "g++ --version", r"is_prime \(inlined\)"),
    ("Rust", "rustc --version", "primes::is_prime"),
    ("Go", "go version", r"main\.isPrime"),
    ("Java", "javac --release 17 --version", r"\[jit\] .* Primes\.(main|isPrime)"),
    ("Node", "node --version", r"\[jit\] .*primes\.js"),
    ("Python", "python3 -c 'import sys; sys.activate_stack_trampoline(\"perf\")'", "py::is_prime"),
], ids=["c++", "rust", "go", "java", "node", "python"])
def test_how_to_profile_a_language(section, probe, name):
    if not succeeds(probe):
        pytest.skip(f"this fails here: {probe}")
    steps = follow(text_of("howto/languages.md", section), env={"GOCACHE": f"{Path.cwd()}/cache"})
    check(steps, ("perfrig run", name))


def test_how_to_measure_in_a_container():
    if not succeeds("unshare --map-root-user --mount mount -t tmpfs none ."):
        pytest.skip("this user may not make a mount namespace")
    started = "until [ /proc/$pid/exe -ef /proc/$pid/root$PWD/app/bank ]; do sleep 0.01; done"
    check(follow(text_of("howto/container.md"), {"sleep 1": started}),
          ("ls app", r"\A\Z"), ("run profile", "bank +verify_signature"))


@needs_tool("valgrind")
def test_how_to_measure_memory_bandwidth():
    if perfrig("plan", "membw", status=None).returncode == 0:
        pytest.skip("the page shows a machine without memory controllers")
    check(follow(text_of("howto/memory-bandwidth.md")),
          ("membw", "cannot measure imc/total_bytes/"),
          ("sim/cache-misses/", r"loaded +[\d.]+ MiB +simulated"))


@needs_tool("mpicc.mpich")
def test_how_to_find_the_heavy_rank():
    here = "mpiexec.mpich -launcher fork -hosts 127.0.0.1 -localhost 127.0.0.1"
    replace = {"$ mpicc": "$ mpicc.mpich", "$ mpiexec": f"$ {here}"}
    check(follow(text_of("howto/mpi.md"), replace, {"UCX_TLS": "self,sm"}),
          ("merge", "4 ranks", r"max_rss .* \(rank 2\) +[\d.]+%$", "heaviest: rank"))


def test_how_to_write_a_backend():
    check(follow(text_of("howto/write-a-backend.md"), env=UNINSTALLED),
          ("plugin test", "ok +counters", " 0 failed"),
          ("perfrig run", r"vm/faults/ +[1-9][\d,]+ +machine-wide"))


def test_how_to_write_a_sink():
    steps = follow(text_of("howto/write-a-sink.md"), env=UNINSTALLED)
    check(steps, ("plugin test", " 0 failed"), ("perfrig run", r"^total\.page-faults:[1-9]\d+\|c$"))
    assert steps[-1].printed in steps[-2].printed and steps[-1].printed.count("|c\n") == 2


def test_troubleshooting():
    (step, _) = steps = follow(text_of("howto/troubleshooting.md"))
    check(steps)
    assert step.printed == step.shown


def test_the_commands_that_stand_for_other_tools_are_accepted():
    perfrig("run", "-e", "page-faults", "-s", "sampling.period=1", "-o", "perfdata", "--", "true")
    for name in ("old.data", "new.data"):
        os.link("perf.data", name)
    text = text_of("howto/other-tools.md").replace("\\|", "|").replace("1234", str(os.getpid()))
    commands = re.findall(r"\| `perfrig (.*)` \|$", text, re.M)
    assert len(commands) > 35
    for verb, *arguments in map(shlex.split, commands):
        done = perfrig(verb.replace("run", "plan"), *arguments, status=None)
        assert done.returncode in (0, 3), f"{arguments}: {done.stderr}"


def test_every_page_that_teaches_is_followed_by_a_test():
    tests = Path(__file__).read_text()
    for page in [*DOCS.glob("tutorial/*.md"), *DOCS.glob("howto/*.md")]:
        assert f'text_of("{page.relative_to(DOCS)}"' in tests


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_page_is_listed_and_every_link_leads_somewhere():
    readme = SOURCE / "README.md"
    for page in [readme, *DOCS.glob("**/*.md")]:
        assert page == readme or f"({page.relative_to(SOURCE)})" in readme.read_text()
        for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / link if link else page
            assert target.exists(), f"{page.name} links to {link}"
            assert not anchor or anchor in anchors(target), f"{page.name} links to #{anchor}"


def test_the_files_that_the_architecture_page_names_exist():
    page = (SOURCE / "docs/internals/architecture.md").read_text()
    paths = re.findall(r"`((?:core|lib|plugins|tests|docs|sdk)/[\w./-]*)`", page)
    assert len(paths) > 40 and [path for path in paths if not (SOURCE / path).exists()] == []
