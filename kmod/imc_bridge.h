/* SPDX-License-Identifier: GPL-2.0 */
/* Asks the host bridge which memory controllers there are, and where. */
#ifndef PERFRIG_IMC_BRIDGE_H
#define PERFRIG_IMC_BRIDGE_H

#include "imc_layout.h"

/*
 * Sets *@layout to NULL and succeeds if there is nothing to count; fails only
 * if the imc_layout parameter asks for something that cannot be had.
 */
int perfrig_imc_discover(const struct imc_layout **layout, u64 *mchbar);

#endif
