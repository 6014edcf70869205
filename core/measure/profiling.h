/* Extra rounds after the verdict, which sample the workloads of failed checks to find causes. */
#ifndef CORE_MEASURE_PROFILING_H
#define CORE_MEASURE_PROFILING_H

#include "measure/schedule.h"

/* After the schedule has run whole. What keeps it from sampling is told in the checks' notes. */
struct perfrig_error *profiling_run(const struct schedule *gated, const struct services *services);

#endif
