// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <linux/string.h>

#include "imc_layout.h"

static const struct imc_counter counters_32[] = {
	{ "data_reads", 0x10ff, 1, 32, 0x50 },
	{ "data_writes", 0x11ff, 2, 32, 0x54 },
	{ "gt_requests", 0x12ff, 3, 32, 0x40 },
	{ "ia_requests", 0x13ff, 4, 32, 0x44 },
	{ "io_requests", 0x14ff, 5, 32, 0x48 },
	{}
};

static const struct imc_counter counters_tgl[] = {
	{ "data_total", 0x10ff, 0, 64, 0x40 },
	{ "data_reads", 0x20ff, 1, 64, 0x58 },
	{ "data_writes", 0x30ff, 2, 64, 0xa0 },
	{}
};

static const struct imc_counter counters_adl[] = {
	{ "data_total", 0x10ff, 0, 64, 0x840 },
	{ "data_reads", 0x20ff, 1, 64, 0x858 },
	{ "data_writes", 0x30ff, 2, 64, 0x8a0 },
	{}
};

/* clang-format off */
static const u16 bridges_snb[] = {
	/* Sandy Bridge, Ivy Bridge, Haswell, Broadwell */
	0x0100, 0x0150, 0x0154, 0x0c00, 0x0a04, 0x1604,
	/* Skylake */
	0x1900, 0x1904, 0x190c, 0x190f, 0x1910, 0x1918, 0x191f,
	/* Kaby Lake, Amber Lake */
	0x5904, 0x590c, 0x590d, 0x590f, 0x5910, 0x5914, 0x5918, 0x591f,
	/* Coffee Lake, Whiskey Lake */
	0x3e0f, 0x3e10, 0x3e18, 0x3e1f, 0x3e30, 0x3e31, 0x3e32, 0x3e33,
	0x3e34, 0x3e35, 0x3ec2, 0x3ec4, 0x3ec6, 0x3eca, 0x3ecc, 0x3ed0,
	/* Comet Lake */
	0x9b33, 0x9b43, 0x9b44, 0x9b51, 0x9b53, 0x9b54, 0x9b61, 0x9b63,
	0x9b64, 0x9b71, 0x9b73,
	/* Ice Lake, Rocket Lake */
	0x8a02, 0x8a12, 0x4c43, 0x4c53,
	0
};

static const u16 bridges_tgl[] = {
	/* Tiger Lake U and Y */
	0x9a02, 0x9a04, 0x9a12, 0x9a14,
	0
};

static const u16 bridges_adl[] = {
	/* Tiger Lake H */
	0x9a36,
	/* Alder Lake */
	0x4601, 0x4602, 0x4609, 0x460a, 0x4614, 0x4617, 0x4618, 0x461b,
	0x461c, 0x4621, 0x4623, 0x4629, 0x4637, 0x463b, 0x4641, 0x4648,
	0x4649, 0x4650, 0x4660, 0x4668, 0x4670,
	/* Raptor Lake */
	0xa700, 0xa701, 0xa702, 0xa703, 0xa704, 0xa705, 0xa706, 0xa707,
	0xa708, 0xa709, 0xa70a, 0xa70b, 0xa715, 0xa716, 0xa717, 0xa718,
	0xa719, 0xa71a, 0xa71b, 0xa71c, 0xa728, 0xa729, 0xa72a,
	/* Meteor Lake */
	0x7d00, 0x7d01, 0x7d02, 0x7d05, 0x7d10, 0x7d14, 0x7d15, 0x7d16,
	0x7d21, 0x7d22, 0x7d23, 0x7d24, 0x7d28,
	0
};
/* clang-format on */

static const struct imc_layout layouts[] = {
	{ "snb", 1, 0x5000, counters_32, bridges_snb },
	{ "tgl", 2, 0x5000, counters_tgl, bridges_tgl },
	{ "adl", 2, 0xd000, counters_adl, bridges_adl },
};

const struct imc_layout *perfrig_imc_layout_by_name(const char *name)
{
	size_t i;

	for (i = 0; i < ARRAY_SIZE(layouts); i++)
		if (!strcmp(layouts[i].name, name))
			return &layouts[i];
	return NULL;
}

const struct imc_layout *perfrig_imc_layout_by_bridge(u16 device_id)
{
	const u16 *id;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(layouts); i++)
		for (id = layouts[i].bridge_ids; *id; id++)
			if (*id == device_id)
				return &layouts[i];
	return NULL;
}

const struct imc_counter *perfrig_imc_counter(const struct imc_layout *layout,
					      u64 standard_config)
{
	const struct imc_counter *counter;

	for (counter = layout->counters; counter->name; counter++)
		if (counter->config == standard_config)
			return counter;
	return NULL;
}

u64 perfrig_imc_standard_config(const struct imc_layout *layout, u64 config)
{
	const struct imc_counter *counter;

	for (counter = layout->counters; counter->name; counter++)
		if (counter->legacy_code && counter->legacy_code == config)
			return counter->config;
	return config;
}
