#include "job/selector.h"

#include "lib/macros.h"

/* A job has fewer; only a results file could have more, and those cannot be selected by. */
#define MOST_PARAMS 64

/* What follows `start` in the text, or NULL. */
static const char *after(const char *text, const char *start)
{
    return text && starts_with(text, start) ? text + strlen(start) : NULL;
}

/* Values may hold commas and brackets, so the text is matched against them and never split. */
static const char *after_param(const char *text, const struct perfrig_workload *workload,
                               uint64_t *fixed)
{
    for (size_t i = 0; i < workload->param_count && i < MOST_PARAMS; i++) {
        const struct perfrig_pair *param = workload->params[i];
        const char *rest = after(after(after(text, param->key), "="), param->value);

        if (rest && (*rest == ',' || !strcmp(rest, "]"))) {
            *fixed |= UINT64_C(1) << i;
            return rest;
        }
    }
    return NULL;
}

/* `fixed` gets a bit for each parameter that the selector names. */
static bool match(const char *selector, const struct perfrig_workload *workload, uint64_t *fixed)
{
    const char *rest = after(selector, workload->name);

    if (!rest || *rest != '[')
        return rest && !*rest;
    while (rest && *rest != ']')
        rest = after_param(rest + 1 + strspn(rest + 1, " "), workload, fixed);
    return rest;
}

bool selector_matches(const char *selector, const struct perfrig_workload *workload)
{
    uint64_t fixed = 0;

    return match(selector, workload, &fixed) || !strcmp(selector, workload->label);
}

static bool has_param(const struct perfrig_workload *workload, const struct perfrig_pair *param)
{
    for (size_t i = 0; i < workload->param_count; i++)
        if (!strcmp(workload->params[i]->key, param->key))
            return !strcmp(workload->params[i]->value, param->value);
    return false;
}

bool selector_pairs(const char *selector, const struct perfrig_workload *baseline,
                    const struct perfrig_workload *other)
{
    uint64_t fixed = 0;

    if (!strcmp(selector, baseline->label))
        return true;
    if (!match(selector, baseline, &fixed))
        return false;
    for (size_t i = 0; i < baseline->param_count; i++)
        if (!(i < MOST_PARAMS && fixed >> i & 1) && !has_param(other, baseline->params[i]))
            return false;
    return true;
}
