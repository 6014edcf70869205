/* Turns the names of `[run] metrics` into ordinary [metric] and [group] sections. */
#ifndef CORE_FORMULAS_EXPAND_H
#define CORE_FORMULAS_EXPAND_H

#include "job/job.h"

/* For job_request.add_metrics. */
job_expander formulas_expand;

#endif
