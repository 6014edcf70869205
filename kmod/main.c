// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

#include "pmus.h"

static int __init perfrig_init(void)
{
	int err = perfrig_msr_init();

	if (err)
		return err;

	err = perfrig_imc_init();
	if (err)
		perfrig_msr_exit();
	return err;
}
module_init(perfrig_init);

static void __exit perfrig_exit(void)
{
	perfrig_imc_exit();
	perfrig_msr_exit();
}
module_exit(perfrig_exit);

MODULE_DESCRIPTION("Perf PMUs for client memory controllers and counter MSRs");
MODULE_LICENSE("GPL");
