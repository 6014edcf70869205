/* The metrics that a job can ask for by name: the vendor's, and a few of perfrig's own. */
#ifndef PMU_CORE_FORMULAS_H
#define PMU_CORE_FORMULAS_H

#include "pmus.h"

struct perfrig_error *formulas_list(void *self, perfrig_formula_fn visit, void *context);

#endif
