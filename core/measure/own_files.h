/* Keeps the ranks of a parallel job out of each other's control FIFO and output files. */
#ifndef CORE_MEASURE_OWN_FILES_H
#define CORE_MEASURE_OWN_FILES_H

#include "job/job.h"

/* Gives a copy of the job with this rank's paths. It lives in the arena, and borrows the rest. */
struct perfrig_error *own_files_choose(struct arena *arena, struct notices *notices,
                                       const struct job *job, const struct job **own);
/* Refuses a command whose output would replace one of the job's inputs. */
struct perfrig_error *own_files_check(const struct job *job);

#endif
