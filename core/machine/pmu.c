/* The PMUs that the kernel describes in sysfs. */
#include <string.h>

#include "machine/sysroot.h"

static struct perfrig_error *read_pmu(struct machine *machine, const char *name,
                                      struct perfrig_sysfs_pmu **read)
{
    struct perfrig_sysfs_pmu pmu = {0};
    long type = -1;

    TRY(machine_read_number(machine, &type, PERFRIG_PMU_FOLDER "/%s/type", name));
    if (type < 0)
        return NULL;
    pmu.type = (uint32_t)type;
    TRY_ALLOC(pmu.name = arena_strdup(&machine->arena, name));
    TRY(machine_readf(machine, &pmu.cpumask, PERFRIG_PMU_FOLDER "/%s/cpumask", name));
    TRY(machine_readf(machine, &pmu.cpus, PERFRIG_PMU_FOLDER "/%s/cpus", name));
    TRY_ALLOC(*read = arena_copy(&machine->arena, &pmu, sizeof(pmu)));
    return NULL;
}

struct perfrig_error *machine_pmu(struct machine *machine, const char *name,
                                  const struct perfrig_sysfs_pmu **pmu)
{
    MACHINE_LOCK(machine);
    struct perfrig_sysfs_pmu *found = map_get(&machine->pmus, name, strlen(name));

    if (!found && !strchr(name, '/'))
        TRY(read_pmu(machine, name, &found));
    if (found) {
        void **slot = map_slot(&machine->pmus, name, strlen(name));

        TRY_ALLOC(slot);
        *slot = found;
    }
    *pmu = found;
    return NULL;
}
