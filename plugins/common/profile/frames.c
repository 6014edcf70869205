#include "common/profile/frames.h"

#include "common/try.h"

#define MOST_PENDING_BYTES (256 << 20)
/* A count and not the reader's progress, so that a report is the same every time. */
#define MOST_SAMPLES_BEFORE_KERNEL_NAMES 4096

struct perfrig_error *frames_add_inlined(struct profile *profile, struct named_sample *named)
{
    const struct perfrig_host *host = profile->host;

    profile->frames.count = profile->locations.count = 0;
    for (const struct perfrig_frame *frame = named->frames; frame < named->frames + named->count;
         frame++) {
        const struct perfrig_location alone = {.symbol = frame->symbol}, *locations = &alone;
        size_t count = 1;

        if (frame->symbol->flags & PERFRIG_SYMBOL_HAS_LINES)
            TRY(host->symbols->locations(host, frame, &locations, &count));
        for (size_t i = 0; i < count; i++)
            TRY_ALLOC(host, VEC_PUSH(NULL, &profile->locations, locations[i]) &&
                                VEC_PUSH(NULL, &profile->frames,
                                         (struct perfrig_frame){locations[i].symbol, frame->address,
                                                                frame->dso_address}));
    }
    named->frames = profile->frames.items;
    named->locations = profile->locations.items;
    named->count = profile->frames.count;
    return NULL;
}

/* NULL without memory. */
static struct pending_stack *add_pending(struct pending_stacks *pending,
                                         struct profile_series *series,
                                         const struct named_sample *named,
                                         const struct perfrig_sample *sample)
{
    size_t size = named->count * sizeof(*named->frames);
    size_t values_size = sample->value_count * sizeof(*sample->values);
    struct pending_stack *stack =
        arena_alloc(&pending->arena, 1, sizeof(*stack) + size + values_size);

    if (!stack || !VEC_PUSH(&pending->arena, &pending->all, stack))
        return NULL;
    stack->series = series;
    stack->sample = (struct perfrig_sample){.event = sample->event,
                                            .fields = sample->fields & PERFRIG_FIELD_TID,
                                            .flags = sample->flags,
                                            .pid = sample->pid,
                                            .tid = sample->tid,
                                            .value_count = sample->value_count};
    if (values_size)
        stack->sample.values = memcpy(stack->frames + named->count, sample->values, values_size);
    stack->named = (struct named_sample){.sample = &stack->sample,
                                         .comm = named->comm,
                                         .frames = memcpy(stack->frames, named->frames, size),
                                         .count = named->count,
                                         .label = named->label};
    pending->bytes += sizeof(*stack) + 2 * size + values_size;
    return stack;
}

/* Readings cannot be summed before it is known whether a filter takes them. */
static bool keep_each(struct profile *profile, struct profile_series *series,
                      const struct named_sample *named)
{
    for (size_t at = named->set->first_at, left = named->samples; left--;) {
        const struct perfrig_sample *sample = named->set->batch[at];
        struct pending_stack *stack = add_pending(&profile->pending, series, named, sample);

        if (!stack)
            return false;
        stack->named.samples = 1;
        stack->named.period = sample->period;
        stack->named.weight = profile->settings.weight == WEIGH_BY_SAMPLES ? 1 : sample->period;
        at = named->set->links[at];
    }
    return true;
}

static bool keep_sum(struct pending_stacks *pending, struct profile_series *series,
                     const struct named_sample *named)
{
    const uint64_t owners[] = {series->index, (uintptr_t)named->comm, (uint32_t)named->sample->tid,
                               named->label};
    LOCAL_BUFFER(key);

    buffer_append(&key, owners, sizeof(owners));
    buffer_append(&key, named->frames, named->count * sizeof(*named->frames));

    struct pending_stack **slot =
        key.failed ? NULL : (void *)map_slot(&pending->by_frames, key.data, key.length);
    if (!slot || (!*slot && !(*slot = add_pending(pending, series, named, named->sample))))
        return false;
    (*slot)->named.samples += named->samples;
    (*slot)->named.period += named->period;
    (*slot)->named.weight += named->weight;
    return true;
}

struct perfrig_error *frames_find(struct profile *profile, struct profile_series *series,
                                  struct named_sample *named, bool *is_kept)
{
    const struct perfrig_host *host = profile->host;
    const struct perfrig_sample *sample = named->sample;
    struct pending_stacks *pending = &profile->pending;
    /* A visitor looks at each wait or call, and only sums are kept. */
    bool is_visited = profile->settings.visit && (sample->wait || sample->call);
    bool may_keep = profile->settings.waits_for_names && !is_visited && !sample->weight &&
                    !sample->ins_lat && !sample->retire_lat &&
                    pending->bytes <= MOST_PENDING_BYTES &&
                    (!sample->value_count || named->set->batch);

    if (may_keep && pending->samples < MOST_SAMPLES_BEFORE_KERNEL_NAMES)
        TRY(host->symbols->quick_stack(host, sample, &named->frames, &named->count, &(int){0}));
    else
        TRY(host->symbols->stack(host, sample, &named->frames, &named->count));
    named->flags = frames_flags(named);
    *is_kept = may_keep && (named->flags & PERFRIG_SYMBOL_PENDING);
    if (!*is_kept)
        return NULL;
    pending->samples += named->samples;
    TRY_ALLOC(host, sample->value_count ? keep_each(profile, series, named)
                                        : keep_sum(pending, series, named));
    return NULL;
}

void pending_stacks_free(struct pending_stacks *pending)
{
    arena_free(&pending->arena);
    map_free(&pending->by_frames);
    *pending = (struct pending_stacks){0};
}
