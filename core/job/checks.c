/* Metrics and checks. */
#include "job/selector.h"
#include "job/steps.h"

static struct perfrig_error *build_metric(struct builder *builder, const struct section *section)
{
    static const char *const computing_keys[] = {"range", "threshold", "level", "description"};
    struct job_metric metric = {
        .place = section_place(section, "expr"), .name = section->name, .unit = ""};

    TRY(builder_read(builder, section, &metric));
    if (metric.extract && !builder->request->is_replay && !builder->job->workloads.count)
        return error_at(bad_input("'extract' reads a workload's output, and there is no workload"),
                        section_place(section, "extract"));
    if (metric.parent && metric.level < 2)
        return error_at(bad_input("a metric with a parent needs a level of 2 or more"),
                        section_place(section, "parent"));
    for (size_t i = 0; i < ARRAY_LENGTH(computing_keys) && metric.extract; i++)
        if (section_get(section, computing_keys[i]))
            return error_at(bad_input("'%s' goes with 'expr', and has no effect on 'extract'",
                                      computing_keys[i]),
                            section_place(section, computing_keys[i]));
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->metrics, metric));
    return NULL;
}

static size_t count_selected(const struct job *job, const char *selector)
{
    size_t count = 0;

    VEC_FOREACH (each, &job->workloads) {
        const struct perfrig_pair *params[JOB_PARAMS];
        const struct perfrig_workload workload = {.name = each->name,
                                                  .label = each->label,
                                                  .params = params,
                                                  .param_count = each->params.count};

        for (size_t i = 0; i < each->params.count; i++)
            params[i] = &each->params.items[i];
        count += selector_matches(selector, &workload);
    }
    return count;
}

/* The first workload of the sweep that a text such as `sort[threads=4]` starts with, or NULL. */
static const struct job_workload *find_sweep(const struct job *job, const char *text)
{
    size_t length = strcspn(text, "[");

    VEC_FOREACH (workload, &job->workloads)
        if (workload->params.count && !strncmp(workload->name, text, length) &&
            !workload->name[length])
            return workload;
    return NULL;
}

static struct perfrig_error *no_workload(const struct builder *builder, struct perfrig_error *error,
                                         const char *name)
{
    const struct job_workload *sweep = find_sweep(builder->job, name);
    struct spelling spelling = {.word = name};

    if (sweep)
        return error_remedy(error, "name values that it has, as in \"%s\"", sweep->label);
    SECTION_FOREACH (section, builder->document, KIND_WORKLOAD)
        spelling_offer(&spelling, section->name);
    return text_suggest(error, &spelling);
}

static struct perfrig_error *check_workloads(const struct builder *builder,
                                             const struct job_check *check)
{
    VEC_FOREACH (name, &check->workloads) {
        if (!count_selected(builder->job, *name))
            return no_workload(builder, bad_input("there is no [workload %s]", *name), *name);
        if (check->baseline && !strcmp(check->baseline, *name))
            return bad_input("%s would be compared with itself", *name);
    }
    return NULL;
}

static struct perfrig_error *nothing_to_compare(const struct job *job, const char *baseline)
{
    struct perfrig_error *error =
        baseline ? bad_input("there is no other workload to compare with %s", baseline)
                 : bad_input("'compare' needs a baseline");

    if (job->workloads.count < 2)
        return error_remedy(error, "set 'baseline' to a results file, or add a second [workload]");
    return error_remedy(error,
                        "set 'baseline' to a results file, or to a part of the sweep such as %s",
                        job->workloads.items->label);
}

static struct perfrig_error *settle_baseline(const struct builder *builder, struct job_check *check)
{
    const struct document *document = builder->document;
    const struct job *job = builder->job;

    check->baseline_is_implied = !check->baseline && document_count(document, KIND_WORKLOAD) > 1;
    if (check->baseline_is_implied)
        check->baseline = document_first(document, KIND_WORKLOAD)->name;
    if (builder->request->is_replay)
        return NULL;
    if (!check->baseline)
        return nothing_to_compare(job, NULL);

    size_t selected = count_selected(job, check->baseline);
    if (selected)
        return selected < job->workloads.count ? NULL : nothing_to_compare(job, check->baseline);

    /* What looks like a path is opened later, by whoever can say what is wrong with the file. */
    bool is_like_path = strpbrk(check->baseline, "./") && !find_sweep(job, check->baseline);
    if (is_like_path || !access(check->baseline, F_OK))
        return NULL;
    return no_workload(
        builder, bad_input("the baseline '%s' is neither a workload nor a file", check->baseline),
        check->baseline);
}

static struct perfrig_error *settle_scope(struct arena *arena, struct job_check *check)
{
    size_t length = strcspn(check->scope, ":");
    const char *rest = check->scope + length;
    const char *word = arena_strndup(arena, check->scope, length);
    unsigned position;

    TRY_ALLOC(word && (word = text_lower(arena, word)));
    TRY(error_context(text_choose("total|cpu|core|socket|thread|instance|region", word, &position),
                      "scope"));
    if (position ? strlen(rest) < 2 : *rest)
        return error_remedy(
            bad_input("'%s' is not a scope", check->scope),
            "write total, cpu:3, core:0.2, socket:0, thread:TID, instance:PMU or region:NAME");
    TRY_ALLOC(check->scope = arena_printf(arena, "%s%s", word, rest));
    return NULL;
}

static struct perfrig_error *settle_profile(struct job_check *check)
{
    if (check->profile && !strcasecmp(check->profile, "no"))
        check->profile = NULL;
    if (check->profile && (!*check->profile || !strcasecmp(check->profile, "yes")))
        return error_remedy(bad_input("'profile' names the event to sample"),
                            "write it as for -e, or write no");
    return NULL;
}

static struct perfrig_error *build_check(struct builder *builder, const struct section *section)
{
    static const char *const comparison_keys[] = {"baseline", "tolerance", "confidence",
                                                  "inconclusive", "profile"};
    struct job_check check = {.name = section->name};

    TRY(builder_read(builder, section, &check));
    check.place = section_place(section, check.assertion ? "assert" : "compare");
    for (size_t i = 0; i < ARRAY_LENGTH(comparison_keys) && check.assertion; i++)
        if (section_get(section, comparison_keys[i]))
            return error_at(bad_input("'%s' goes with 'compare', and has no effect on 'assert'",
                                      comparison_keys[i]),
                            section_place(section, comparison_keys[i]));
    TRY(error_at(settle_profile(&check), section_place(section, "profile")));
    if (!check.assertion)
        TRY(error_at(settle_baseline(builder, &check), section_place(section, "baseline")));
    if (!builder->request->is_replay)
        TRY(error_at(check_workloads(builder, &check), section_place(section, "workload")));
    TRY(error_at(settle_scope(builder->arena, &check), section_place(section, "scope")));
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->checks, check));
    return NULL;
}

struct perfrig_error *build_checks(struct builder *builder)
{
    SECTION_FOREACH (section, builder->document, KIND_METRIC)
        TRY(build_metric(builder, section));
    SECTION_FOREACH (section, builder->document, KIND_CHECK)
        TRY(build_check(builder, section));
    return NULL;
}
