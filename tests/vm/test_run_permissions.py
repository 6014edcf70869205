"""An ordinary user on Debian's kernels, at paranoid levels that no test may set on the host."""

from harness.pc import AS_USER, SKYLAKE, WITH_CAP_PERFMON


def set_paranoid(pc, level):
    pc.run(f"echo {level} > /proc/sys/kernel/perf_event_paranoid")


def test_level_2_counts_user_mode_and_says_so(pc):
    set_paranoid(pc, 2)
    run = pc.perfrig("-e page-faults -- touch-pages 1000", runner=AS_USER)
    assert 1000 <= run.value("page-faults") < 1200
    assert run.count("page-faults")["event"] == "page-faults:u"
    assert ":u" in run.messages


def test_level_2_gives_no_zero_for_what_only_the_kernel_does(pc):
    set_paranoid(pc, 2)
    job = "[group all]\nevents = task-clock, context-switches\nrequired = no\n"
    run = pc.perfrig("-- sleep 0.01", job, runner=AS_USER)
    assert run.value("task-clock") > 0
    switches = run.count("context-switches")
    assert (switches["status"], switches["value"]) == ("unsupported", None)
    assert "perf_event_paranoid" in switches["reason"]


def test_level_2_names_the_level_that_would_do(pc):
    set_paranoid(pc, 2)
    pc.load(bridge=SKYLAKE)
    for arguments, level in (("-e msr/tsc/", 1), ("-e imc/read_bytes/", 0),
                             ("-e cpu-clock -s run.target=system", 0)):
        run = pc.perfrig(f"{arguments} -- true", status=3, runner=AS_USER)
        assert f"perf_event_paranoid={level}" in run.messages

        set_paranoid(pc, level)
        pc.perfrig(f"{arguments} -- true", runner=AS_USER)
        set_paranoid(pc, 2)


def test_level_2_samples_call_chains(pc):
    """6.12 refuses them unless the kernel's part is excluded."""
    set_paranoid(pc, 2)
    job = ("[group hot]\nevents = cpu-clock\nsampling = p\n"
           "[sampling p]\nfrequency = 199\nfields = ip, tid, time, callchain\n")
    pc.perfrig("-o jsonl:samples.jsonl -- spin 200", job, runner=AS_USER)
    assert any(sample["callchain"] for sample in pc.records("samples.jsonl", "sample"))


def test_level_3_refuses_all_and_names_the_remedy(pc):
    set_paranoid(pc, 3)
    run = pc.perfrig("-e task-clock -- true", status=3, runner=AS_USER)
    assert "perf_event_paranoid is 3" in run.messages
    assert "perf_event_paranoid=2" in run.messages


def test_level_3_does_not_yield_to_cap_perfmon(pc):
    """So the message must not suggest it."""
    set_paranoid(pc, 3)
    run = pc.perfrig("-e task-clock -- true", status=3, runner=f"{AS_USER} {WITH_CAP_PERFMON}")
    assert "perf_event_paranoid is 3" in run.messages
    assert "setcap cap_perfmon" not in run.messages
