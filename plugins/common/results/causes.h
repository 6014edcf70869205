/* Functions by their change, as a table. */
#ifndef COMMON_RESULTS_CAUSES_H
#define COMMON_RESULTS_CAUSES_H

#include "common/render/page.h"
#include "lib/names.h"
#include "lib/profile/changes.h"

/* "+20.10 ms", in the multiple of its unit that suits the size. */
void add_signed_amount(struct buffer *text, double amount, double size, const char *unit);
void causes_add_headings(struct grid *grid, const char *first);
void causes_add_row(struct grid *grid, const struct perfrig_cause *cause);
/* A check's causes or its note; nothing if it has neither. */
void causes_draw(struct page *page, const struct perfrig_results *results,
                 const struct perfrig_check *check);

struct compared_pair {
    struct perfrig_workload old;
    struct perfrig_workload new;
    const char *old_name;
    bool keeps_in_place;
    size_t most_rows; /* in each table; 0 for all */
};

enum pair_outcome {
    PAIR_NOT_COMPARED,
    PAIR_LACKS_NAMES, /* of some library, on one side */
    PAIR_COMPARED
};

/* Those of which the new side has profiles; with `wanted`, only that one. */
void pair_add_events(const struct compared_pair *pair, const char *wanted, struct names *events);
/* Under a title, the whole change and its functions by their own cost and by their total. */
enum pair_outcome pair_draw(struct page *page, const struct compared_pair *pair, const char *event);

#endif
