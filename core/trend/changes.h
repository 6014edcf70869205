/* Finds the steps and creeps of every series, among values that can be compared. */
#ifndef CORE_TREND_CHANGES_H
#define CORE_TREND_CHANGES_H

#include "base/error.h"
#include "lib/trend.h"

/* The results must have their machines. */
struct perfrig_error *trend_find_changes(struct arena *arena, struct trend *trend);

#endif
