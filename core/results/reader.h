/* Fills the results' structs from a JSON document, by the tables of lib/results/format.c. */
#ifndef CORE_RESULTS_READER_H
#define CORE_RESULTS_READER_H

#include <jansson.h>

#include "base/error.h"
#include "lib/arena.h"
#include "lib/results/format.h"

/* An error's place is the path to what is wrong, such as "runs[2].wall_ns". */
struct perfrig_error *read_results(struct arena *arena, json_t *root,
                                   struct perfrig_results *results);

#endif
