/* Turns what the timers have found into a run's regions and their counts. */
#ifndef CORE_MEASURE_REGIONS_TIMED_H
#define CORE_MEASURE_REGIONS_TIMED_H

#include "measure/regions/region.h"
#include "measure/regions/timers.h"

/* Once the counters are off. *probe_ns keeps the cost of a probe from one run to the next. */
struct perfrig_error *timed_regions_report(const struct plan *plan, const timer_list *timers,
                                           uint64_t *probe_ns, struct arena *arena,
                                           struct region_findings *findings);

#endif
