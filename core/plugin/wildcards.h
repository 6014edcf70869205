/* Finds the events that a name with wildcards stands for. */
#ifndef CORE_PLUGIN_WILDCARDS_H
#define CORE_PLUGIN_WILDCARDS_H

#include "job/job.h"

/* For job_request.match_events. */
job_matcher wildcards_match;

#endif
