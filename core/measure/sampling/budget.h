/* Keeps a sampling policy under its `max_rate`, by switching it off and on. */
#ifndef CORE_MEASURE_SAMPLING_BUDGET_H
#define CORE_MEASURE_SAMPLING_BUDGET_H

#include "lib/macros.h"

/*
 * A token bucket. It fills at nine tenths of the rate and holds one tenth of a second, so no second
 * can exceed the rate. Changing the period would be gentler, but does not reach inherited events.
 */
struct budget {
    double max_rate;
    double share; /* of that rate which is allowed now: losses lower it */
    double tokens;
    uint64_t filled_at_ns;
    bool is_held; /* sampling should be off */
};

struct budget budget_start(uint64_t max_rate, uint64_t now_ns);
/* Adds the allowance for the time that has passed, and lets go of the hold when there is enough. */
void budget_fill(struct budget *budget, uint64_t now_ns);
void budget_back_off(struct budget *budget);

/*
 * Spends the allowance on these records. Samples past it, which the kernel took before it could be
 * stopped, are cut out as if it had been. Returns the size that is left.
 */
size_t budget_admit(struct budget *budget, char *records, size_t size);

#endif
