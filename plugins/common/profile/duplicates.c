#include "common/profile/duplicates.h"

#include <stdbool.h>
#include <string.h>

#define SLOT_BITS 8
/* With any of these, each sample adds something of its own to a profile. */
#define OWN_FIELDS                                                                                 \
    (PERFRIG_FIELD_BRANCH_STACK | PERFRIG_FIELD_STACK_USER | PERFRIG_FIELD_WEIGHT |                \
     PERFRIG_FIELD_WEIGHT_STRUCT)

static inline size_t slot_of(const struct perfrig_sample *sample)
{
    uint64_t sum = sample->ip + (uint32_t)sample->tid + sample->callchain_length;

    /* The first two entries are a marker and the ip. */
    if (sample->callchain_length > 2)
        sum += sample->callchain[2] << 8;
    return (size_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS));
}

static inline bool are_duplicates(const struct perfrig_sample *a, const struct perfrig_sample *b)
{
    return a->ip == b->ip && a->event == b->event && a->pid == b->pid && a->tid == b->tid &&
           a->misc == b->misc && a->callchain_length == b->callchain_length &&
           (!a->callchain_length ||
            !memcmp(a->callchain, b->callchain, a->callchain_length * sizeof(uint64_t)));
}

size_t find_duplicates(const struct perfrig_sample *const *samples, size_t count,
                       struct duplicates sets[static DUPLICATES_AT_ONCE],
                       uint8_t links[static DUPLICATES_AT_ONCE])
{
    uint8_t slots[1 << SLOT_BITS] = {0}; /* a set's index plus 1, or 0 */
    size_t set_count = 0;

    for (size_t i = 0; i < count; i++) {
        const struct perfrig_sample *sample = samples[i];
        uint8_t *slot = &slots[slot_of(sample)];

        links[i] = 0;
        if (*slot && !(sample->fields & OWN_FIELDS) && !sample->call &&
            are_duplicates(sets[*slot - 1].first, sample)) {
            sets[*slot - 1].last_at = links[sets[*slot - 1].last_at] = (uint8_t)i;
            sets[*slot - 1].count++;
            sets[*slot - 1].period += sample->period;
        } else {
            sets[set_count++] = (struct duplicates){sample, 1,          sample->period, samples,
                                                    links,  (uint8_t)i, (uint8_t)i};
            *slot = (uint8_t)set_count;
        }
    }
    return set_count;
}
