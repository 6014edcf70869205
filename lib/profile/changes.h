/* The functions whose cost differs beyond noise. docs/reference/causes.md explains the method. */
#ifndef LIB_PROFILE_CHANGES_H
#define LIB_PROFILE_CHANGES_H

#include "lib/profile/matching.h"

typedef VEC(struct perfrig_cause) cause_list;

/* A zeroed one is empty. Its texts are those of the profiles. */
struct changes {
    struct arena arena;
    profiled_runs sides[SIDE_COUNT];
    bool has_losses;                 /* a run lost more than a trace of its samples */
    bool has_cut_stacks[SIDE_COUNT]; /* more than a trace of them, or nobody counted */
    bool keeps_in_place; /* the time of the C library and the kernel is not their callers' */
    bool leaves_out_waits;

    bool is_exact;
    bool charges_callers; /* with the time of the C library and the kernel */
    bool lacks_callers;   /* there are stacks, but no totals, since a side lacks a file */
    VEC(struct nameless_library) nameless; /* those worth telling of */
    uint32_t met;                          /* any enum perfrig_function_flag of the profiles */
    struct perfrig_cause whole;            /* of the event, without a symbol */
    cause_list own;                        /* the largest increase first, like the next */
    cause_list totals;                     /* with callees; empty without stacks */
};

/* Whatever they say of how to sample. */
bool is_same_event_name(const char *a, const char *b);
/* Takes the runs that ended well and have a profile of the event. False without memory. */
bool changes_add_runs(struct changes *changes, enum side side,
                      const struct perfrig_workload *workload, const char *event);
/* Why the sides cannot be compared, or NULL. */
const char *changes_obstacle(const struct changes *changes);
/* For sides with no obstacle; it may be called again. False without memory. */
bool changes_find(struct changes *changes);
/* A sum of deltas over the whole change; NaN if that is within noise, and far from the sum. */
double changes_share(const struct changes *changes, double sum);
/* What the intervals rest on: "10 runs a side". */
void changes_add_basis(const struct changes *changes, struct buffer *text);
void changes_free(struct changes *changes);

#endif
