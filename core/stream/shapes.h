/* The fields of a results document, version 1. */
#ifndef CORE_STREAM_SHAPES_H
#define CORE_STREAM_SHAPES_H

#include "stream/fields.h"
#include "stream/saved.h"

struct perfrig_error *shapes_read_results(struct arena *arena, json_t *root,
                                          struct perfrig_results *results);

#endif
