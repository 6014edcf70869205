/* The fields of a results document, version 1. */
#ifndef CORE_RESULTS_FORMAT_H
#define CORE_RESULTS_FORMAT_H

#include "results/fields.h"
#include "results/saved.h"

struct perfrig_error *shapes_read_results(struct arena *arena, json_t *root,
                                          struct perfrig_results *results);

#endif
