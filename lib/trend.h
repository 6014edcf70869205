/* Measures over a series of results: what the core works out, and what the views show. */
#ifndef LIB_TREND_H
#define LIB_TREND_H

#include <perfrig/sink.h>

#include "lib/buffer.h"
#include "lib/vec.h"

/* Throughout, an index counts the results from 0, in time order. */

struct trend_machine {
    struct perfrig_origin origin; /* its hostname is "" if it stands for many passing hosts */
    size_t number;                /* from 0, in the order of their first results */
    size_t first;
    size_t last;
    size_t result_count;
};

struct trend_result {
    const char *path;
    struct perfrig_origin origin;
    VEC(struct perfrig_pair) tags;
    const struct trend_machine *machine;
    size_t index;
};

/* Values are compared only if they have the same machine and the same method. */
struct trend_point {
    const struct trend_result *result;
    const char *method; /* the event or formula, and all else that decides what the value means */
    const char *unit;
    double value; /* the median of the runs */
    double level; /* without the noise; NaN for an outlier, and where the values are too few */
};

/* A step, or a creep. */
struct trend_change {
    bool is_creep;
    const struct trend_point *from; /* the last at the old level */
    const struct trend_point *to;   /* the first at the new one */
    double before;
    double after;
    double ratio; /* NaN unless before is above 0, and after is not below */
};

struct trend_series {
    const char *workload;
    const char *measure;
    const char *scope;
    uint32_t better;                  /* enum perfrig_direction */
    uint32_t status;                  /* the least certain enum perfrig_count_status */
    VEC(struct trend_point) points;   /* at least one, in time order */
    VEC(struct trend_change) changes; /* likewise, but perhaps none */
};

struct trend_skipped {
    const char *path;
    const char *reason;
};

struct trend {
    VEC(struct trend_result *) results; /* at least one */
    VEC(struct trend_machine *) machines;
    VEC(struct trend_series *) series; /* those of a workload stand together */
    VEC(struct trend_skipped) skipped;
};

/* The module TREND_VIEWS in the plugins' folder exports a list of these, the default first. */
#define TREND_VIEWS "trend-views.module"

struct trend_view {
    const char *name; /* NULL ends the list */
    void (*draw)(const struct trend *trend, const struct perfrig_output_info *output,
                 struct buffer *text);
};

#endif
