/* An event on all instances of a PMU outside the cores, with what sysfs does not tell of them. */
#ifndef COMMON_PMU_INSTANCES_H
#define COMMON_PMU_INSTANCES_H

#include "common/pmu/sysfs.h"

/* As in perf, a name covers its numbered instances, and may leave out "uncore_". */
bool instances_match(const char *name, const char *wanted);
/* Sets the event and its sources. The scale comes on top of sysfs's, and a unit in its place. */
struct perfrig_error *instances_add(const struct perfrig_host *host, const pmu_list *pmus,
                                    const char *terms, double scale, const char *unit,
                                    struct perfrig_resolution *resolution);
/* The error for a PMU that this machine lacks. */
struct perfrig_error *instances_explain_absence(const struct perfrig_host *host, const char *name);
/* Fails if the name is that of an event which only other CPUs' PMUs of this kind have. */
struct perfrig_error *instances_require_optional_event(const struct perfrig_host *host,
                                                       const struct perfrig_sysfs_pmu *pmu,
                                                       const char *name);

#endif
