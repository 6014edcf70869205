/* The metrics behind the ready jobs, which have the same names on every vendor's CPUs. */
#ifndef PMU_CORE_OWN_FORMULAS_H
#define PMU_CORE_OWN_FORMULAS_H

#include "pmus.h"

/* They follow the vendor's, since of two formulas with one name the first counts. */
struct perfrig_error *own_formulas_list(struct core *core, perfrig_formula_fn visit, void *context);

#endif
