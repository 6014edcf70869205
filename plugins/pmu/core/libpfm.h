/* libpfm4, loaded on first need: linking it would double perfrig's start-up time. */
#ifndef PMU_CORE_LIBPFM_H
#define PMU_CORE_LIBPFM_H

#include <stdbool.h>

#include <perfmon/pfmlib_perf_event.h>
#include <perfrig/machine.h>

struct libpfm {
    __typeof__(pfm_initialize) *initialize;
    __typeof__(pfm_strerror) *strerror;
    __typeof__(pfm_get_pmu_info) *get_pmu_info;
    __typeof__(pfm_get_event_next) *get_event_next;
    __typeof__(pfm_get_event_info) *get_event_info;
    __typeof__(pfm_get_event_attr_info) *get_event_attr_info;
    __typeof__(pfm_get_os_event_encoding) *get_os_event_encoding;
};

/* False if it is not installed. `for_other_cpus` lets it encode for CPUs that are not here. */
bool libpfm_load(struct libpfm *pfm, bool for_other_cpus);

/* libpfm4's name for the event table of that PMU on that CPU; NULL if unknown. */
const char *libpfm_table_of(const struct perfrig_cpu_model *model, const char *pmu);

#endif
