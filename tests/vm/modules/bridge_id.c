// SPDX-License-Identifier: GPL-2.0
/*
 * For guests only. QEMU's host bridge has a read-only device id; while this
 * module is loaded, drivers see the one given, and take it for a client CPU's.
 */
#include <linux/module.h>
#include <linux/pci.h>

static ushort id;
module_param(id, ushort, 0444);
MODULE_PARM_DESC(id, "The PCI device id to show");

static struct pci_dev *bridge;

static int __init bridge_id_init(void)
{
	bridge = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(0, 0));
	if (!bridge)
		return -ENODEV;
	swap(bridge->device, id);
	return 0;
}
module_init(bridge_id_init);

static void __exit bridge_id_exit(void)
{
	swap(bridge->device, id);
	pci_dev_put(bridge);
}
module_exit(bridge_id_exit);

MODULE_DESCRIPTION("Changes the host bridge's device id in a test guest");
MODULE_LICENSE("GPL");
