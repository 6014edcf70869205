/* libpfm4 recognises only the CPU that it runs on, and not which PMU of a hybrid one is which. */
#include <string.h>

#include "common/try.h"
#include "libpfm.h"

#define INTEL "GenuineIntel", 6
#define AMD "AuthenticAMD"
#define ARM "", 0x41

static const struct {
    const char *vendor;
    uint32_t family;
    const char *pmu; /* NULL for any */
    const char *table;
    uint16_t models[8]; /* up to the first 0 */
    uint16_t from, to;  /* or else a range */
    uint8_t from_stepping;
} rows[] = {
    {INTEL, .table = "snb", .models = {0x2a}},
    {INTEL, .table = "snb_ep", .models = {0x2d}},
    {INTEL, .table = "ivb", .models = {0x3a}},
    {INTEL, .table = "ivb_ep", .models = {0x3e}},
    {INTEL, .table = "hsw", .models = {0x3c, 0x45, 0x46}},
    {INTEL, .table = "hsw_ep", .models = {0x3f}},
    {INTEL, .table = "bdw", .models = {0x3d, 0x47, 0x56}},
    {INTEL, .table = "bdw_ep", .models = {0x4f}},
    {INTEL, .table = "skl", .models = {0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6}},
    {INTEL, .table = "clx", .models = {0x55}, .from_stepping = 5},
    {INTEL, .table = "skx", .models = {0x55}},
    {INTEL, .table = "icl", .models = {0x7d, 0x7e, 0x8c, 0x8d, 0xa7}},
    {INTEL, .table = "icx", .models = {0x6a, 0x6c}},
    {INTEL, .table = "spr", .models = {0x8f, 0xcf}},
    {INTEL, .table = "gnr", .models = {0xad, 0xae}},
    {INTEL, "cpu_atom", "adl_grt", .models = {0x97, 0x9a, 0xb7, 0xba, 0xbf}},
    {INTEL, .table = "adl_glc", .models = {0x97, 0x9a, 0xb7, 0xba, 0xbf}},
    {AMD, 0x17, .table = "amd64_fam17h_zen1", .from = 0x00, .to = 0x2f},
    {AMD, 0x17, .table = "amd64_fam17h_zen2", .from = 0x30, .to = 0xff},
    {AMD, 0x19, .table = "amd64_fam19h_zen3", .from = 0x00, .to = 0x0f},
    {AMD, 0x19, .table = "amd64_fam19h_zen4", .from = 0x10, .to = 0x1f},
    {AMD, 0x19, .table = "amd64_fam19h_zen3", .from = 0x20, .to = 0x5f},
    {AMD, 0x19, .table = "amd64_fam19h_zen4", .from = 0x60, .to = 0xaf},
    {AMD, 0x1a, .table = "amd64_fam1ah_zen5", .from = 0x00, .to = 0x4f},
    {ARM, .table = "arm_ac53", .models = {0xd03}},
    {ARM, .table = "arm_ac57", .models = {0xd07}},
    {ARM, .table = "arm_n1", .models = {0xd0c}},
    {ARM, .table = "arm_v1", .models = {0xd40}},
    {ARM, .table = "arm_n2", .models = {0xd49}},
    {ARM, .table = "arm_v2", .models = {0xd4f}},
};

const char *libpfm_table_of(const struct perfrig_cpu_model *model, const char *pmu)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        bool matches = rows[i].to && model->model >= rows[i].from && model->model <= rows[i].to;

        for (size_t j = 0; j < ARRAY_LENGTH(rows[i].models) && rows[i].models[j]; j++)
            matches |= rows[i].models[j] == model->model;
        if (matches && !strcmp(rows[i].vendor, model->vendor) && rows[i].family == model->family &&
            model->stepping >= rows[i].from_stepping && (!rows[i].pmu || !strcmp(rows[i].pmu, pmu)))
            return rows[i].table;
    }
    return NULL;
}
