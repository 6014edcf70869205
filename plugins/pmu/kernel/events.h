/* The three kinds of event that the kernel describes by itself. */
#ifndef PMU_KERNEL_EVENTS_H
#define PMU_KERNEL_EVENTS_H

#include <perfrig/pmu.h>

#include "common/try.h"

/* Sets the event of a single source that needs no hardware counter. */
struct perfrig_error *resolve_in_software(const struct perfrig_host *host,
                                          struct perfrig_resolution *resolution,
                                          const char *instance, const struct perfrig_attr *attr,
                                          uint32_t flags, const char *unit);

/* False if no software event has that name. */
bool software_parse(const char *name, struct perfrig_attr *attr);
const char *software_name(const struct perfrig_attr *attr);
struct perfrig_error *software_resolve(const struct perfrig_host *host,
                                       const struct perfrig_attr *attr,
                                       struct perfrig_resolution *resolution);
/* What stands between the slashes of software/.../. */
struct perfrig_error *software_resolve_terms(const struct perfrig_host *host, const char *terms,
                                             struct perfrig_resolution *resolution);
struct perfrig_error *software_list(perfrig_listing_fn visit, void *context);

/* The name is "system:event". */
struct perfrig_error *tracepoint_resolve(const struct perfrig_host *host, const char *name,
                                         struct perfrig_resolution *resolution);
struct perfrig_error *tracepoint_list(const struct perfrig_host *host, perfrig_listing_fn visit,
                                      void *context);

struct perfrig_error *pmus_resolve(const struct perfrig_host *host, const struct perfrig_spec *spec,
                                   struct perfrig_resolution *resolution);
/* Leaves the resolution alone if no PMU but a core one has an event of that name. */
struct perfrig_error *pmus_resolve_name(const struct perfrig_host *host, const char *name,
                                        struct perfrig_resolution *resolution);
struct perfrig_error *pmus_list(const struct perfrig_host *host, perfrig_listing_fn visit,
                                void *context);

/* off_cpu.c */
bool off_cpu_has(const char *name);
struct perfrig_error *off_cpu_resolve(const struct perfrig_host *host, const char *name,
                                      struct perfrig_resolution *resolution);
struct perfrig_error *off_cpu_list(perfrig_listing_fn visit, void *context);

#endif
