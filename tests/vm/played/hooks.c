// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Puts the played machine behind CPUID, RDMSR, WRMSR, RDPMC, PCI buses and memory-mapped registers.
 */
#include <linux/io.h>
#include <linux/kdebug.h>
#include <linux/moduleparam.h>
#include <linux/pci.h>
#include <linux/uaccess.h>

#include <asm/apic.h>
#include <asm/paravirt.h>
#include <asm/trapnr.h>

#include "mmio.h"
#include "played.h"

#define FW_CFG_SELECT 0x510
#define FW_CFG_DATA 0x511
#define FW_CFG_DIRECTORY 0x19

/* Socket N's uncore devices are on this bus plus N. */
#define FIRST_BUS 0x40
#define MCHBAR 0x48

void played_setup(void);

static void cpuid_hook(u32 *eax, u32 *ebx, u32 *ecx, u32 *edx)
{
    u32 leaf = *eax, subleaf = *ecx;

    native_cpuid(eax, ebx, ecx, edx);
    played_add_cpuid(leaf | (u64)subleaf << 32, (u32 *[]){eax, ebx, ecx, edx});
}

/* The segment bases are written at times when a CPU cannot tell which one it is. */
static bool may_be_played(u32 msr)
{
    return msr < MSR_FS_BASE || msr > MSR_TSC_AUX;
}

static u64 msr_address(u32 msr)
{
    return SPACE_MSR | played_cpus[smp_processor_id()].socket << 32 | msr;
}

static u64 read_msr_safe_hook(u32 msr, int *error)
{
    unsigned long flags;
    bool played = false;
    u64 value;

    if (may_be_played(msr)) {
        local_irq_save(flags);
        played = played_core_read(msr, &value) || played_read(msr_address(msr), &value);
        local_irq_restore(flags);
    }
    *error = 0;
    return played ? value : native_read_msr_safe(msr, error);
}

static int write_msr_safe_hook(u32 msr, u32 low, u32 high)
{
    u64 value = (u64)high << 32 | low;
    unsigned long flags;
    bool played = false;

    if (may_be_played(msr)) {
        local_irq_save(flags);
        played = played_core_write(msr, value) || played_write(msr_address(msr), value);
        local_irq_restore(flags);
    }
    return played ? 0 : native_write_msr_safe(msr, low, high);
}

static u64 read_msr_hook(u32 msr)
{
    int error;

    return read_msr_safe_hook(msr, &error);
}

static void write_msr_hook(u32 msr, u32 low, u32 high)
{
    write_msr_safe_hook(msr, low, high);
}

static u32 amd_counter_msr(int index)
{
    if (index < 6)
        return MSR_F15H_PERF_CTR + 2 * index;
    if (index >= 10 && index < 16)
        return MSR_F16H_L2I_PERF_CTR + 2 * (index - 10);
    return MSR_F15H_NB_PERF_CTR + 2 * (index < 10 ? index - 6 : index - 12);
}

static u64 read_pmc_hook(int index)
{
    if (boot_cpu_data.x86_vendor == X86_VENDOR_AMD)
        return read_msr_hook(amd_counter_msr(index));
    if (index & BIT(29))
        return read_msr_hook(MSR_PERF_METRICS);
    return read_msr_hook((index & BIT(30) ? MSR_CORE_PERF_FIXED_CTR0 : MSR_IA32_PMC0) + (u8)index);
}

/* Shows the tests that a program read its counters itself. */
static unsigned long user_rdpmcs;
core_param(user_rdpmcs, user_rdpmcs, ulong, 0644);

/* QEMU checks the permission for a program's RDPMC, and then calls it an invalid instruction. */
static int on_trap(struct notifier_block *block, unsigned long kind, void *data)
{
    const struct die_args *trap = data;
    struct pt_regs *regs = trap->regs;
    u16 instruction;
    u64 value;

    if (kind != DIE_TRAP || trap->trapnr != X86_TRAP_UD || !user_mode(regs) ||
        copy_from_user_nofault(&instruction, (void __user *)regs->ip, 2) || instruction != 0x330f)
        return NOTIFY_DONE;
    value = read_pmc_hook(regs->cx);
    regs->ax = (u32)value;
    regs->dx = value >> 32;
    regs->ip += 2;
    user_rdpmcs++;
    return NOTIFY_STOP;
}

/* QEMU's APIC lacks AMD's extended interrupts, of which IBS needs one to be free. */
static u32 read_apic_hook(u32 offset)
{
    return offset == APIC_EILVTn(0) ? APIC_EILVT_MASKED : native_apic_mem_read(offset);
}

u64 played_readq(const void __iomem *address)
{
    u64 value = 0;

    played_read(SPACE_MEMORY | (unsigned long)address, &value);
    return value;
}

void played_writel(u32 value, void __iomem *address)
{
    played_write(SPACE_MEMORY | (unsigned long)address, value);
}

void played_copy(void *to, const void __iomem *from, size_t size)
{
    for (size_t done = 0; done < size; done += 8)
        *(u64 *)(to + done) = played_readq(from + done);
}

static u64 pci_address(const struct pci_bus *bus, unsigned int function, int offset)
{
    return SPACE_PCI | bus->number << 20 | function << 12 | offset;
}

static int read_config(struct pci_bus *bus, unsigned int function, int offset, int size, u32 *out)
{
    u64 value = 0;

    if (!played_read(pci_address(bus, function, PCI_VENDOR_ID), &value))
        value = ~0ULL;
    else if (played_read(pci_address(bus, function, offset & ~3), &value))
        value >>= 8 * (offset & 3);
    else if (played_read(pci_address(bus, function, offset & ~7), &value))
        value >>= 8 * (offset & 7);
    else
        value = 0;
    *out = value & GENMASK(8 * size - 1, 0);
    return PCIBIOS_SUCCESSFUL;
}

static int write_config(struct pci_bus *bus, unsigned int function, int offset, int size, u32 value)
{
    played_write(pci_address(bus, function, offset), value);
    return PCIBIOS_SUCCESSFUL;
}

/* After the kernel has given real devices their addresses, and before the uncore driver starts. */
static int __init add_devices(void)
{
    static struct notifier_block traps = {.notifier_call = on_trap};
    static struct pci_ops operations = {.read = read_config, .write = write_config};
    static struct pci_sysdata no_node = {.node = NUMA_NO_NODE};
    u64 mchbar;

    for (int socket = 0; socket < topology_max_packages(); socket++) {
        struct resource *numbers = kzalloc(sizeof(*numbers), GFP_KERNEL | __GFP_NOFAIL);
        LIST_HEAD(resources);

        *numbers = DEFINE_RES_NAMED(FIRST_BUS + socket, 1, "played", IORESOURCE_BUS);
        pci_add_resource(&resources, numbers);
        pci_bus_add_devices(
            pci_scan_root_bus(NULL, FIRST_BUS + socket, &operations, &no_node, &resources));
    }
    if (played_read(SPACE_PCI | MCHBAR, &mchbar))
        pci_write_config_dword(pci_get_domain_bus_and_slot(0, 0, 0), MCHBAR, mchbar);
    apic_update_callback(read, read_apic_hook);
    return register_die_notifier(&traps);
}
fs_initcall_sync(add_devices);

static void __init read_description(char *text, size_t room)
{
    struct {
        __be32 size;
        __be16 key, reserved;
        char name[56];
    } file;
    __be32 count;

    outw(FW_CFG_DIRECTORY, FW_CFG_SELECT);
    insb(FW_CFG_DATA, &count, sizeof(count));
    for (u32 left = be32_to_cpu(count); left; left--) {
        insb(FW_CFG_DATA, &file, sizeof(file));
        if (!strcmp(file.name, "opt/played")) {
            BUG_ON(be32_to_cpu(file.size) >= room);
            outw(be16_to_cpu(file.key), FW_CFG_SELECT);
            insb(FW_CFG_DATA, text, be32_to_cpu(file.size));
            return;
        }
    }
}

/* Called before the kernel first asks what the CPU is. */
void __init played_setup(void)
{
    static char text[1 << 19];

    read_description(text, sizeof(text));
    played_describe(text);
    /* QEMU's APIC timer counts nanoseconds. Measuring that would take half of the boot. */
    lapic_timer_period = NSEC_PER_SEC / HZ;
    pv_ops.cpu.cpuid = cpuid_hook;
    pv_ops.cpu.read_msr = read_msr_hook;
    pv_ops.cpu.write_msr = write_msr_hook;
    pv_ops.cpu.read_msr_safe = read_msr_safe_hook;
    pv_ops.cpu.write_msr_safe = write_msr_safe_hook;
    pv_ops.cpu.read_pmc = read_pmc_hook;
}
