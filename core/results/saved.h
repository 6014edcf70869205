/* Reads what the json sink writes; docs/results.md has the format. */
#ifndef CORE_RESULTS_SAVED_H
#define CORE_RESULTS_SAVED_H

#include <perfrig/results.h>

#include "base/error.h"
#include "lib/arena.h"

#define SAVED_SIZE_LIMIT ((size_t)512 << 20)

/* Every run of a document is the start of one of these. */
struct saved_run {
    struct perfrig_run run;
    const struct perfrig_interval *const *intervals;
    size_t interval_count;
};

/*
 * The results live in the arena. Errors name
 * the file and the place in it. The path "-" is standard input.
 */
struct perfrig_error *saved_load(struct arena *arena, const char *path,
                                 const struct perfrig_results **results);
struct perfrig_error *saved_parse(struct arena *arena, const char *name, const char *bytes,
                                  size_t size, const struct perfrig_results **results);

#endif
