"""How each ready job is run on a played machine."""

from .guest import perfrig_script

SPIN_SECONDS = 0.04
SPIN = "spin 40"
LONG_SPIN = "spin 250"  # for every group of a tree to get its turn
SLEEP = "sleep 2"

# Counters stand still while the kernel reprograms them, which its own times leave out. Rotating
# a dozen events at every tick takes this slow CPU 2 % of its time.
CLOSE, CLOSE_IF_MULTIPLEXED = 0.01, 0.03


def pinned(arguments, job="", before="", runner=""):
    """`perfrig run`, on the machine's chosen kind of core."""
    return lambda machine: f"{before}\n" + perfrig_script(
        arguments(machine) if callable(arguments) else arguments,
        job(machine) if callable(job) else job, f"{machine.pinned} {runner}")


def sampled(arguments):
    """Gives the lines of the jsonl sink."""
    return lambda machine: f"""
        {machine.pinned} perfrig run -o jsonl:lines -s sink.jsonl.symbols=yes {arguments} >&2
        cat lines"""


# An interval is 5 s.
FLEET = """
    ip link set lo up
    perfrig run fleet &
    sleep 7
    wget -q -O - http://127.0.0.1:9464/metrics
    kill $!
    wait $! || [ $? = 143 ]"""

GATE = ("ci-regression -s run.repeat=6 -s check.time.profile=no "
        "-s 'workload.base.command=spin 1' -s 'workload.head.command=spin 6'")
JOBS = {
    **{name: pinned(f"{name} -- {SPIN}")
       for name in ("quickstart", "ipc", "branches", "cache", "topdown-legacy", "tlb", "numa")},
    **{name: pinned(f"{name} -- {LONG_SPIN}") for name in ("topdown", "flops")},
    **{name: pinned(f"{name} -- {SLEEP}") for name in ("frequency", "energy", "membw")},
    **{name: sampled(f"{name} -- {SPIN}") for name in ("leader-sampling", "mem-latency")},
    **{name: pinned(f"{name} -- {SPIN}") for name in ("profile", "waits", "syscalls", "why")},
    "flight-recorder": lambda machine: f"""
        {machine.pinned} perfrig run flight-recorder -- {SPIN} >&2
        perf script -i flight-0.data -G -F period,ip,sym""",
    # The rounds that find causes take a guest most of a minute, so only one test asks for them.
    "ci-regression": pinned(f"{GATE} -s check.instructions.profile=no"),
    "fleet": FLEET,
}
