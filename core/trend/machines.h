/* Which results come from the same machine. */
#ifndef CORE_TREND_MACHINES_H
#define CORE_TREND_MACHINES_H

#include "base/error.h"
#include "lib/trend.h"

struct perfrig_error *trend_find_machines(struct arena *arena, struct trend *trend);

#endif
