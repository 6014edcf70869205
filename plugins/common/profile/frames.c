#include "common/profile/frames.h"

#include "common/try.h"

#define MOST_PENDING_BYTES (256 << 20)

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

struct perfrig_error *frames_keep_pending(struct profile *profile, struct profile_series *series,
                                          const struct named_sample *named, bool *is_kept)
{
    const struct perfrig_sample *sample = named->sample;
    size_t size = named->count * sizeof(*named->frames);
    struct pending_stacks *pending = &profile->pending;
    const uint64_t owners[] = {series->index, (uintptr_t)named->comm, (uint32_t)sample->tid,
                               named->label};
    LOCAL_BUFFER(key);

    if (sample->value_count || sample->weight || pending->bytes > MOST_PENDING_BYTES)
        return NULL;
    buffer_append(&key, owners, sizeof(owners));
    buffer_append(&key, named->frames, size);

    struct pending_stack **slot =
        key.failed ? NULL : (void *)map_slot(&pending->by_frames, key.data, key.length);
    TRY_ALLOC(profile->host, slot);
    if (!*slot) {
        struct pending_stack *stack = arena_alloc(&pending->arena, 1, sizeof(*stack) + size);

        TRY_ALLOC(profile->host, stack && VEC_PUSH(&pending->arena, &pending->all, stack));
        stack->series = series;
        stack->sample = (struct perfrig_sample){
            .fields = sample->fields & PERFRIG_FIELD_TID, .pid = sample->pid, .tid = sample->tid};
        stack->named = (struct named_sample){.sample = &stack->sample,
                                             .comm = named->comm,
                                             .frames = memcpy(stack->frames, named->frames, size),
                                             .count = named->count,
                                             .label = named->label};
        pending->bytes += sizeof(*stack) + 2 * size;
        *slot = stack;
    }
    (*slot)->named.samples += named->samples;
    (*slot)->named.period += named->period;
    (*slot)->named.weight += named->weight;
    *is_kept = true;
    return NULL;
}

void pending_stacks_free(struct pending_stacks *pending)
{
    arena_free(&pending->arena);
    map_free(&pending->by_frames);
    *pending = (struct pending_stacks){0};
}
