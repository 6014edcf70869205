/* Reads what the json sink writes; docs/reference/results.md has the format. */
#ifndef CORE_RESULTS_SAVED_H
#define CORE_RESULTS_SAVED_H

#include "base/error.h"
#include "lib/arena.h"
#include "lib/results/format.h"

#define SAVED_SIZE_LIMIT ((size_t)512 << 20)

/*
 * The results live in the arena, and each run is a saved_run. Errors name the file and the place in
 * it. The path "-" is standard input.
 */
struct perfrig_error *saved_load(struct arena *arena, const char *path,
                                 const struct perfrig_results **results);
struct perfrig_error *saved_parse(struct arena *arena, const char *name, const char *bytes,
                                  size_t size, const struct perfrig_results **results);

#endif
