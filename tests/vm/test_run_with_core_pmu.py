"""perfrig on the arm64 guest's PMU, which has six counters and one for cycles."""

import base64
import json
import re

import pytest

from harness import host

# See programs/loop.c.
LOOP_INSTRUCTIONS = 2 * 100_000_000 + 5


def events(count):
    """Sections that name `count` events alike but for their names, and those names."""
    names = [f"i{number}" for number in range(count)]
    return "".join(f"[event {name}]\nspec = instructions:u\n" for name in names), names


def separate_groups(count):
    sections, names = events(count)
    return sections + "".join(f"[group g{name}]\nevents = {name}\n" for name in names), names


def one_group(count, extra=""):
    sections, names = events(count)
    return f"{sections}[group all]\nevents = {', '.join(names)}\n{extra}", names


@pytest.mark.parametrize("spec", [
    "instructions:u", "inst_retired:u", "r8:u", "armv8_pmuv3/event=0x8/u", "INST_RETIRED:u"])
def test_instructions_are_exact(arm, spec):
    assert arm.perfrig(f"-e {spec} -- loop").value(spec) == LOOP_INSTRUCTIONS


def test_children_are_added(arm):
    count = arm.perfrig("-e instructions:u -- sh -c 'loop; loop; loop'").value("instructions:u")
    assert 0 < count - 3 * LOOP_INSTRUCTIONS < 1_000_000


def test_cycle_samples_land_in_the_loop(arm):
    job = "[group hot]\nevents = cycles:u\nsampling = p\n[sampling p]\nperiod = 1000000\n"
    arm.perfrig("-o jsonl:samples.jsonl -- loop", job)
    entry = int(arm.run("od -A n -t u8 -j 24 -N 8 /usr/bin/loop"))
    addresses = [int(sample["ip"], 16) for sample in arm.records("samples.jsonl", "sample")]
    assert len(addresses) == pytest.approx(200, abs=1)
    assert set(addresses) <= {entry + 8, entry + 12}


def test_dwarf_unwinds_what_has_no_frame_pointers(arm):
    def share_of_whole_stacks(callchain):
        arm.perfrig(f"-e cycles:uS -s sampling.period=1000000 -s sampling.callchain={callchain} "
                    "-o folded:stacks -- nested")
        stacks = [line.rsplit(" ", 1) for line in arm.run("cat stacks").splitlines()]
        whole = [int(n) for stack, n in stacks if stack.endswith(";main;outer;middle;leaf")]
        return sum(whole) / sum(int(n) for _, n in stacks)

    assert share_of_whole_stacks("dwarf") > 0.97
    assert share_of_whole_stacks("fp") == 0


def test_annotate_decodes_the_instructions_that_objdump_does(arm, tmp_path):
    arm.perfrig("-e cycles:uS -s sampling.period=1000000 -o annotate:page "
                "-s sink.annotate.symbol=leaf -- nested")
    ours = re.findall(r"^.{16} +([\da-f]+) +(?:nested.c:\d+ +)?(\S+)",
                      arm.run("cat page").split("instruction\n")[1], re.MULTILINE)
    (tmp_path / "nested").write_bytes(base64.b64decode(arm.run("base64 /usr/bin/nested")))
    listing = host.run("aarch64-linux-gnu-objdump", "--disassemble=leaf", "--no-show-raw-insn",
                       tmp_path / "nested")
    # Capstone 4 does not use this alias.
    assert [(at, name.replace("movz", "mov")) for at, name in ours] == re.findall(
        r"^ +(\w+):\t(\S+)", listing, re.MULTILINE) != []


def test_leader_samples_of_children_carry_their_instructions(arm):
    """All but what follows each child's last sample."""
    job = ("[group hot]\nevents = cycles:u, instructions:u\nsampling = p\n"
           "[sampling p]\nperiod = 4000000\n")
    arm.perfrig("-o jsonl:samples.jsonl -- sh -c 'loop; loop; true'", job)
    samples = arm.records("samples.jsonl", "sample")
    assert len({sample["pid"] for sample in samples}) >= 2
    assert sum(sample["values"]["instructions:u"] for sample in samples) == pytest.approx(
        2 * LOOP_INSTRUCTIONS, abs=2 * 4_000_000)


def test_twelve_multiplexed_events_are_scaled_within_a_percent(arm):
    job, names = separate_groups(12)
    run = arm.perfrig("-- loop", job)
    for count in map(run.count, names):
        assert count["status"] == "scaled"
        assert count["running_ns"] / count["enabled_ns"] == pytest.approx(0.5, abs=0.15)
        assert count["value"] == pytest.approx(LOOP_INSTRUCTIONS, rel=0.01)


def test_twelve_events_are_exact_in_passes(arm):
    job, names = separate_groups(12)
    run = arm.perfrig("-s run.multiplex=passes -- loop", job)
    assert [run.value(name) for name in names] == [LOOP_INSTRUCTIONS] * 12


def test_multiplexing_can_be_forbidden(arm):
    arguments = "-s run.multiplex=forbid -- loop"
    assert arm.perfrig(arguments, separate_groups(6)[0]).value("i5") == LOOP_INSTRUCTIONS
    assert "multiplex" in arm.perfrig(arguments, separate_groups(12)[0], status=3).messages


def test_a_group_that_is_accepted_but_never_runs_is_reported(arm):
    """When it checks that a group fits, the driver leaves out a leader that no exec will enable."""
    arguments = "-s run.target=system -- loop"
    job, names = one_group(7)
    run = arm.perfrig(arguments, job, status=3)
    for count in map(run.count, names):
        assert (count["status"], count["value"]) == ("not_counted", None)
        assert "never" in count["reason"]
    assert "never" in run.messages
    arm.perfrig(arguments, one_group(7, "required = no\n")[0])


@pytest.mark.parametrize("pinned", ["no", "yes"])
def test_a_group_crowded_out_by_another_program_is_reported(arm, pinned):
    arm.write("hog.ini", one_group(4, "pinned = yes\n[run]\ntarget = system\n")[0])
    run = arm.perfrig("-- loop", one_group(4, f"pinned = {pinned}\n")[0], status=3,
                      runner="sh -c 'perfrig run hog.ini -s workload.expect_status=3 -- \"$@\" "
                             "&& exit 3' hog")
    assert (run.count("i0")["status"], run.count("i0")["value"]) == ("not_counted", None)


def test_a_pinned_group_with_room_is_exact(arm):
    run = arm.perfrig("-- loop", one_group(4, "pinned = yes\n")[0])
    assert run.value("i0") == LOOP_INSTRUCTIONS


def test_a_pinned_group_pushed_out_midway_is_not_passed_off_as_whole(arm):
    arm.write("hog.ini", one_group(4, "pinned = yes\n[run]\ntarget = system\n")[0])
    run = arm.perfrig("-- sh -c 'loop; perfrig run hog.ini -- loop'",
                      one_group(4, "pinned = yes\n")[0])
    count = run.count("i0")
    assert count["status"] == "scaled"
    assert count["running_ns"] / count["enabled_ns"] == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("target", ["workload", "system"])
def test_a_group_too_large_is_named_with_how_many_fit(arm, target):
    run = arm.perfrig(f"-s run.target={target} -- loop", one_group(9)[0], status=3)
    assert "only 6 of its 9 events fit" in run.messages


def test_an_event_that_the_cpu_lacks_gives_way_to_the_next(arm):
    job = "[event e]\nspec = branch-misses:u | instructions:u\n[group g]\nevents = e\n"
    run = arm.perfrig("-- loop", job)
    assert (run.count("e")["event"], run.value("e")) == ("instructions:u", LOOP_INSTRUCTIONS)


def test_doctor_verifies_the_instructions(arm):
    """QEMU's PMU has no branch events, and the guest no memory controllers."""
    quick = "-s workload.read.command=true -s workload.write.command=true"
    done = arm.attempt(f"perfrig doctor --verify --json {quick} > report.json")
    found = {c["name"]: c["status"] for c in json.loads(arm.run("cat report.json"))["verify"]}
    assert done.status == 3
    assert {name for name in found if found[name] != "not_counted"} == {
        "instructions", "page-faults"}
    assert found["instructions"] == found["page-faults"] == "right"


def test_the_ipc_job(arm):
    """An emulated instruction takes one cycle and one nanosecond."""
    run = arm.perfrig("ipc -- loop")
    assert [run.metric("ipc"), run.metric("ghz")] == pytest.approx([1, 1], rel=0.01)


@pytest.mark.parametrize("user_access, reads", [(1, 0), (0, 4)], ids=["user-space", "system-call"])
def test_a_regions_instructions(arm, user_access, reads):
    arm.run(f"echo {user_access} > /proc/sys/kernel/perf_user_access")
    run = arm.perfrig("-e '{instructions:u,cycles:u}' -- region_loop")
    assert f"reads: {reads}\n" in run.messages
    for name in ("instructions:u", "cycles:u"):
        for region, rounds in (("short", 1000), ("long", 10_000_000)):
            # The marks' own instructions, between their two readings.
            assert 0 < run.value(name, f"region:{region}") - 2 * rounds < 500


def test_a_programs_own_counters(arm):
    def loops(events, *rounds):
        lines = arm.run(f"own_counters '{events}' {' '.join(map(str, rounds))}").splitlines()
        return [(float(value) - 2 * int(done), int(reads), status)
                for done, reads, value, status in map(str.split, lines)]

    for user_access, reads in (1, 0), (0, 2):
        arm.run(f"echo {user_access} > /proc/sys/kernel/perf_user_access")
        short, long = loops("{instructions:u,cycles:u}", 1000, 10_000_000)
        print(user_access, short, long)
        # The library's own instructions between its two readings are the same for any loop.
        assert short == long and 0 < short[0] < 500 and short[1:] == (reads, "counted")

        ((error, _, status),) = loops(",".join(f"r{'0' * n}8:u" for n in range(9)), 200_000_000)
        print(error)
        assert status == "scaled" and abs(error) < 0.02 * 400_000_000
