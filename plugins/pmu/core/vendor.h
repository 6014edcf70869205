/* The vendors' tables as they apply to this machine, and the events that they name. */
#ifndef PMU_CORE_VENDOR_H
#define PMU_CORE_VENDOR_H

#include "pmus.h"

/* Finds the table of each kind of core, once. All below but vendor_encode need that done. */
struct perfrig_error *vendor_open(struct core *core);
/* Why this CPU has no table, or a damaged one; NULL if it has a whole one. */
struct perfrig_error *vendor_why_lacking(struct core *core, const char **reason,
                                         const char **remedy);

/* Whether a row's PMU is that kind of core. */
bool vendor_is_of_kind(const struct core *core, size_t kind, const char *pmu);
/* Whether it is any kind of core, on this machine or another. */
bool vendor_is_of_cores(const char *pmu);
bool vendor_find_core_event(const struct core *core, size_t kind, const char *name,
                            struct table_row *row);
/* Appends the PMUs of this machine that a row of the uncore is for. */
struct perfrig_error *vendor_find_pmus(const struct core *core, const struct table_row *row,
                                       pmu_list *pmus);
/* Prefers a row whose PMUs are here. Its name is NULL if this CPU's tables have none. */
struct perfrig_error *vendor_find_uncore_event(const struct core *core, const char *name,
                                               struct table_row *row, pmu_list *pmus);

/* `terms` override the table's. Marks nothing as found if there is no such core event. */
struct perfrig_error *vendor_encode(struct core *core, const char *terms, struct core_event *event);
/* Leaves the resolution alone if there is no such uncore event. `pmu` may be NULL. */
struct perfrig_error *vendor_resolve_uncore(struct core *core, const char *pmu, const char *name,
                                            const char *terms,
                                            struct perfrig_resolution *resolution, bool *is_found);
/* Refuses a name that may stand in a file of this CPU's tables which could not be read. */
struct perfrig_error *vendor_check_whole(const struct core *core, const char *name);
/* The backend's explain_formula. It opens the tables itself. */
struct perfrig_error *vendor_explain_metric(void *self, const char *name);
/* Says why a name was not found, unless it looks more like a misspelling. */
struct perfrig_error *vendor_explain(struct core *core, const char *name);
struct perfrig_error *vendor_list(const struct core *core, perfrig_listing_fn visit, void *context);

#endif
