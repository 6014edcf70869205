/* Figures with a row for each scope, and a column for each measure. */
#ifndef COMMON_RESULTS_MATRIX_H
#define COMMON_RESULTS_MATRIX_H

#include "common/render/page.h"
#include "common/results/figures.h"

struct matrix {
    /* Picks its figures. A measure gets a column if one of them has a value, or it is `kept`. */
    bool (*takes)(const struct figure *figure, const void *context);
    const void *context;
    const struct names *kept; /* may be NULL */
    const char *time;         /* a first column, for an interval; else NULL */
    const char *corner;       /* the heading of the scopes */
    bool names_workloads;
    int least_width; /* of a column, so that tables which follow each other line up */
};

/* Where the page is too narrow, it draws several tables. Returns how many. */
size_t matrix_draw(struct page *page, const struct figures *figures, const struct matrix *matrix);

#endif
