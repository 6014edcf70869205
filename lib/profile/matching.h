/* Lines up the functions of two builds' profiles, over their runs. */
#ifndef LIB_PROFILE_MATCHING_H
#define LIB_PROFILE_MATCHING_H

#include <perfrig/results.h>

#include "lib/buffer.h"
#include "lib/names.h"
#include "lib/pair_map.h"

enum side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT
};

struct profiled_run {
    const struct perfrig_profile *profile;
    uint32_t repeat;
};

typedef VEC(struct profiled_run) profiled_runs;

/* A library whose names one side lacks. What only the other side names there is one function. */
struct nameless_library {
    const char *library; /* as the side with the names calls it */
    enum side side;      /* that lacks them */
    bool is_whole;       /* it has none at all */
    bool is_large;       /* enough of that side's stacks hold its nameless code to matter */
};

/* Costs are in the event's unit. Their arrays have the old side's runs, and then the new side's. */
struct matched_function {
    struct pair_key key;
    const char *symbol;
    const char *library;                       /* as the new side calls it, if that has it */
    const struct nameless_library *stands_for; /* or NULL */
    double *own;
    double *total;
    double unseen[SIDE_COUNT]; /* what it may cost in a mean run beyond those, having been cut */
    bool is_seen[SIDE_COUNT];
    const char *callees[SIDE_COUNT]; /* whose cost to it rose most towards that side; or NULL */
    double callee_changes[SIDE_COUNT];
};

struct matching {
    const profiled_runs *sides; /* two, neither empty */
    bool charges_callers;       /* with the time of the C library and the kernel; may be unset */
    bool has_cut_stacks[SIDE_COUNT];
    uint32_t left_out;         /* functions with any of these flags */
    struct pair_map functions; /* struct matched_function; its texts are the profiles' */
    VEC(const struct nameless_library *) nameless;
    bool lacks_callers; /* stacks may end in one of those, so the sides' totals are not alike */

    struct arena arena;
    struct names names;
    struct pair_map roles;
    struct pair_map with_own_code;
    struct pair_map shares;
    struct pair_map callees;
    struct buffer scratch;
    bool failed;
};

/* Given the first four members. False without memory. Free it in any case. */
bool matching_make(struct matching *matching);
/* After that: the library in which a function is not compared by itself, or NULL. */
const struct nameless_library *matching_find_nameless(struct matching *matching, const char *symbol,
                                                      const char *library);
/* How it is compared, why, and the remedy. */
void nameless_describe(const struct nameless_library *nameless, struct buffer *text);
void matching_free(struct matching *matching);

#endif
