/* Outcomes, shared by the command, the library and plugins. */
#ifndef PERFRIG_STATUS_H
#define PERFRIG_STATUS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These are also the exit statuses of the perfrig command. */
enum perfrig_status {
    PERFRIG_OK = 0,
    PERFRIG_CHECK_FAILED = 1,
    PERFRIG_BAD_INPUT = 2,       /* wrong usage, job file or input file */
    PERFRIG_UNAVAILABLE = 3,     /* cannot be measured here */
    PERFRIG_WORKLOAD_FAILED = 4, /* a workload or helper failed */
    PERFRIG_SYSTEM_ERROR = 5,    /* output could not be written, or an internal error */
};

/*
 * A status with a place, a cause and a remedy. A function that can fail returns one, or NULL on
 * success. Whoever receives an error owns it, and either returns it or frees it.
 */
struct perfrig_error;

#ifdef __cplusplus
}
#endif

#endif
