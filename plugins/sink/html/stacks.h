/* A series' samples as text in the page, for scripts/series.js to read. */
#ifndef SINK_HTML_STACKS_H
#define SINK_HTML_STACKS_H

#include "slices.h"

/* The series' share of the page. */
struct allowance {
    size_t frames;
    size_t bytes;
};

/* The number, from 1, of the function that a node or a row stands for. */
size_t place_number(struct names *places, const struct profile_node *node);
/* `places` may have some already. Returns how many of the series' nodes got a frame. */
size_t add_stacks(struct buffer *text, const struct profile_series *series,
                  const struct slices *slices, struct names *places, struct allowance allowance);

#endif
