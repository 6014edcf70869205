/* SPDX-License-Identifier: GPL-2.0 */
/* The newest kernel's names, supplied for the kernels that lack them. */
#ifndef PERFRIG_COMPAT_H
#define PERFRIG_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/version.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#ifndef CONFIG_X86_64
#error "perfrig.ko reads x86-64 registers, and builds for no other architecture"
#endif

/* A macro, so that it also works where a distribution has backported the call.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
#define hrtimer_setup(timer, callback, clock, mode)                            \
	do {                                                                   \
		hrtimer_init(timer, clock, mode);                              \
		(timer)->function = (callback);                                \
	} while (0)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define rdmsrq_safe	   rdmsrl_safe
#define rdmsrq_safe_on_cpu rdmsrl_safe_on_cpu
#endif

#endif
