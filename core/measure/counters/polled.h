/* Counters that their backend reads. */
#ifndef CORE_MEASURE_COUNTERS_POLLED_H
#define CORE_MEASURE_COUNTERS_POLLED_H

#include "measure/counters/counters.h"

/* *refusal gets the backend's error, if this machine cannot have the event after all. */
struct perfrig_error *polled_open(struct counters *counters, struct target *target,
                                  const struct plan_event *event, struct perfrig_error **refusal);
/* With counts false, this only notes where counting starts. A failed read costs that event. */
struct perfrig_error *polled_read(struct counters *counters, bool counts);
void polled_close(struct counters *counters);

#endif
