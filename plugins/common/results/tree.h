/* Metrics that form a tree, such as top-down's: opened where it is flagged, and folded elsewhere.
 */
#ifndef COMMON_RESULTS_TREE_H
#define COMMON_RESULTS_TREE_H

#include "common/render/page.h"
#include "common/results/figures.h"

bool figure_is_in_tree(const struct figure *figure);
/* Draws the workload's trees, each with its bottleneck and the command that finds it in the code.
 */
void tree_draw(struct page *page, const struct figures *figures,
               const struct perfrig_results *results, const struct perfrig_workload *workload);

#endif
