/* The core PMUs of this machine, and their rules for groups. */
#ifndef PMU_CORE_PMUS_H
#define PMU_CORE_PMUS_H

#include "common/pmu/sysfs.h"
#include "common/try.h"
#include "tables/tables.h"

#define CORE_PMU_LIMIT 16

struct core {
    const struct perfrig_host *host;
    pmu_list pmus;  /* those with an online CPU: one for each kind of core */
    bool is_hybrid; /* there are several, counting those that are offline */
    char leader[320];

    /* From vendor_open on. An id is as mapfile_find takes it; a table may be NULL. */
    bool has_tables_open;
    struct tables tables;
    const char *ids[CORE_PMU_LIMIT];
    const struct table *table_of_kind[CORE_PMU_LIMIT];
    const struct table *system_table;

    /* For counters.c. */
    struct map counters; /* by type and config: a bit for each counter that can take the event */
    bool knows_surroundings;
    bool has_watchdog;
    bool has_smt;
};

/* With no core PMU there is still one kind, with the events that the CPU would have. */
static inline size_t core_kind_count(const struct core *core)
{
    return MAX(core->pmus.count, 1);
}

/* An event's attr on each PMU that it is wanted on, in the order of core.pmus. */
struct core_event {
    const char *name;
    bool wanted[CORE_PMU_LIMIT];
    bool found[CORE_PMU_LIMIT];
    struct perfrig_encoding encodings[CORE_PMU_LIMIT];
};

struct perfrig_error *core_find_pmus(struct core *core);
/* Sets *reason to why there is no core PMU, or to NULL if there is one. */
struct perfrig_error *core_why_absent(const struct core *core, const char **reason);
/* Fails if there is no core PMU. */
struct perfrig_error *core_require_pmu(const struct core *core);
/* Hands the event to the host. Does nothing if it was found on no PMU. */
struct perfrig_error *core_add_event(const struct core *core, const struct core_event *event,
                                     struct perfrig_resolution *resolution);
struct perfrig_error *core_group_leader(void *self, const struct perfrig_group *group,
                                        const char **spec);

#endif
