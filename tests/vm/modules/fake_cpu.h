/* SPDX-License-Identifier: GPL-2.0 */
/*
 * QEMU has no RAPL, and no MSR that faults. Appended to msr_list.h, this puts a
 * CPU that has both behind the module's two ways of reading an MSR.
 */
#include "compat.h"

static inline int fake_rdmsr(unsigned int cpu, u32 address, u64 *value)
{
	switch (address) {
	case 0x606: /* RAPL units: a step of energy is 2^-14 J */
		*value = 0xa0e03;
		return 0;
	case 0x611: /* package and DRAM energy, which tests play in 0x402 */
	case 0x619:
		return rdmsrq_safe(0x402, value);
	case 0xdead:
		return -EIO;
	case 0xbad1: /* as on a hybrid CPU, only some cores have it */
		*value = 1;
		return cpu == 1 ? -EIO : 0;
	default:
		return rdmsrq_safe(address, value);
	}
}

#undef rdmsrq_safe
#undef rdmsrq_safe_on_cpu
#define rdmsrq_safe(address, value)                                            \
	fake_rdmsr(raw_smp_processor_id(), address, value)
#define rdmsrq_safe_on_cpu fake_rdmsr
