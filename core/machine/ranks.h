/* This process's place in a parallel job, as its launcher tells it. */
#ifndef CORE_MACHINE_RANKS_H
#define CORE_MACHINE_RANKS_H

#include "base/error.h"

/* The reason of a count that this rank leaves to another. Checks and merging know it by this. */
#define LEFT_TO_ANOTHER_RANK "another rank on this host counts it"

#define LAUNCH_NAME_SIZE 320

struct rank {
    int32_t number; /* -1 outside a parallel job */
    int32_t local;  /* among the ranks of this host; -1 if unknown */
    uint32_t count; /* 0 if unknown */
};

struct rank rank_find(void);
/* What all ranks of this launch have in common, and no other launch has; or "". */
void rank_name_launch(char name[static LAUNCH_NAME_SIZE]);

/*
 * Of the ranks of this launch and host that ask for the same thing, one gets it: *fd is then a
 * descriptor, and the claim lasts until that is closed. The others get -1.
 */
struct perfrig_error *rank_claim(const char *what, int *fd);

static inline bool rank_has_others(struct rank rank)
{
    return rank.number >= 0 && rank.count != 1;
}

#endif
