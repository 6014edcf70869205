"""A figure taken from the workload's output is the number that was printed, or is withheld."""

import json
import random
import re
import signal
import subprocess
from pathlib import Path

import pytest
from rig import PERFRIG, SANITIZED, first_run, named, needs_root, results, wait_until, write_job

pytestmark = pytest.mark.once

LITTLE_CPU = ["prlimit", "--cpu=10"]


def job_of(patterns, command="cat printed", more="stdout = /dev/null"):
    metrics = "".join(f"[metric m{i}]\nextract = {p}\n" for i, p in enumerate(patterns))
    return write_job(f"[workload]\nshell = yes\ncommand = {command}\n{more}\n{metrics}")


def extracted(pattern, printed, **options):
    Path("printed").write_bytes(printed.encode())
    return named(first_run(results("run", job_of([pattern]), **options))["metrics"], "m0")


@pytest.mark.parametrize(
    "pattern, printed, number",
    [
        ("([0-9.]+) ops", "1,234,567.5 ops", "1,234,567.5"),
        ("([0-9.]+) ops", "1.5e+06 ops", "1.5e+06"),
        ("([0-9.]+) ops", "1.0D+06 ops", "1.0D+06"),
        ("([0-9.]+) s", "1.0D-06 s", "1.0D-06"),
        ("([0-9.]+) ops", "1.5\u00d710^6 ops", "1.5\u00d710^6"),
        ("([0-9.]+) ops", "2^10 ops", "2^10"),
        ("([0-9.]+) s", "2.5E-3 s", "2.5E-3"),
        ("([0-9]+) ops", "12.75 ops", "12.75"),
        ("([0-9]+) s", "took .5 s", ".5"),
        ("([0-9.]+) s", "3,14 s", "3,14"),
        ("([0-9.]+) ops", "1.234.567,5 ops", "1.234.567,5"),
        ("([0-9.]+) ops", "1'234'567 ops", "1'234'567"),
        ("([0-9.]+) ops", "1_000_000 ops", "1_000_000"),
        ("([0-9.]+) ops", "1\u202f234 ops", "1\u202f234"),
        ("([0-9.]+) dB", "gain=-5.2 dB", "-5.2"),
        ("([0-9.]+) dB", "\x1b[31m-5.2 dB", "-5.2"),
        ("([0-9.]+) dB", "\u22125.2 dB", "\u22125.2"),
        ("([0-9.]+)s", "real\t1m23.456s", "1m23.456"),
        ("([0-9.]+)elapsed", "2:03.50elapsed", "2:03.50"),
        ("rate ([0-9.]+)", "rate 12.3k/s", "12.3k"),
        ("at ([0-9]+)", "at 0x1f", "0x1f"),
        ("rate.*([0-9]+) ops", "rate: 1234 ops", "1234"),
        ("rate\\w*([0-9]+)", "rate1234", "1234"),
        ("([0-9])+ ops", "1234 ops", "1234"),
        ("([0-9]{1,3},?)+ ops", "1,234 ops", "1,234"),
        ("rate ([0-9]+).*ops", "rate 1,234 ops", "1,234"),
        ("rate ([0-9]+),", "rate 1,234, done", "1,234"),
        ("rate ([0-9.]+)", "rate 1.5e+06", "1.5e+06"),
        ("rate ([0-9.]+)", "rate 1'500", "1'500"),
        ("([0-9]+)", "\x1b[1m123\x1b[0m", "[0m"),
    ],
)
def test_a_part_of_a_number_is_no_figure(pattern, printed, number):
    metric = extracted(pattern, printed + "\n")
    assert metric["value"] is None and number + "';" in metric["reason"]


@pytest.mark.parametrize(
    "pattern, printed, value",
    [
        ("([-+0-9.,e]+) ops", "1,234,567.5 ops", 1234567.5),
        ("([-+0-9.,e]+) ops", "1,234.5 ops", 1234.5),
        ("([-+0-9.,e]+) ops", "-1.5e+06 ops", -1.5e6),
        ("([0-9,]+) ops", "1,234 ops", None),
        ("([0-9,.]+) ops", "1.234,5 ops", None),
        ("([0-9]+)\\.[0-9]+ ops", "12.75 ops", 12),
        ("rate ([0-9]+)(\\.[0-9]+)?", "rate 12.75", 12),
        ("^[0-9]+,([0-9]+)$", "12,345", 345),
        ("^([0-9]+),[0-9]+$", "12,345", 12),
        ("-?([0-9]+) dB", "-5 dB", 5),
        ("([0-9.]+)$", "8,1024,3.52", 3.52),
        ("([0-9]+)$", "sort,7,42", 42),
        ("^sort,([0-9]+)", "sort,7,42", 7),
        ("([0-9]+) ops", "threads 4 250 ops", 250),
        ("([0-9]+) ops", "run-5 ops", 5),
        ("([0-9]+) ops", "3-5 ops", 5),
        ("([0-9]+) ops", "done...5 ops", 5),
        ("([0-9]+) ops", "cpu1:25 ops", 25),
        ("([0-9]+) ops", "\x1b[1m25 ops", 25),
        ("([0-9.]+)s", "real\t0m23.456s", 23.456),
        ("([0-9.]+)elapsed", "0:03.50elapsed", 3.5),
        ("took ([0-9]+)", "took 5, then 6.", 5),
        ("took ([0-9.]+)", "took 5.", 5),
        ("rate ([0-9.]+)k", "rate 12.3k/s", 12.3),
        ("size ([0-9.]+)", "size 12.5MB", 12.5),
        ('"n":([0-9]+)', '{"n":12,"m":3}', 12),
        ("Result:[[:space:]]+([0-9]+)", "Result:\n  77", 77),
        ("([0-9]+)=\\1", "3=3 4=5", 3),
        ("took ([0-9]+))", "(took 9) took 8", 9),
        ("^([0-9]+) ops", "1 ops\x002 ops\x00", 2),
    ],
)
def test_a_whole_number_is_read(pattern, printed, value):
    assert extracted(pattern, printed + "\n")["value"] == value


@pytest.mark.parametrize("seed", range(4))
def test_the_last_match_is_the_one_that_python_finds(seed):
    chance = random.Random(seed)
    labels = [f"k{letter}" for letter in "abcdefgh"]
    words = ["noise", "\n", "\n", "x" * 300, "\0"]
    parts = [chance.choice(words) for _ in range(4000)]
    for label in labels[1:] * 3:
        place = chance.randrange(chance.choice([40, 4000]))
        parts.insert(place, f"\n{label} {chance.randrange(10**9)} {chance.randrange(99)} end\n")
    text = " ".join(parts)
    forms = ["{} ([0-9]+)", "^{} [0-9]+ ([0-9]+) end$", "{}.* ([0-9]+) end", "\\b{}\\s+([0-9]+)"]
    patterns = [form.format(label) for label in labels for form in forms]
    Path("printed").write_text(text)
    metrics = first_run(results("run", job_of(patterns)))["metrics"]
    for i, pattern in enumerate(patterns):
        found = re.findall(pattern, text, re.M)
        assert named(metrics, f"m{i}")["value"] == (int(found[-1]) if found else None), pattern


def test_a_figure_far_from_the_end_is_found():
    assert extracted("([0-9]+) ops", "42 ops\n" + "some words\n" * 1_700_000)["value"] == 42


@pytest.mark.parametrize(
    "printed, value",
    [("7 ops\n{}\n", 7), ("{} x 7 ops\n", 7), ("7 ops {}", 7), ("{}", None)],
)
def test_a_long_line_takes_linear_time(printed, value):
    text = printed.format("1" * 1_000_000)
    assert extracted("([0-9.]+) ops", text, prefix=LITTLE_CPU)["value"] == value


def test_a_match_may_be_long():
    text = "start 5 " + "x" * 100_000 + " end"
    assert extracted("start ([0-9]+) .* end", text)["value"] == 5


@pytest.mark.parametrize("user", ["", pytest.param("user = nobody\ncwd = /", marks=needs_root)])
def test_output_through_dev_stderr_is_kept(user):
    command = "for s in out err; do for n in 1 2; do echo $s$n $n$n > /dev/std$s; done; done"
    job = job_of(["out1 ([0-9]+)", "err1 ([0-9]+)"], command, f"stdout = o\nstderr = e\n{user}")
    metrics = first_run(results("run", job))["metrics"]
    assert [metric["value"] for metric in metrics[:2]] == [11, 11]
    assert Path("o").read_text() == "out1 11\nout2 22\n"
    assert Path("e").read_text() == "err1 11\nerr2 22\n"


@pytest.mark.parametrize("end, value", [("12", None), ("12.", None), ("12\\n", 12)])
def test_a_number_that_a_kill_cut_off_is_no_figure(end, value):
    job = job_of(["rate ([0-9]+)"], f"printf 'rate 1234\\nrate {end}'; kill -9 $$")
    assert first_run(results("run", job, status=4))["metrics"][0]["value"] == value


def test_each_run_has_its_own_output():
    command = "test -e ran || { seq 300000; echo 5 ops; }; touch ran; echo over"
    document = results("run", job_of(["([0-9]+) ops"], command, "stdout = o"), "-s", "run.repeat=2")
    assert [run["metrics"][0]["value"] for run in document["workloads"][0]["runs"]] == [5, None]
    assert Path("o").read_text() == "over\n"


@pytest.mark.skipif(SANITIZED, reason="a sanitized search takes too much memory")
def test_sigterm_ends_a_search():
    Path("printed").write_text("1" * 300_000 + "\n")
    # A back-reference is what no search does in linear time.
    job = job_of(["([0-9]+) ops \\1"], more="stdout = passed")
    with subprocess.Popen([*LITTLE_CPU, PERFRIG, "run", job, "-o", "json:r.json"]) as running:
        wait_until(lambda: Path("passed").exists() and Path("passed").stat().st_size > 300_000)
        running.terminate()
        assert running.wait() in (-signal.SIGTERM, 128 + signal.SIGTERM)
    document = json.loads(Path("r.json").read_text())
    assert "interrupted" in first_run(document)["metrics"][0]["reason"]
    assert not document["complete"]
