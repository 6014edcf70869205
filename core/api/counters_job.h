/* The job behind a program's own counters. */
#ifndef CORE_API_COUNTERS_JOB_H
#define CORE_API_COUNTERS_JOB_H

#include "job/job.h"

/* Its target is the calling thread. Free it even after an error. The arena must outlive it. */
struct perfrig_error *counters_job_load(const char *events, const char *const *settings,
                                        struct arena *arena, struct notices *notices,
                                        struct job **job);

#endif
