"""Leader sampling of a process tree. 6.1 refuses inherited events whose samples carry counts."""

from harness.pc import AS_USER

LEADER = "-e '{cpu-clock,page-faults}:S' -o jsonl:samples.jsonl"

# Each child writes its id. Pinned, the faults are followed by samples on the same CPU.
TREE = """
    sh -c 'echo $$ > first; exec taskset -c 0 spin 300' &
    sh -c 'echo $$ > second; exec taskset -c 1 spin 300'
    wait"""


def sampled_children(pc, runner=""):
    pc.write("tree.sh", TREE)
    run = pc.perfrig(f"{LEADER} -- sh -e tree.sh", runner=runner)
    children = {int(pid) for pid in pc.run("cat first second").split()}
    samples = pc.records("samples.jsonl", "sample")
    return run, samples, children, children & {sample["pid"] for sample in samples}


def test_children_are_sampled_with_their_members_deltas(pc):
    run, samples, children, sampled = sampled_children(pc)
    assert sampled == children
    faults = sum(sample["values"]["page-faults"] for sample in samples)
    # A cgroup's events start a little before the workload's exec, and so see a few faults more.
    by_cgroup = pc.kernel.release.startswith("6.1.")
    assert 0.5 < faults / run.value("page-faults") <= (1.2 if by_cgroup else 1)
    assert {sample.get("values_per_cpu", False) for sample in samples} == {by_cgroup}
    assert pc.run("find /sys/fs/cgroup -mindepth 1 -type d") == ""


def test_a_user_who_can_make_no_cgroup_is_told_what_is_left_out(pc):
    run, _, children, sampled = sampled_children(pc, AS_USER)
    if pc.kernel.release.startswith("6.1."):
        assert not sampled and "only the workload's first thread is sampled" in run.messages
        assert "children are counted, but not sampled" in run.messages
    else:
        assert sampled == children
