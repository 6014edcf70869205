"""A machine's CPUID bits and registers, in the form that played/description.c reads.

Addresses and layouts are those of the vendors' manuals.
"""

from .machines import APERF, MPERF, READS, SMI, THERMAL_MARGIN, TOPDOWN, TSC, WATTS, WRITES
from .rates import UNITS

MSR, PCI, MEMORY = 1 << 56, 2 << 56, 3 << 56
FIRST_BUS = 0x40
SUBLEAF_1 = 1 << 32

ENERGY_UNIT_BITS = 14
INTEL_ENERGY = {"pkg": 0x611, "cores": 0x639, "ram": 0x619, "gpu": 0x641, "psys": 0x64d}
AMD_ENERGY = {"pkg": 0xc001029b, "cores": 0xc001029a}

# The energy counters that each CPU has, with the bits of those whose unit is not the usual one.
ENERGY_DOMAINS = {
    "skylake-sp": {"pkg": None, "ram": 16},
    "ice-lake-sp": {"pkg": None, "ram": 16},
    "sapphire-rapids": {"pkg": None, "ram": None, "psys": 0},
    "granite-rapids": {"pkg": None, "ram": None, "psys": 0},
    "alder-lake": dict.fromkeys(("pkg", "cores", "gpu", "psys")),
    "meteor-lake": dict.fromkeys(("pkg", "cores", "gpu", "psys")),
    "zen3": {"pkg": None}, "zen4": {"pkg": None}, "zen5": {"pkg": None},
}

# Memory channels of a socket; on clients, controllers.
CHANNELS = {"skylake-sp": 6, "ice-lake-sp": 8, "sapphire-rapids": 8, "granite-rapids": 12,
            "alder-lake": 2, "meteor-lake": 2, "zen3": 8, "zen4": 12, "zen5": 12}

# Events that take more from an MSR: their code, the MSR, and the code that means the same.
OFFCORE_0, OFFCORE_1, LOAD_LATENCY, FRONTEND = 0x1a6, 0x1a7, 0x3f6, 0x3f7
SKYLAKE_EXTRAS = ((0x1b7, OFFCORE_0), (0x1bb, OFFCORE_1, 0x1b7), (0x1cd, LOAD_LATENCY),
                  (0x1c6, FRONTEND))
COVE_EXTRAS = ((0x12a, OFFCORE_0), (0x12b, OFFCORE_1, 0x12a), (0x1cd, LOAD_LATENCY),
               (0x40ad, FRONTEND), (0x4c2, FRONTEND))
GOLDEN_COVE_EXTRAS = (*COVE_EXTRAS, (0x1c6, FRONTEND))
REDWOOD_COVE_EXTRAS = (*COVE_EXTRAS, (0x2c6, FRONTEND), (0x3c6, FRONTEND))
ATOM_EXTRAS = ((0x1b7, OFFCORE_0), (0x2b7, OFFCORE_1, 0x1b7), (0x5d0, LOAD_LATENCY))
EXTRAS = {"skylake-sp": SKYLAKE_EXTRAS, "ice-lake-sp": SKYLAKE_EXTRAS,
          "sapphire-rapids": GOLDEN_COVE_EXTRAS, "alder-lake": GOLDEN_COVE_EXTRAS,
          "granite-rapids": REDWOOD_COVE_EXTRAS, "meteor-lake": REDWOOD_COVE_EXTRAS}

ENABLE = 1 << 22
INTEL_UNCORE_CODE = 0xff84ffff


def line(word, *numbers):
    return " ".join([word, *(f"{number:x}" for number in numbers)])


def constant(address, value):
    return line("register", address, value)


def free_running(address, per_second, width=64):
    """It starts above 0, which drivers take for a register that the CPU lacks."""
    return line("register", address, 1, width, per_second)


def programmable(address, control, unit, channel, enable=ENABLE, code=INTEL_UNCORE_CODE):
    return line("register", address, 0, 48, 0, control, enable, code, UNITS.index(unit),
                channel + 1)


def msr(socket, number):
    return MSR | socket << 32 | number


def config_space(socket, device, function=0):
    return PCI | (FIRST_BUS + socket) << 20 | device << 15 | function << 12


def intel_device(space, device_id):
    """As a host bridge with several functions, since those have 4 KiB of configuration space."""
    yield constant(space, device_id << 16 | 0x8086)
    yield constant(space + 4, 0)
    yield constant(space + 8, 0x0600 << 16)
    yield constant(space + 12, 0x80 << 16)


def ubox(socket, device_id):
    """Tells the driver which socket a bus belongs to."""
    space = config_space(socket, 8)
    yield from intel_device(space, device_id)
    yield constant(space + 0xc0, socket)
    yield constant(space + 0xd4, sum(node << 3 * node for node in range(8)))


def mmio_channel(box, channel, enable):
    for n in range(4):
        yield programmable(MEMORY | box + 8 + 8 * n, MEMORY | box + 0x40 + 4 * n, "imc", channel,
                           enable)


def uncore_memory(socket):
    return 0x40_0000_0000 + (socket << 23)


def skylake_imc(socket, channels):
    yield from ubox(socket, 0x2014)
    for device in range(10, 14):
        yield from intel_device(config_space(socket, device), 0x2040)
    places = ((10, 2), (10, 6), (11, 2), (12, 2), (12, 6), (13, 2))
    for channel in range(channels):
        space = config_space(socket, *places[channel])
        yield from intel_device(space, 0x2042 + 4 * (channel % 3))
        for n in range(4):
            yield programmable(space + 0xa0 + 8 * n, space + 0xd8 + 4 * n, "imc", channel)


def ice_lake_imc(socket, channels):
    """Each controller has two channels, and also counts their sum in free-running counters."""
    space, base = config_space(socket, 0), uncore_memory(socket)
    yield from ubox(socket, 0x3450)
    yield from intel_device(space, 0x3451)
    yield constant(space + 0xd0, base >> 23)
    for controller in range(channels // 2):
        start, pair = base + (controller << 20), (2 * controller, 2 * controller + 1)
        yield constant(space + 0xd8 + 4 * controller, controller << 8)
        for channel in pair:
            yield from mmio_channel(start + 0x22800 + 0x4000 * (channel % 2), channel, ENABLE)
        for offset, rate in ((0x2290, READS), (0x2298, WRITES)):
            yield free_running(MEMORY | start + offset, rate * (sum(pair) + 2), 48)


def discovered_imc(socket, channels):
    """From Sapphire Rapids on, a table in memory lists the units. A PCI device points to it."""
    space, table = config_space(socket, 0), 0xd000_0000 + (socket << 16)
    yield from intel_device(space, 0x09a7)
    for offset, value in ((0x10, table), (0x100, 0x1_0023), (0x108, 1), (0x10c, 0)):
        yield constant(space + offset, value)
    rows = [(4 << 8 | channels << 16, 1, 0)]
    for channel in range(channels):
        box = uncore_memory(socket) + 0x4000 * channel
        rows.append((4 | 0x40 << 8 | 48 << 16 | 8 << 24 | 1 << 62, box, 6 | channel << 16))
        yield from mmio_channel(box, channel, enable=0)
    for row, words in enumerate(rows):
        for column, word in enumerate(words):
            yield constant(MEMORY | table + 32 * row + 8 * column, word)


def client_imc(_, controllers):
    mchbar = 0xd000_0000
    yield constant(PCI | 0x48, mchbar | 1)
    for controller in range(controllers):
        start = MEMORY | mchbar + 0x10000 * controller
        # The total counts requests, of which some merge, so it is more than reads and writes.
        for offset, rate in ((0xd840, READS + 2 * WRITES), (0xd858, READS), (0xd8a0, WRITES)):
            yield free_running(start + offset, rate * (controller + 1))
        for n in range(5):
            yield programmable(start + 0xd9e8 + 8 * n, start + 0xd9d0 + 4 * n, "imc", controller, 0)


IMC = {"skylake-sp": skylake_imc, "ice-lake-sp": ice_lake_imc, "sapphire-rapids": discovered_imc,
       "granite-rapids": discovered_imc, "alder-lake": client_imc, "meteor-lake": client_imc}


def energy(machine, socket):
    yield constant(msr(socket, 0xc0010299 if machine.amd else 0x606),
                   0xa0003 | ENERGY_UNIT_BITS << 8)
    for domain, bits in ENERGY_DOMAINS[machine.model_name].items():
        # Only the first socket is wired to the platform's meter.
        if domain != "psys" or socket == 0:
            yield free_running(msr(socket, (AMD_ENERGY if machine.amd else INTEL_ENERGY)[domain]),
                               WATTS[domain] << (ENERGY_UNIT_BITS if bits is None else bits), 32)


def intel_socket(machine, socket):
    capabilities = 0x33c5 if machine.model_name == "skylake-sp" else 0xf4c0
    yield constant(msr(socket, 0x345), capabilities)
    yield constant(msr(socket, 0x1a0), 0x801)  # PEBS, but no branch trace store
    yield constant(msr(socket, 0x329), int.from_bytes(bytes(TOPDOWN.values()), "little"))
    yield constant(msr(socket, 0x19c), 1 << 31 | THERMAL_MARGIN << 16)
    yield free_running(msr(socket, 0x34), SMI, 32)
    yield from IMC[machine.model_name](socket, CHANNELS[machine.model_name])


def amd_socket(machine, socket):
    def counters(first, count, *arguments):
        for control in range(first, first + 2 * count, 2):
            yield programmable(msr(socket, control + 1), msr(socket, control), *arguments)

    yield constant(msr(socket, 0xc0010015), 1 << 24)  # the TSC has a constant rate
    yield constant(msr(socket, 0xc001103a), 0x100)  # IBS has an interrupt
    yield from counters(0xc0010230, 6, "l3", 0, ENABLE, 0xffff)
    yield from counters(0xc0010240, 16, "df", 0, ENABLE, 0x1800_003f_0f00_ffff)
    for channel in range(CHANNELS[machine.model_name]):
        yield from counters(0xc0010800 + 8 * channel, 4, "umc", channel, 1 << 31, 0x3ff)


def intel_leaves(machine, cpu):
    """What to add to QEMU's CPUID, as eax, ebx, ecx and edx."""
    if machine.hybrid:
        counters = (0x07300605, 0, 7, 0x8603)
    elif machine.model_name == "skylake-sp":
        counters = (0x07300404, 0, 0, 0x603)
    else:
        counters = (0x08300805, 0, 0xf, 0x8604)
    # From Meteor Lake on, each kind of core lists its own general and fixed counters.
    by_kind = {
        0x7 | SUBLEAF_1: (1 << 8, 0, 0, 0),
        0x23: (0b11, 0, 0, 0),
        0x23 | SUBLEAF_1: (0xff, 0x7 if cpu.unit == "atom" else 0xf, 0, 0),
    } if machine.model_name == "meteor-lake" else {}
    return {
        **by_kind,
        0x1: (0, 0, 1 << 2 | 1 << 15, 1 << 21),  # DTES64, PDCM; DS
        0x6: (1, 0, 1, 0),  # a thermal sensor; APERF and MPERF
        0x7: (len(by_kind) > 0, 0, 0, machine.hybrid << 15),
        0xa: counters,
        0x1a: (machine.hybrid * (0x20 if cpu.unit == "atom" else 0x40) << 24, 0, 0, 0),
        0x80000007: (0, 0, 0, 1 << 8),  # invariant TSC
    }


def amd_leaves(machine, _):
    zen3, channels = machine.model_name == "zen3", CHANNELS[machine.model_name]
    return {
        0x6: (0, 0, 1, 0),
        # IBS, topology, and the counters of core, fabric and level 3
        0x80000001: (0, 0, 1 << 10 | 1 << 22 | 1 << 23 | 1 << 24 | 1 << 28, 0),
        0x80000007: (0, 0, 0, 1 << 8 | 1 << 14),  # invariant TSC, RAPL
        0x8000001b: (0x3ff if zen3 else 0xbff, 0, 0, 0),
        0x80000022: (0,) * 4 if zen3 else (1, 6 | 16 << 10 | 4 * channels << 16,
                                           2**channels - 1, 0),
    }


def lines(machine):
    split_latency = machine.model_name not in ("skylake-sp", "ice-lake-sp")
    ibs_l3_source = 2 if machine.model_name == "zen3" else 1
    for number, cpu in enumerate(machine.cpus):
        yield line("cpu", cpu.socket, UNITS.index(cpu.unit), split_latency, ibs_l3_source)
        for leaf, bits in (amd_leaves if machine.amd else intel_leaves)(machine, cpu).items():
            yield line("cpuid", number, leaf, *bits)
    for event, rate in machine.set_rates.items():
        yield line("rate", UNITS.index(event.unit), event.code, event.extra, rate)
    for unit, extras in (("core", EXTRAS.get(machine.model_name, ())), ("atom", ATOM_EXTRAS)):
        for code, number, *same_as in extras:
            yield line("extra", UNITS.index(unit), code, number, *same_as or [code])
    for socket in range(machine.sockets):
        yield free_running(msr(socket, 0xe7), MPERF)
        yield free_running(msr(socket, 0xe8), APERF)
        yield from energy(machine, socket)
        yield from (amd_socket if machine.amd else intel_socket)(machine, socket)


def describe(machine):
    assert TSC == 10**9, "under -icount the TSC counts nanoseconds"
    return "".join(f"{text}\n" for text in lines(machine))
