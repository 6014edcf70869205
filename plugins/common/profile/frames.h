/* A sample's frames on their way into a profile. */
#ifndef COMMON_PROFILE_FRAMES_H
#define COMMON_PROFILE_FRAMES_H

#include "common/profile/duplicates.h"
#include "common/profile/profile.h"

/* A sample with what the host says of it. */
struct named_sample {
    const struct perfrig_sample *sample;
    const struct duplicates *set; /* or NULL */
    const char *comm;             /* only where it is needed */
    const struct perfrig_frame *frames;
    const struct perfrig_location *locations; /* one for each frame, or NULL */
    size_t count;
    uint64_t samples; /* itself and its duplicates */
    uint64_t period;
    uint64_t weight;
    uint64_t label;
    uint32_t flags; /* those of all its symbols */
};

static inline uint32_t frames_flags(const struct named_sample *named)
{
    uint32_t flags = 0;

    for (size_t i = 0; i < named->count; i++)
        flags |= named->frames[i].symbol->flags;
    return flags;
}

/* A stack that waits for the names of the kernel or of generated code. */
struct pending_stack {
    struct profile_series *series;
    struct perfrig_sample sample; /* only its thread and readings */
    struct named_sample named;
    struct perfrig_frame frames[];
};

/* Gives each inlined function a frame. They last until the next call. */
struct perfrig_error *frames_add_inlined(struct profile *profile, struct named_sample *named);
/* Sets the set's frames. One that must wait for names is kept for the run's end instead. */
struct perfrig_error *frames_find(struct profile *profile, struct profile_series *series,
                                  struct named_sample *named, bool *is_kept);
void pending_stacks_free(struct pending_stacks *pending);

#endif
