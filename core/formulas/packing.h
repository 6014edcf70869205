/* Shares out the events of many formulas among few groups, keeping those of each together. */
#ifndef CORE_FORMULAS_PACKING_H
#define CORE_FORMULAS_PACKING_H

#include "formulas/formulas.h"

/* Events that are to cover the same time. */
struct bundle {
    formula_event_list events;
    const struct formula *formula; /* that needs them; of a group, the first such */
    uint32_t rank;                 /* the highest level of the tree that they serve */
};

typedef VEC(struct bundle) bundle_list;

/* Appends one bundle if all of a formula's events fit a group, and else its own in several. */
struct perfrig_error *packing_add_formula(struct arena *arena, const struct formula *formula,
                                          bundle_list *bundles);
bool bundle_is_within(const struct bundle *bundle, const struct bundle *group);
/* Makes the groups, with the top of the tree in the first. It reorders the bundles. */
struct perfrig_error *packing_make_groups(struct arena *arena, bundle_list *bundles,
                                          bundle_list *groups);

#endif
