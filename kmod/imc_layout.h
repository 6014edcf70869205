/* SPDX-License-Identifier: GPL-2.0 */
/* Where each generation of Intel client CPUs keeps its DRAM counters. */
#ifndef PERFRIG_IMC_LAYOUT_H
#define PERFRIG_IMC_LAYOUT_H

#include <linux/types.h>

#define IMC_CONTROLLERS_MAX   2
#define IMC_CONTROLLER_STRIDE 0x10000

struct imc_counter {
	const char *name;
	u16 config;	/* the standard free-running encoding */
	u8 legacy_code; /* uncore_imc's event number, or 0 */
	u8 width;
	u16 offset; /* from the layout's page */
};

struct imc_layout {
	const char *name;
	unsigned int controllers;
	u32 page; /* the first controller's counters, from MCHBAR */
	const struct imc_counter *counters; /* ends with a NULL name */
	const u16 *bridge_ids;		    /* ends with 0 */
};

/* Each of these gives NULL if there is no such thing. */
const struct imc_layout *perfrig_imc_layout_by_name(const char *name);
const struct imc_layout *perfrig_imc_layout_by_bridge(u16 device_id);
const struct imc_counter *perfrig_imc_counter(const struct imc_layout *layout,
					      u64 standard_config);

/* Turns a legacy code into the standard encoding; leaves all else as it is. */
u64 perfrig_imc_standard_config(const struct imc_layout *layout, u64 config);

#endif
