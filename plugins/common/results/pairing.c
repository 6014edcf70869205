#include "common/results/pairing.h"

#include <stdbool.h>
#include <string.h>

static bool has_param(const struct perfrig_workload *workload, const struct perfrig_pair *param)
{
    for (size_t i = 0; i < workload->param_count; i++)
        if (!strcmp(workload->params[i]->key, param->key))
            return !strcmp(workload->params[i]->value, param->value);
    return false;
}

static const struct perfrig_workload *with_params_of(const struct perfrig_results *results,
                                                     const char *name,
                                                     const struct perfrig_workload *workload)
{
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *each = results->workloads[i];
        bool fits = !strcmp(each->name, name);

        for (size_t k = 0; fits && k < each->param_count; k++)
            fits = has_param(workload, each->params[k]);
        if (fits)
            return each;
    }
    return NULL;
}

static bool has_one_name(const struct perfrig_results *results)
{
    for (size_t i = 1; i < results->workload_count; i++)
        if (strcmp(results->workloads[i]->name, results->workloads[0]->name) != 0)
            return false;
    return results->workload_count;
}

const struct perfrig_workload *baseline_of(const struct perfrig_results *results,
                                           const struct perfrig_workload *workload,
                                           const char *wanted)
{
    const struct perfrig_results *file = results->baseline;
    const struct perfrig_workload *found = NULL;

    if (!results->workload_count)
        return NULL;
    if (file && !wanted) {
        bool is_plain = has_one_name(file) && has_one_name(results);

        found =
            with_params_of(file, is_plain ? file->workloads[0]->name : workload->name, workload);
        return found && found->param_count == workload->param_count ? found : NULL;
    }
    for (size_t i = 0; wanted && i < results->workload_count; i++)
        if (!strcmp(results->workloads[i]->label, wanted))
            found = results->workloads[i];
    if (!wanted && has_one_name(results))
        found = results->workloads[0];
    else if (!found)
        found = with_params_of(results, wanted ?: results->workloads[0]->name, workload);
    return found == workload ? NULL : found;
}

const struct perfrig_summary *old_summary_of(const struct perfrig_results *results,
                                             const struct perfrig_workload *workload,
                                             const struct perfrig_summary *summary)
{
    const struct perfrig_workload *file =
        results->baseline && summary ? baseline_of(results, workload, NULL) : NULL;

    for (size_t i = 0; file && i < file->summary_count; i++) {
        const struct perfrig_summary *old = file->summaries[i];

        /* Where no zero is in the way of a ratio, what is measured differs. */
        if (old->n && !strcmp(old->name, summary->name) && !strcmp(old->scope, summary->scope) &&
            !strcmp(old->unit, summary->unit) &&
            (summary->baseline || old->min == 0 || summary->min == 0))
            return old;
    }
    return NULL;
}
