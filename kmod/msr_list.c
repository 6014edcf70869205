// SPDX-License-Identifier: GPL-2.0
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/bitfield.h>
#include <linux/cpumask.h>
#include <linux/math.h>
#include <linux/module.h>
#include <asm/cpufeature.h>
#include <asm/processor.h>

#include "compat.h"
#include "msr_list.h"

#define EXTRA_MSRS_MAX 32

#define INTEL BIT(X86_VENDOR_INTEL)
#define AMD   (BIT(X86_VENDOR_AMD) | BIT(X86_VENDOR_HYGON))

/* One step of an energy counter is 2^-exponent J. */
#define INTEL_RAPL_UNITS     0x606
#define AMD_RAPL_UNITS	     0xc0010299
#define RAPL_ENERGY_EXPONENT GENMASK_ULL(12, 8)
#define ENERGY_EXPONENT_MAX  27 /* 5^27 is the last power to fit 64 bits */

struct known_msr {
	const char *name;
	u32 address;
	u8 width;
	u32 vendors;
	u32 energy_units; /* the MSR that gives its step; 0 for a plain count */
	bool may_be_zero;
};

static const struct known_msr known_msrs[] = {
	{ "tsc", MSR_IA32_TSC, 64, INTEL | AMD },
	{ "aperf", 0xe8, 64, INTEL | AMD },
	{ "mperf", 0xe7, 64, INTEL | AMD },
	{ "pperf", 0x64e, 64, INTEL },
	{ "smi", 0x34, 32, INTEL, .may_be_zero = true },
	{ "irperf", 0xc00000e9, 48, AMD },
	{ "energy-pkg", 0x611, 32, INTEL, INTEL_RAPL_UNITS },
	{ "energy-cores", 0x639, 32, INTEL, INTEL_RAPL_UNITS },
	{ "energy-ram", 0x619, 32, INTEL, INTEL_RAPL_UNITS },
	{ "energy-gpu", 0x641, 32, INTEL, INTEL_RAPL_UNITS },
	{ "energy-psys", 0x64d, 32, INTEL, INTEL_RAPL_UNITS },
	{ "energy-pkg", 0xc001029b, 32, AMD, AMD_RAPL_UNITS },
};

/* Intel family 6 models on which a domain ignores the units MSR. */
static const struct {
	u8 model;
	u32 address;
	u8 exponent;
} fixed_energy_steps[] = {
	{ 0x3f, 0x619, 16 }, /* Haswell server */
	{ 0x4f, 0x619, 16 }, /* Broadwell server */
	{ 0x56, 0x619, 16 }, /* Broadwell D */
	{ 0x55, 0x619, 16 }, /* Skylake server */
	{ 0x6a, 0x619, 16 }, /* Ice Lake server */
	{ 0x6c, 0x619, 16 }, /* Ice Lake D */
	{ 0x57, 0x619, 16 }, /* Knights Landing */
	{ 0x85, 0x619, 16 }, /* Knights Mill */
	{ 0x8f, 0x64d, 0 },  /* Sapphire Rapids */
	{ 0xcf, 0x64d, 0 },  /* Emerald Rapids */
	{ 0xad, 0x64d, 0 },  /* Granite Rapids */
	{ 0xae, 0x64d, 0 },  /* Granite Rapids D */
};

/* Intel family 6 models whose units MSR gives 2^exponent microjoules instead.
 */
static const u8 microjoule_models[] = { 0x37, 0x4a, 0x4c, 0x5a };

static char *msr_allow[EXTRA_MSRS_MAX];
static unsigned int msr_allow_count;
module_param_array(msr_allow, charp, &msr_allow_count, 0444);
MODULE_PARM_DESC(msr_allow,
		 "More counter MSRs to allow: 0xADDRESS[:WIDTH],...");

static struct {
	u32 address;
	u8 width;
} allowed[ARRAY_SIZE(known_msrs) + EXTRA_MSRS_MAX];
static unsigned int allowed_count;

static void allow(u32 address, u8 width)
{
	allowed[allowed_count].address = address;
	allowed[allowed_count++].width = width;
}

static bool is_intel_model(u8 model)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_INTEL &&
	       boot_cpu_data.x86 == 6 && boot_cpu_data.x86_model == model;
}

/* The counter's step as 2^-result J, or a negative errno if that is unknown. */
static int energy_exponent(const struct known_msr *msr)
{
	u64 units;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(microjoule_models); i++)
		if (is_intel_model(microjoule_models[i]))
			return -ENODEV;

	for (i = 0; i < ARRAY_SIZE(fixed_energy_steps); i++)
		if (is_intel_model(fixed_energy_steps[i].model) &&
		    fixed_energy_steps[i].address == msr->address)
			return fixed_energy_steps[i].exponent;

	if (rdmsrq_safe(msr->energy_units, &units))
		return -ENODEV;
	units = FIELD_GET(RAPL_ENERGY_EXPONENT, units);
	return units && units <= ENERGY_EXPONENT_MAX ? (int)units : -ENODEV;
}

/* A hypervisor answers 0 for what it does not emulate, rather than faulting. */
static bool works_here(const struct known_msr *msr)
{
	/* The platform's energy counts only on the first socket. */
	unsigned int cpu = cpumask_first(cpu_online_mask);
	unsigned int vendor = boot_cpu_data.x86_vendor;
	u64 value;

	if (msr->address == MSR_IA32_TSC)
		return true;
	if (vendor >= X86_VENDOR_NUM || !(msr->vendors & BIT(vendor)) ||
	    rdmsrq_safe_on_cpu(cpu, msr->address, &value))
		return false;
	return value ||
	       (msr->may_be_zero && !boot_cpu_has(X86_FEATURE_HYPERVISOR));
}

static int add_known(const struct known_msr *msr, struct perfrig_events *events)
{
	char terms[32], scale[32];
	struct perfrig_event_info info = { .name = msr->name, .terms = terms };

	if (!works_here(msr))
		return 0;

	if (msr->energy_units) {
		int exponent = energy_exponent(msr);

		if (exponent < 0)
			return 0;
		/* 2^-n is 5^n * 10^-n: exact, and needs no floating point. */
		snprintf(scale, sizeof(scale), "%llue-%d", int_pow(5, exponent),
			 exponent);
		info.scale = scale;
		info.unit = "Joules";
		info.per_package = true;
	}

	snprintf(terms, sizeof(terms), "addr=0x%x", msr->address);
	allow(msr->address, msr->width);
	return perfrig_events_add(events, &info);
}

static bool parse_extra(const char *text, u32 *address, u8 *width)
{
	char copy[32], *rest = copy;

	/* Without the prefix, 611 could be either of two registers. */
	if (strncasecmp(text, "0x", 2) || strscpy(copy, text, sizeof(copy)) < 0)
		return false;
	if (kstrtou32(strsep(&rest, ":"), 16, address))
		return false;

	*width = 64;
	return !rest || (!kstrtou8(rest, 10, width) && *width && *width <= 64);
}

static int add_extra(const char *text)
{
	unsigned int listed;
	u32 address;
	u64 value;
	u8 width;

	if (!parse_extra(text, &address, &width)) {
		pr_err("msr_allow: '%s' is not 0xADDRESS[:WIDTH], with a width of 1 to 64\n",
		       text);
		return -EINVAL;
	}

	listed = perfrig_msr_list_width(address);
	if (listed && listed != width) {
		pr_err("msr_allow: %#x is already listed, with a width of %u\n",
		       address, listed);
		return -EINVAL;
	}
	if (rdmsrq_safe(address, &value)) {
		pr_err("msr_allow: this CPU has no MSR %#x\n", address);
		return -ENODEV;
	}

	if (!listed)
		allow(address, width);
	return 0;
}

int perfrig_msr_list_init(struct perfrig_events *events)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < ARRAY_SIZE(known_msrs) && !err; i++)
		err = add_known(&known_msrs[i], events);
	for (i = 0; i < msr_allow_count && !err; i++)
		err = add_extra(msr_allow[i]);
	return err;
}

unsigned int perfrig_msr_list_width(u32 address)
{
	unsigned int i;

	for (i = 0; i < allowed_count; i++)
		if (allowed[i].address == address)
			return allowed[i].width;
	return 0;
}

ssize_t perfrig_msr_list_show(char *page)
{
	unsigned int i;
	int length = 0;

	for (i = 0; i < allowed_count; i++)
		length += sysfs_emit_at(page, length, "0x%x %u\n",
					allowed[i].address, allowed[i].width);
	return length;
}
