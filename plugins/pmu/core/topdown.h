/* What the top-down tree needs beyond the formulas. Intel's tables have it; others' lack some. */
#ifndef PMU_CORE_TOPDOWN_H
#define PMU_CORE_TOPDOWN_H

#include "formula_text.h"

/* The group that holds the whole tree, on any CPU. */
#define TOPDOWN_GROUP "topdown"

/* False for a node of level 1, and for one whose parent the tables do not tell. */
bool topdown_find_parent(const struct formula_context *context, const struct table_row *node,
                         struct table_row *parent);
/* Whether its slots are useful work, of which more is better. */
bool topdown_is_useful(const char *name);
/* The share in % past which a node is worth a look, where the vendor names none. */
int topdown_usual_threshold(const char *name, uint32_t level);
/* Puts in an empty buffer the event whose samples show where in the code the node's cost arises. */
struct perfrig_error *topdown_add_locator(const struct formula_context *context, const char *name,
                                          struct buffer *spec);

#endif
