/* The registers that have names, and RAPL's units. */
#include <math.h>
#include <string.h>

#include "access.h"

const struct msr msrs[] = {
    {"tsc", 0x10, 0x10, 64, SCOPE_CPU, READING_COUNT,
     .description = "Time-stamp counter, at a constant rate"},
    {"aperf", 0xe8, 0xe8, 64, SCOPE_CPU, READING_COUNT,
     .description = "Actual cycles while not idle"},
    {"mperf", 0xe7, 0xe7, 64, SCOPE_CPU, READING_COUNT,
     .description = "Cycles at the base rate while not idle"},
    {"pperf", 0x64e, 0, 64, SCOPE_CPU, READING_COUNT,
     .description = "Cycles that did productive work"},
    {"smi", 0x34, 0, 32, SCOPE_CPU, READING_COUNT, .description = "System management interrupts"},
    {"ptsc", 0, 0xc0010280, 40, SCOPE_CPU, READING_COUNT,
     .description = "Performance time-stamp counter"},
    {"irperf", 0, 0xc00000e9, 48, SCOPE_CPU, READING_COUNT, .description = "Instructions retired"},
    {"cpu_thermal_margin", 0x19c, 0, THERMAL_WIDTH, SCOPE_CPU, READING_THERMAL,
     .description = "Degrees below the temperature limit"},
    {"energy-pkg", 0x611, 0xc001029b, 32, SCOPE_PACKAGE, READING_ENERGY, "Energy of the package",
     "package"},
    {"energy-cores", 0x639, 0, 32, SCOPE_PACKAGE, READING_ENERGY, "Energy of all cores", "core"},
    {"energy-ram", 0x619, 0, 32, SCOPE_PACKAGE, READING_ENERGY, "Energy of the DRAM", "dram"},
    {"energy-gpu", 0x641, 0, 32, SCOPE_PACKAGE, READING_ENERGY, "Energy of the built-in graphics",
     "uncore"},
    {"energy-psys", 0x64d, 0, 32, SCOPE_PLATFORM, READING_ENERGY, "Energy of the whole platform",
     "psys"},
};

const size_t msr_count = ARRAY_LENGTH(msrs);

/* Intel models on which a domain ignores the units register: a step is 2^-exponent J. */
static const struct {
    const char *name;
    int exponent;
    uint8_t models[10];
} fixed_units[] = {
    {"energy-ram", 16, {0x3f, 0x4f, 0x56, 0x55, 0x6a, 0x6c, 0x57, 0x85}},
    {"energy-psys", 0, {0x8f, 0xcf, 0xad, 0xae}},
};

/* Silvermont and Airmont give their units in another form. */
static const uint8_t other_units[] = {0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5d, 0};

static bool is_intel(const struct perfrig_cpu_model *model)
{
    return !strcmp(model->vendor, "GenuineIntel");
}

static bool is_amd(const struct perfrig_cpu_model *model)
{
    return !strcmp(model->vendor, "AuthenticAMD") || !strcmp(model->vendor, "HygonGenuine");
}

static bool is_intel_model(const struct perfrig_cpu_model *model, const uint8_t *numbers)
{
    for (; is_intel(model) && model->family == 6 && *numbers; numbers++)
        if (*numbers == model->model)
            return true;
    return false;
}

uint32_t msr_address(const struct msr *msr, const struct perfrig_cpu_model *model)
{
    if (is_amd(model) || msr->amd == msr->intel)
        return msr->amd;
    return is_intel(model) ? msr->intel : 0;
}

bool msr_dies_count_apart(const struct perfrig_cpu_model *model)
{
    static const uint8_t cascade_lake[] = {0x55, 0};

    return is_intel_model(model, cascade_lake);
}

uint32_t rapl_units_address(const struct perfrig_cpu_model *model)
{
    if (is_amd(model))
        return 0xc0010299;
    return is_intel(model) && !is_intel_model(model, other_units) ? 0x606 : 0;
}

double rapl_joules(const struct msr *msr, const struct perfrig_cpu_model *model, uint64_t units)
{
    int exponent = (int)(units >> 8 & 0x1f);

    for (size_t i = 0; i < ARRAY_LENGTH(fixed_units); i++)
        if (!strcmp(fixed_units[i].name, msr->name) && is_intel_model(model, fixed_units[i].models))
            exponent = fixed_units[i].exponent;
    return ldexp(1, -exponent);
}
