/* How far a job has come. */
#ifndef CORE_MEASURE_PROGRESS_H
#define CORE_MEASURE_PROGRESS_H

#include <stdint.h>

struct progress {
    uint64_t runs_done; /* warm-ups included */
    double share_done;
    uint64_t left_ns;
};

#endif
