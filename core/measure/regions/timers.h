/* Times the regions of [region] sections, from the samples that their events write. */
#ifndef CORE_MEASURE_REGIONS_TIMERS_H
#define CORE_MEASURE_REGIONS_TIMERS_H

#include "measure/counters/counters.h"
#include "measure/counters/ring.h"
#include "measure/regions/calls.h"

struct timer_ring {
    struct ring ring;
    int fd;
    int cpu;
    struct buffer taken; /* records that are out of the ring, and not yet paired */
    size_t next;         /* where the first of them is */
};

struct region_timer {
    const struct job_region *region;
    const struct plan_group *group;
    VEC(struct timer_ring) rings;
    struct pair_map kinds; /* of step, by the ids of the events */
    const char *loss;      /* why it has no figures; or NULL */
    struct calls calls;
};

typedef VEC(struct region_timer *) timer_list;

/* In the counters' arena. Close them even after an error. */
struct perfrig_error *timers_open(const struct counters *counters, timer_list *timers);
void timers_close(timer_list *timers);
/* Empties the rings. Call it every few milliseconds. */
struct perfrig_error *timers_collect(const timer_list *timers);
/* While the counters are off, after a pause or at the end: the calls still open have no end. */
struct perfrig_error *timers_settle(const timer_list *timers);

#endif
