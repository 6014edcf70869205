/* Functions by their change, as a table. */
#ifndef COMMON_RESULTS_CAUSES_H
#define COMMON_RESULTS_CAUSES_H

#include "common/render/page.h"

/* "+20.10 ms", in the multiple of its unit that suits the size. */
void add_signed_amount(struct buffer *text, double amount, double size, const char *unit);
void causes_add_headings(struct grid *grid, const char *first);
void causes_add_row(struct grid *grid, const struct perfrig_cause *cause);
/* A check's causes or its note; nothing if it has neither. */
void causes_draw(struct page *page, const struct perfrig_results *results,
                 const struct perfrig_check *check);

#endif
