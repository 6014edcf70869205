/* The values of `#name` in a job's expressions. */
#ifndef CORE_JOB_CONSTANTS_H
#define CORE_JOB_CONSTANTS_H

#include "job/builder.h"

/* Whether the text starts with a constant's name, and no longer word. */
bool constants_start(const char *text);
/* For struct expr_constants, with a builder as its context. It notes the value for the results. */
struct perfrig_error *constants_find(void *context, const char *name, struct expr_value *value);

#endif
