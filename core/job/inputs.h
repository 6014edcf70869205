/* Which files a job reads, so that nothing is written over them. */
#ifndef CORE_JOB_INPUTS_H
#define CORE_JOB_INPUTS_H

#include <sys/stat.h>

#include "job/job.h"

/* False for a NULL path, and unless the file is a regular one. */
bool path_leads_to(const char *path, const struct stat *file);
/* As in `./solve data.json`, `--input=data.json` or `if=data.json`. */
bool workload_names_file(const struct job_workload *workload, const struct stat *file);

#endif
