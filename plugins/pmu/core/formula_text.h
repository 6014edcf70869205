/* Rewrites the expressions of the vendors' tables in the language of jobs. */
#ifndef PMU_CORE_FORMULA_TEXT_H
#define PMU_CORE_FORMULA_TEXT_H

#include "pmus.h"

/* Where a formula is read. */
struct formula_context {
    struct core *core;
    const struct table *table; /* that holds the metrics which it may name */
    size_t kind;               /* of core */
    const struct table_row *row;
    bool is_of_kind; /* it is for that kind of core alone, among several */
};

struct formula_text {
    struct buffer text;
    const char *problem; /* why the text is of no use; or NULL */
    bool needs_whole_machine;
};

/* Appends the translation. Metrics stand in it with their scale taken off, as the tables mean. */
struct perfrig_error *formula_translate(const struct formula_context *context,
                                        const char *expression, struct formula_text *result);
/* Appends a metric's name in a job: cpu_core.tma_retiring, where there are several kinds. */
void formula_add_name(const struct formula_context *context, const char *name, struct buffer *text);
/* The metric of that name for the same PMU, or for all. */
bool formula_find(const struct formula_context *context, const char *name, struct table_row *row);
/* From 1 at the top of the top-down tree; 0 for a metric that is no part of it. */
uint32_t formula_level(const struct table_row *row);
/* As table_scale, but a share in the tree is always in %. */
double formula_scale(const struct table_row *row, const char **unit);
/* Whether that kind of core has an event of that name. */
struct perfrig_error *formula_has_core_event(const struct core *core, size_t kind, const char *name,
                                             bool *has);

#endif
