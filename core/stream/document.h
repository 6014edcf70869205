/* Reads what the json sink writes; docs/results.md has the format. */
#ifndef CORE_STREAM_DOCUMENT_H
#define CORE_STREAM_DOCUMENT_H

#include <perfrig/results.h>

#include "base/arena.h"
#include "base/error.h"

#define DOCUMENT_SIZE_LIMIT ((size_t)512 << 20)

/* Every run of a document is the start of one of these. */
struct document_run {
    struct perfrig_run run;
    const struct perfrig_interval *const *intervals;
    size_t interval_count;
};

/*
 * The results live in the arena. Errors name
 * the file and the place in it. The path "-" is standard input.
 */
struct perfrig_error *document_load(struct arena *arena, const char *path,
                                    const struct perfrig_results **results);
struct perfrig_error *document_parse(struct arena *arena, const char *name, const char *bytes,
                                     size_t size, const struct perfrig_results **results);

#endif
