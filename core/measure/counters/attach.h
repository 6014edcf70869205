/* Opens counters on every thread of a running process, once each, while it may be starting more. */
#ifndef CORE_MEASURE_COUNTERS_ATTACH_H
#define CORE_MEASURE_COUNTERS_ATTACH_H

#include "measure/counters/open_groups.h"

/* Where that cannot be made sure of, *doubt says why. */
struct perfrig_error *attach_threads(struct attempt *attempt, const char **doubt);

#endif
