/* Functions by their change, as a table. */
#ifndef COMMON_RESULTS_CAUSES_H
#define COMMON_RESULTS_CAUSES_H

#include "common/render/page.h"
#include "lib/profile/changes.h"

/* "+20.10 ms", in the multiple of its unit that suits the size. */
void add_signed_amount(struct buffer *text, double amount, double size, const char *unit);
void causes_add_headings(struct grid *grid, const char *first);
void causes_add_row(struct grid *grid, const struct perfrig_cause *cause);
/* A check's causes or its note; nothing if it has neither. */
void causes_draw(struct page *page, const struct perfrig_results *results,
                 const struct perfrig_check *check);
/* The whole change, and at most so many functions by their own cost and by their total; 0 for all.
 */
void changes_draw(struct page *page, const struct changes *changes, size_t most);

#endif
