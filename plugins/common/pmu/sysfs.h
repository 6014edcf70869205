/* What backends need to know about sysfs PMUs, on top of the host's services. */
#ifndef COMMON_PMU_SYSFS_H
#define COMMON_PMU_SYSFS_H

#include <perfrig/pmu.h>

#include "lib/vec.h"

/* What a PMU with a cpumask cannot do. */
#define MACHINE_WIDE_FLAGS                                                                         \
    (PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_NO_SAMPLING | PERFRIG_EVENT_NO_EXCLUDE)

/* A 32-bit count of 64-byte lines cannot wrap twice in this time below 1 TB/s. */
#define NARROW_IMC_READ_NS 250000000

/*
 * The kernel's RAPL driver takes each step of a 32-bit register as signed, and polls only often
 * enough for 200 W. At this period the finest unit, 2^-16 J, is safe up to 3 kW.
 */
#define RAPL_READ_NS UINT64_C(10000000000)

typedef VEC(const struct perfrig_sysfs_pmu *) pmu_list;

void pmu_list_free(pmu_list *list);
#define AUTO_PMU_LIST CLEANUP(pmu_list_free) pmu_list

typedef bool (*pmu_name_filter)(const char *name, const char *wanted);

/* Appends the PMUs whose names pass the filter, or all of them without one. */
struct perfrig_error *sysfs_find_pmus(const struct perfrig_host *host, pmu_name_filter filter,
                                      const char *wanted, pmu_list *list);
/* The length of a PMU's name without the number of its instance. */
size_t sysfs_family_length(const char *name);
/* uncore_imc and uncore_imc_3 are instances of uncore_imc; uncore_imc_free_running_0 is not. */
bool sysfs_is_instance(const char *name, const char *family);
bool sysfs_is_core(const struct perfrig_sysfs_pmu *pmu);
bool sysfs_is_rapl(const struct perfrig_sysfs_pmu *pmu);

/* Reads FOLDER/NAME of a PMU, such as format/umask. *text is NULL if there is none. */
struct perfrig_error *sysfs_read(const struct perfrig_host *host,
                                 const struct perfrig_sysfs_pmu *pmu, const char *folder,
                                 const char *name, const char **text);
/* Visits the names of a PMU's events. */
struct perfrig_error *sysfs_list_events(const struct perfrig_host *host,
                                        const struct perfrig_sysfs_pmu *pmu, perfrig_name_fn visit,
                                        void *context);
/* Whether it has an event of that name, in any letter case. */
struct perfrig_error *sysfs_has_event(const struct perfrig_host *host,
                                      const struct perfrig_sysfs_pmu *pmu, const char *name,
                                      bool *has);

/* Adds a source that opens the attr on that PMU, where sysfs says that it can be opened. */
struct perfrig_error *sysfs_add_source(const struct perfrig_host *host,
                                       struct perfrig_resolution *resolution,
                                       const struct perfrig_sysfs_pmu *pmu,
                                       const struct perfrig_attr *attr, double weight);

#endif
