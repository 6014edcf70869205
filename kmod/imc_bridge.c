// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/pci.h>

#include "imc_bridge.h"

#define MCHBAR_CONFIG_OFFSET 0x48
#define MCHBAR_ENABLED	     BIT_ULL(0)
#define MCHBAR_ADDRESS	     GENMASK_ULL(63, 12)

static char *imc_layout = "auto";
module_param(imc_layout, charp, 0444);
MODULE_PARM_DESC(imc_layout,
		 "Memory controller registers: auto, off, snb, tgl or adl");

/*
 * The bridge is only looked at, not bound to: the kernel's uncore or EDAC
 * driver may own it. False if it is not Intel's. *@mchbar is 0 if that is
 * switched off.
 */
static bool read_bridge(u16 *device_id, u64 *mchbar)
{
	struct pci_dev *bridge;
	u32 low, high;
	bool intel;

	bridge = pci_get_domain_bus_and_slot(0, 0, PCI_DEVFN(0, 0));
	if (!bridge)
		return false;

	intel = bridge->vendor == PCI_VENDOR_ID_INTEL;
	*device_id = bridge->device;
	*mchbar = 0;
	if (intel &&
	    !pci_read_config_dword(bridge, MCHBAR_CONFIG_OFFSET, &low) &&
	    !pci_read_config_dword(bridge, MCHBAR_CONFIG_OFFSET + 4, &high) &&
	    (low & MCHBAR_ENABLED))
		*mchbar = ((u64)high << 32 | low) & MCHBAR_ADDRESS;

	pci_dev_put(bridge);
	return intel;
}

/* @forced may be NULL. Logs the reason for a NULL result. */
static const struct imc_layout *probe(const struct imc_layout *forced,
				      u64 *mchbar)
{
	const struct imc_layout *layout;
	u16 device_id;

	if (!read_bridge(&device_id, mchbar)) {
		pr_info("no perfrig_imc: the host bridge is not Intel's\n");
		return NULL;
	}

	layout = forced ?: perfrig_imc_layout_by_bridge(device_id);
	if (!layout) {
		pr_info("no perfrig_imc: host bridge 8086:%04x is unknown; on a client CPU, set imc_layout\n",
			device_id);
		return NULL;
	}
	if (!*mchbar) {
		pr_info("no perfrig_imc: the firmware has not enabled MCHBAR\n");
		return NULL;
	}
	return layout;
}

int perfrig_imc_discover(const struct imc_layout **layout, u64 *mchbar)
{
	const struct imc_layout *forced;

	*layout = NULL;
	if (!strcmp(imc_layout, "off"))
		return 0;

	forced = perfrig_imc_layout_by_name(imc_layout);
	if (!forced && strcmp(imc_layout, "auto")) {
		pr_err("imc_layout: '%s' is not one of auto, off, snb, tgl, adl\n",
		       imc_layout);
		return -EINVAL;
	}

	*layout = probe(forced, mchbar);
	return forced && !*layout ? -ENODEV : 0;
}
