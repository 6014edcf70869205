"""Compares jsonl's samples with what perf makes of the same file."""

import json
import re
import subprocess

# Reading symbols would take most of the time.
QUICKLY = ["-f", "--no-itrace", "--kallsyms=/dev/null", "--symfs=/dev"]


def perf(*args, **options):
    done = subprocess.run(
        ["perf", *map(str, args)], capture_output=True, text=True, errors="replace", **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def record(*args, output="perf.data"):
    perf("record", "-q", "-N", "-B", "--no-bpf-event", "-o", output, *args)
    return output


def script(path, fields):
    """A line for each sample."""
    options = [*QUICKLY, "--ns", "--hide-call-graph"]
    return perf("script", "-i", path, *options, "-F", fields).splitlines()


def page_size(text):
    return 0 if text == "N/A" else int(text[:-1]) << {"K": 10, "M": 20, "G": 30}[text[-1]]


def address(text):
    return hex(int(text, 16))


def branches(text):
    return [tuple(map(address, entry.split("/")[:2])) for entry in text.split()]


def registers(text):
    return {name.lower(): value for name, value in re.findall(r"(\w+):(0x\w+)", text)}


def without_abi(regs):
    return {name: value for name, value in regs.items() if name != "abi"}


# jsonl's key -> perf's field, how to read perf's text, and what of jsonl's value to compare.
FIELDS = {
    "event": ("event", lambda text: text[:-1], str),
    "pid": ("pid", int, int),
    "tid": ("tid", int, int),
    "cpu": ("cpu", lambda text: int(text.strip("[]")), int),
    "time_ns": ("time", lambda text: int(text[:-1].replace(".", "")), int),
    "period": ("period", int, int),
    "ip": ("ip", address, str),
    "addr": ("addr", address, str),
    "phys_addr": ("phys_addr", address, str),
    "data_page_size": ("data_page_size", page_size, int),
    "code_page_size": ("code_page_size", page_size, int),
    "weight": ("weight", int, int),
    "ins_lat": ("ins_lat", int, int),
    "data_src": ("data_src", lambda text: address(text.split()[0]), lambda ours: ours["raw"]),
    "branches": ("brstack", branches, lambda ours: [(b["from"], b["to"]) for b in ours]),
    "regs_user": ("uregs", registers, without_abi),
    "regs_intr": ("iregs", registers, without_abi),
}


def callchains(path):
    """From the raw dump, since perf script shows addresses relative to their files."""
    dump = perf("script", *QUICKLY, "-D", "-F", "event", "-i", path)
    chains = re.findall(r"^\.\.\. FP chain: nr:\d+\n((?:\.{5} +\d+: \w+\n)*)", dump, re.M)
    entries = [[int(entry, 16) for entry in re.findall(r": (\w+)", chain)] for chain in chains]
    return [[hex(entry) for entry in chain if entry < 2**64 - 4095] for chain in entries]


def assert_agree(path, samples, leave_out=()):
    """Compares each field that all the samples have, and returns those fields."""

    def timed(values):
        """Two CPUs can sample in the same nanosecond, and then either may come first."""
        pairs = zip(samples, values, strict=True)
        return sorted((s["time_ns"], json.dumps(value, sort_keys=True)) for s, value in pairs)

    assert [s["time_ns"] for s in samples] == sorted(s["time_ns"] for s in samples)
    shared = set.intersection(*map(set, samples)) - set(leave_out)
    for key in shared & set(FIELDS):
        field, read, reduce = FIELDS[key]
        theirs = [read(line.strip()) for line in script(path, field)]
        assert timed(reduce(sample[key]) for sample in samples) == timed(theirs), key
    if "callchain" in shared:
        assert timed(sample["callchain"] for sample in samples) == timed(callchains(path))
    return shared & {"callchain", *FIELDS}
