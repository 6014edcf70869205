// SPDX-License-Identifier: GPL-2.0
/*
 * For guests only. Advances a played register just before the kernel installs
 * an event on a CPU. In a migration, the event has then left its old one.
 */
#include <linux/io.h>
#include <linux/kprobes.h>
#include <linux/module.h>

static ulong address;
module_param(address, ulong, 0444);
MODULE_PARM_DESC(address, "The physical address of a 32-bit register");

static uint step;
module_param(step, uint, 0644);
MODULE_PARM_DESC(step, "What to add to it at the next chance, once");

static void __iomem *counter;

static int advance(struct kprobe *probe, struct pt_regs *registers)
{
	writel(readl(counter) + xchg(&step, 0), counter);
	return 0;
}

static struct kprobe probe = {
	.symbol_name = "perf_install_in_context",
	.pre_handler = advance,
};

static int __init migration_gap_init(void)
{
	int err;

	counter = ioremap(address, sizeof(u32));
	if (!counter)
		return -ENOMEM;
	err = register_kprobe(&probe);
	if (err)
		iounmap(counter);
	return err;
}
module_init(migration_gap_init);

static void __exit migration_gap_exit(void)
{
	unregister_kprobe(&probe);
	iounmap(counter);
}
module_exit(migration_gap_exit);

MODULE_DESCRIPTION("Plays memory traffic while perf events are between CPUs");
MODULE_LICENSE("GPL");
