#include "measure/sampling/budget.h"

#include <math.h>
#include <string.h>

#include <perfrig/record.h>

#include "lib/clock.h"
#include "measure/counters/ring.h"

#define FILL_SHARE 0.9
#define HELD_SECONDS 0.1
#define LEAST_SHARE (1.0 / 64)
#define RECOVERY_A_SECOND 0.1

struct budget budget_start(uint64_t max_rate, uint64_t now_ns)
{
    return (struct budget){.max_rate = (double)max_rate, .share = 1, .filled_at_ns = now_ns};
}

void budget_fill(struct budget *budget, uint64_t now_ns)
{
    double seconds = (double)(now_ns - budget->filled_at_ns) / NS_PER_S;
    double rate = budget->max_rate * budget->share;
    double capacity = fmax(rate * HELD_SECONDS, 1);

    budget->filled_at_ns = now_ns;
    budget->tokens = fmin(budget->tokens + rate * FILL_SHARE * seconds, capacity);
    budget->share = fmin(budget->share + RECOVERY_A_SECOND * seconds, 1);
    if (budget->tokens >= fmax(capacity / 2, 1))
        budget->is_held = false;
}

void budget_back_off(struct budget *budget)
{
    budget->share = fmax(budget->share / 2, LEAST_SHARE);
}

size_t budget_admit(struct budget *budget, char *records, size_t size)
{
    size_t kept = 0;
    bool has_lost = false;

    for (size_t at = 0, next; (next = ring_record_size(records + at, size - at)); at += next) {
        uint32_t type = ring_record_type(records + at);

        has_lost |= type == PERFRIG_RECORD_LOST;
        if (type == PERFRIG_RECORD_SAMPLE && budget->tokens < 1) {
            budget->is_held = true;
            continue;
        }
        budget->tokens -= type == PERFRIG_RECORD_SAMPLE;
        memmove(records + kept, records + at, next);
        kept += next;
    }
    if (has_lost)
        budget_back_off(budget);
    return kept;
}
