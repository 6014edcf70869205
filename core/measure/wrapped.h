/* The pass in which a backend runs the workload under a tool of its own. */
#ifndef CORE_MEASURE_WRAPPED_H
#define CORE_MEASURE_WRAPPED_H

#include "measure/run.h"
#include "measure/runner.h"

/* Runs the workload once more, for all wrapped events of the backend. */
struct perfrig_error *wrapped_measure(struct runner *runner, struct run *run,
                                      const struct backend *backend, bool wants_profiles);

#endif
