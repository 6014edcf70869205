/* `multiplex = drill`: a pass is left out unless the metric that its groups are under is flagged.
 */
#ifndef CORE_MEASURE_DRILL_H
#define CORE_MEASURE_DRILL_H

#include "measure/run.h"

/* Judges by the passes so far. The events of a pass that is left out get counts that say why. */
struct perfrig_error *drill_skip_pass(struct run *run, size_t pass, bool *is_skipped);

#endif
