/*
 * Keeps a probe in a process whose child has ended. The kernel swaps the events of related tasks
 * where it can, and takes a probe out of a process once the event that was made for it is gone,
 * which may then be with the child's end. Calls would go uncounted, with nothing to show it.
 */
#ifndef PMU_PROBE_ANCHORS_H
#define PMU_PROBE_ANCHORS_H

#include <perfrig/pmu.h>

#include "lib/vec.h"

struct anchor {
    int tid;
    uint64_t cookie;
    int fd;
    size_t users;
};

typedef VEC(struct anchor) anchor_list;

/* For an event on a task, with the number of its tracepoint. */
struct perfrig_error *anchors_add(const struct perfrig_host *host, anchor_list *anchors,
                                  const struct perfrig_place *place, uint64_t id,
                                  bool is_return_probe);
void anchors_drop(anchor_list *anchors, const struct perfrig_place *place);

#endif
