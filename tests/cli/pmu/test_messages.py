"""How refusals and warnings about counters are put."""

import pytest

import sysroots as roots
from terminal import at_terminal


def refusal_lines(machine, columns, *args):
    return at_terminal("plan", "--sysroot", machine.root, *args, "--", "true", columns=columns,
                       status=3).splitlines()


@pytest.mark.parametrize("columns", [40, 57, 80])
def test_long_notices_are_wrapped_at_a_terminal_and_nowhere_else(columns):
    machine = roots.guest()
    plain = machine.refusal(3, "-e", "cycles")
    lines = refusal_lines(machine, columns, "-e", "cycles")
    assert len(plain.splitlines()) == 2 < len(lines)
    assert max(map(len, lines)) <= columns
    assert " ".join(lines).split() == plain.split()
    assert all(line.startswith("  ") for line in lines[1:])
    assert any("`cycles | cpu-clock`" in line for line in lines)


def test_a_command_to_copy_stays_on_one_line():
    machine = roots.skylake()
    for columns in range(40, 48):
        lines = refusal_lines(machine, columns, "-e", "uncore_cha/event=1/")
        assert any("`sudo modprobe intel_uncore`" in line for line in lines)


def test_events_that_are_missing_for_one_reason_share_one_error():
    errors = roots.guest().refusal(3, "-e", "cycles,imc/read_bytes/,{instructions,cycles}")
    first, second = (line for line in errors.splitlines() if line.startswith("perfrig:"))
    assert "cannot measure cycles, instructions: the core PMU is absent" in first
    assert "cannot measure imc/read_bytes/: " in second
    assert roots.zen(0x19, 0x11).refusal(3, "topdown-legacy").count("perfrig:") == 1


def test_an_event_whose_name_ends_anothers_is_still_listed():
    assert "ref-cycles, cycles" in roots.guest().refusal(3, "-e", "ref-cycles,cycles")
