/* SPDX-License-Identifier: GPL-2.0 */
/* The newest kernel's names, for the kernels that Kbuild finds to lack them. */
#ifndef PERFRIG_COMPAT_H
#define PERFRIG_COMPAT_H

#include <linux/hrtimer.h>
#include <asm/msr.h>
#include <asm/tsc.h>

#ifndef CONFIG_X86_64
#error "perfrig.ko reads x86-64 registers, and builds for no other architecture"
#endif

#ifndef HAVE_HRTIMER_SETUP
#define hrtimer_setup(timer, callback, clock, mode)                            \
	do {                                                                   \
		hrtimer_init(timer, clock, mode);                              \
		(timer)->function = (callback);                                \
	} while (0)
#endif

#ifndef HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#endif

#ifndef HAVE_RDMSRQ_SAFE_ON_CPU
#define rdmsrq_safe_on_cpu rdmsrl_safe_on_cpu
#endif

#endif
