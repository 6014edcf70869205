/* Adds up one event of one run by function, into a struct perfrig_profile. */
#ifndef LIB_PROFILE_TALLY_H
#define LIB_PROFILE_TALLY_H

#include <perfrig/record.h>
#include <perfrig/results.h>
#include <perfrig/symbols.h>

#include "lib/buffer.h"
#include "lib/names.h"
#include "lib/pair_map.h"

/* As perfrig_symbol_api.locations. */
typedef struct perfrig_error *(*tally_locate_fn)(void *context, const struct perfrig_frame *frame,
                                                 const struct perfrig_location **locations,
                                                 size_t *count);

struct tally {
    struct perfrig_profile profile; /* without its functions */
    double variance;
    struct names names;
    struct pair_map functions;
    struct pair_map symbols;
    struct map parts;
    struct arena arena;
    struct buffer scratch;
    bool failed; /* memory ran out; it stays set */
};

/* The texts must last until tally_finish. */
void tally_init(struct tally *tally, const char *event, const char *unit, double scale);
void tally_free(struct tally *tally);
/* For exact counts. */
void tally_add_count(struct tally *tally, const char *symbol, const char *library, uint64_t count);
/* Keeps the largest functions. All of the profile is in the arena; NULL without memory. */
const struct perfrig_profile *tally_finish(struct tally *tally, struct arena *arena);

/* A tally for each sampled event of a run. A zeroed one is empty. */
struct tallies {
    VEC(struct tally) all;
    VEC(size_t) of_event;   /* by the recording's index; SIZE_MAX for one that is left out */
    tally_locate_fn locate; /* NULL leaves inlined functions unseen */
    void *context;
    bool failed;
};

typedef VEC(const struct perfrig_profile *) profile_list;

/* Forgets the run before. The recording may be NULL. */
void tallies_begin(struct tallies *tallies, const struct perfrig_recording *recording);
/* Takes its stack, leaf first. The only errors are those of `locate`. */
struct perfrig_error *tallies_add(struct tallies *tallies, const struct perfrig_sample *sample,
                                  const struct perfrig_frame *frames, size_t count);
/* False if memory ran out, now or before. */
bool tallies_finish(struct tallies *tallies, struct arena *arena, profile_list *profiles);
void tallies_free(struct tallies *tallies);

#endif
