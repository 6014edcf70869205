#include "stream/analysis/checks.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include "job/selector.h"
#include "machine/ranks.h"
#include "stream/analysis/causes.h"
#include "stream/analysis/verdict.h"

/* All checks, evaluated on the runs so far. */
struct judging {
    const struct checks *checks;
    const struct dataset *dataset;
    struct arena arena;
    VEC(struct evaluation) evaluations;
};

static void judging_free(struct judging *judging)
{
    arena_free(&judging->arena);
}

static bool has_workload(const struct store *store, const char *name)
{
    VEC_FOREACH (kept, &store->workloads)
        if (selector_matches(name, &kept->workload))
            return true;
    return false;
}

/* NULL where the check has no baseline, or a workload is that. */
static const char *baseline_path(const struct checks *checks, const struct job_check *section)
{
    if (section->assertion)
        return NULL;
    if (checks->common_path || !section->baseline)
        return checks->common_path;
    return has_workload(checks->store, section->baseline) ? NULL : section->baseline;
}

static struct perfrig_error *keep_verdict(struct checks *checks, const struct perfrig_check *check)
{
    struct store *store = checks->store;
    const struct perfrig_check *kept = store_copy(store, &check_type, check);

    TRY_ALLOC(!store->failed && VEC_PUSH(&store->arena, &checks->verdicts, kept));
    return NULL;
}

static bool is_to_be_judged(const struct checks *checks, const char *name)
{
    VEC_FOREACH (section, &checks->sections)
        if (!strcmp((*section)->name, name))
            return true;
    return false;
}

static bool has_standing_verdict(const struct checks *checks, const struct perfrig_results *outline,
                                 const char *name)
{
    if (checks->common_path || checks->store->metrics_changed ||
        store_section_changed(checks->store, checks->job, "check", name))
        return false;
    for (size_t i = 0; i < outline->check_count; i++)
        if (!strcmp(outline->checks[i]->name, name))
            return true;
    return false;
}

static struct perfrig_error *load(struct checks *checks, const char *path)
{
    if (!path)
        return NULL;
    return baselines_load(&checks->baselines, path, checks->job, &checks->store->results,
                          checks->notices);
}

struct perfrig_error *checks_begin(struct checks *checks, const struct perfrig_results *outline)
{
    TRY(load(checks, checks->common_path));
    VEC_FOREACH (section, &checks->job->checks) {
        if (has_standing_verdict(checks, outline, section->name))
            continue;
        TRY_ALLOC(VEC_PUSH(&checks->store->arena, &checks->sections, section));
        TRY(error_context(load(checks, baseline_path(checks, section)),
                          "the baseline of check '%s'", section->name));
    }
    for (size_t i = 0; i < outline->check_count && !checks->common_path; i++)
        if (!is_to_be_judged(checks, outline->checks[i]->name))
            TRY(keep_verdict(checks, outline->checks[i]));
    return NULL;
}

/* Until it is judged, an evaluation is an error. */
static struct evaluation new_evaluation(const struct job_check *section, const char *workload)
{
    return (struct evaluation){
        .section = section,
        .check = {.name = section->name,
                  .workload = workload,
                  .scope = section->scope,
                  .verdict = PERFRIG_VERDICT_ERROR,
                  .statistic = section->statistic,
                  .ratio = NAN,
                  .ci_low = NAN,
                  .ci_high = NAN,
                  .tolerance = section->assertion ? NAN : section->tolerance,
                  .confidence = section->assertion ? NAN : section->confidence},
    };
}

static struct perfrig_error *add_comparisons(struct judging *judging, struct evaluation evaluation)
{
    const struct job_check *section = evaluation.section;
    const struct perfrig_workload *workload = evaluation.measures->workload;
    const char *path = baseline_path(judging->checks, section);
    const struct measures *baseline = NULL;

    if (path)
        baseline = dataset_counterpart(&baselines_find(judging->checks->baselines, path)->dataset,
                                       judging->dataset, workload);
    else if (section->baseline)
        baseline = dataset_find(judging->dataset, section->baseline, workload);
    evaluation.baseline = baseline;
    evaluation.check.baseline = path ?: baseline ? baseline->workload->label : section->baseline ?: "";

    VEC_FOREACH (name, &section->compare) {
        evaluation.check.measure = *name;
        if (!baseline)
            evaluation.comparison.obstacle = "the baseline has no such workload";
        else
            TRY(comparison_prepare(&judging->arena, evaluation.measures, baseline, *name,
                                   section->scope, &evaluation.comparison));
        TRY_ALLOC(VEC_PUSH(&judging->arena, &judging->evaluations, evaluation));
    }
    return NULL;
}

static bool applies_to(const struct checks *checks, const struct job_check *section,
                       const struct perfrig_workload *workload)
{
    bool is_baseline = section->baseline && selector_matches(section->baseline, workload);

    VEC_FOREACH (name, &section->workloads)
        if (selector_matches(*name, workload))
            return !is_baseline || checks->common_path;
    /* Against another file, the first of a suite of workloads is to be checked like the rest. */
    if (checks->common_path && section->baseline_is_implied)
        is_baseline = false;
    return !section->workloads.count && !is_baseline;
}

static struct perfrig_error *add_error(struct judging *judging, const struct job_check *section,
                                       const char *workload, const char *obstacle)
{
    struct evaluation evaluation = new_evaluation(section, workload);

    evaluation.comparison.obstacle = obstacle;
    TRY_ALLOC(VEC_PUSH(&judging->arena, &judging->evaluations, evaluation));
    return NULL;
}

static struct perfrig_error *add_evaluations(struct judging *judging,
                                             const struct job_check *section)
{
    size_t before = judging->evaluations.count;

    VEC_FOREACH (measures, &judging->dataset->workloads) {
        struct evaluation evaluation = new_evaluation(section, measures->workload->label);

        if (!applies_to(judging->checks, section, measures->workload))
            continue;
        evaluation.measures = measures;
        if (section->assertion)
            TRY_ALLOC(VEC_PUSH(&judging->arena, &judging->evaluations, evaluation));
        else
            TRY(add_comparisons(judging, evaluation));
    }
    VEC_FOREACH (name, &section->workloads)
        if (!has_workload(judging->checks->store, *name))
            TRY(add_error(judging, section, *name, "there is no such workload"));
    if (judging->evaluations.count > before)
        return NULL;
    return add_error(judging, section, section->baseline ?: "",
                     "there is no workload but the baseline");
}

static bool is_left_to_chance(const struct evaluation *evaluation)
{
    return !evaluation->section->assertion && !evaluation->comparison.is_exact;
}

/* `share` is this judging's part of the risk, which its comparisons then split evenly. */
static struct perfrig_error *evaluate_all(struct judging *judging, double share, bool may_unpair)
{
    size_t chances = 0;

    VEC_FOREACH (section, &judging->checks->sections)
        TRY(add_evaluations(judging, *section));
    VEC_FOREACH (evaluation, &judging->evaluations)
        chances += is_left_to_chance(evaluation);
    VEC_FOREACH (evaluation, &judging->evaluations) {
        const struct job_check *section = evaluation->section;
        struct perfrig_check *check = &evaluation->check;
        double risk =
            share * (1 - section->confidence) / (double)(chances + !is_left_to_chance(evaluation));

        if (evaluation->comparison.obstacle)
            check->reason = evaluation->comparison.obstacle;
        else if (section->assertion)
            TRY(verdict_on_assertion(&judging->arena, evaluation));
        else
            TRY(verdict_on_comparison(&judging->arena, evaluation, risk, may_unpair));
        check->is_fatal = check->verdict == PERFRIG_VERDICT_INCONCLUSIVE
                              ? section->inconclusive_fails
                              : check->verdict != PERFRIG_VERDICT_PASS;
    }
    return NULL;
}

static size_t rounds_done(const struct store *store)
{
    size_t rounds = SIZE_MAX;

    VEC_FOREACH (kept, &store->workloads)
        rounds = MIN(rounds, kept->merged.count ?: kept->runs.count);
    return store->workloads.count ? rounds : 0;
}

/* For a failed comparison. */
static const char *own_profile(const struct evaluation *evaluation)
{
    return causes_choose_event(evaluation->measures->workload, evaluation->section,
                               evaluation->check.measure, evaluation->comparison.series->unit);
}

static bool is_failed_comparison(const struct evaluation *evaluation)
{
    return evaluation->check.verdict == PERFRIG_VERDICT_FAIL && evaluation->baseline;
}

static bool wants_profiling(const struct checks *checks, const struct evaluation *evaluation)
{
    return is_failed_comparison(evaluation) && evaluation->section->profile &&
           checks->store->results.origin->is_live && evaluation->comparison.is_interleaved &&
           !own_profile(evaluation);
}

struct perfrig_error *checks_are_decided(struct checks *checks, bool *decided)
{
    CLEANUP(dataset_free) struct dataset dataset = {0};
    CLEANUP(judging_free) struct judging judging = {.checks = checks, .dataset = &dataset};
    size_t rounds = rounds_done(checks->store);
    double share = stats_look_share(rounds);
    bool is_look = share > 0;

    /* The first round spends no risk, so it can decide only what is exact or an error. */
    *decided = false;
    if (!is_look && rounds != 1)
        return NULL;
    TRY(dataset_gather(&dataset, checks->store));
    TRY(evaluate_all(&judging, share, false));
    VEC_FOREACH (evaluation, &judging.evaluations)
        checks->expects_profiling |= wants_profiling(checks, evaluation);
    VEC_FOREACH (evaluation, &judging.evaluations) {
        uint32_t verdict = evaluation->check.verdict;

        if (verdict == PERFRIG_VERDICT_INCONCLUSIVE ||
            !(is_look || verdict == PERFRIG_VERDICT_ERROR || evaluation->comparison.is_exact))
            return NULL;
    }
    *decided = is_look || judging.evaluations.count;
    return NULL;
}

static bool repeats_until_decided(const struct checks *checks)
{
    if (checks->store->results.origin->is_live)
        return checks->job->run.repeat == 0;
    return !strcasecmp(job_setting(&checks->store->results, "run", "repeat") ?: "", "auto");
}

static void warn_of_gaps(const struct checks *checks, const struct evaluation *evaluation,
                         const char *name)
{
    const struct measures *measures = evaluation->measures;
    const struct series *series = measures_find(measures, name, evaluation->check.scope);

    if (series->values.count < measures->run_count && !series->is_exact)
        notices_warn(checks->notices, "%s has a value in only %zu of the %zu runs of %s", name,
                     series->values.count, measures->run_count, evaluation->check.workload);
}

static void warn_of_weakness(const struct checks *checks, const struct evaluation *evaluation)
{
    const struct expr *assertion = evaluation->section->assertion;

    if (evaluation->check.verdict == PERFRIG_VERDICT_ERROR)
        return;
    if (evaluation->runs_needed)
        notices_warn(checks->notices,
                     "check '%s' %s with under %zu runs on each side; raise [run] repeat",
                     evaluation->check.name,
                     isnan(evaluation->check.ci_low) ? "can neither pass nor fail" : "cannot pass",
                     evaluation->runs_needed);
    if (!assertion)
        warn_of_gaps(checks, evaluation, evaluation->check.measure);
    for (size_t i = 0; assertion && i < expr_name_count(assertion); i++)
        warn_of_gaps(checks, evaluation, expr_name(assertion, i));
}

/* The rank that has the count judges the check. */
static void excuse_if_left_to_another(const struct checks *checks, struct perfrig_check *check)
{
    if (check->verdict != PERFRIG_VERDICT_ERROR || checks->store->results.origin->rank < 0 ||
        checks->common_path || !strstr(check->reason, LEFT_TO_ANOTHER_RANK))
        return;
    check->verdict = PERFRIG_VERDICT_INCONCLUSIVE;
    check->is_fatal = false;
}

static struct perfrig_error *find_comparable(const struct measures *measures,
                                             const struct measures *baseline, bool *is_found)
{
    CLEANUP(arena_free) struct arena scratch = {0};
    struct comparison comparison;

    VEC_FOREACH (series, &measures->series) {
        if (!baseline || *is_found || (*series)->is_hidden)
            continue;
        TRY(comparison_prepare(&scratch, measures, baseline, (*series)->name, (*series)->scope,
                               &comparison));
        *is_found = !comparison.obstacle;
    }
    return NULL;
}

/* Without a check that says so, two files that share no measure would seem to agree. */
static struct perfrig_error *require_a_comparison(struct checks *checks,
                                                  const struct dataset *dataset)
{
    static const struct job_check section = {
        .name = "compare", .scope = "total", .tolerance = NAN, .confidence = NAN};
    const struct baseline *file = baselines_find(checks->baselines, checks->common_path);
    struct perfrig_check check = new_evaluation(&section, "any workload").check;
    bool is_found = !file;

    VEC_FOREACH (each, &checks->sections)
        is_found |= !(*each)->assertion;
    VEC_FOREACH (measures, &dataset->workloads)
        if (!is_found)
            TRY(find_comparable(measures,
                                dataset_counterpart(&file->dataset, dataset, measures->workload),
                                &is_found));
    check.is_fatal = true;
    check.reason = "the files have no measure of a workload in common; make both with the same "
                   "job, by `perfrig run -s run.repeat=10 -o json:FILE`";
    return is_found ? NULL : keep_verdict(checks, &check);
}

/* A benchmark that was dropped or renamed would leave the gate unnoticed. */
static void warn_of_dropped_workloads(const struct checks *checks, const struct dataset *dataset)
{
    const struct baseline *file = baselines_find(checks->baselines, checks->common_path);

    for (size_t i = 0; file && i < file->dataset.workloads.count; i++) {
        const struct perfrig_workload *workload = file->dataset.workloads.items[i].workload;

        if (!dataset_counterpart(dataset, &file->dataset, workload))
            notices_warn(checks->notices, "workload '%s' is only in %s", workload->label,
                         file->path);
    }
}

static struct perfrig_error *keep_with_causes(struct checks *checks,
                                              const struct evaluation *evaluation)
{
    struct store *store = checks->store;
    struct perfrig_check *kept = store_copy(store, &check_type, &evaluation->check);
    const char *event = is_failed_comparison(evaluation) ? own_profile(evaluation) : NULL;

    TRY_ALLOC(!store->failed && VEC_PUSH(&store->arena, &checks->verdicts, kept));
    if (event)
        return causes_find(store, kept, event, evaluation->baseline->workload,
                           evaluation->measures->workload, "");
    if (wants_profiling(checks, evaluation))
        TRY_ALLOC(VEC_PUSH(&store->arena, &checks->unexplained,
                           (struct unexplained){kept, evaluation->section->profile}));
    else if (is_failed_comparison(evaluation) && evaluation->section->profile)
        kept->causes_note = "saved runs cannot be profiled afterwards; let both jobs sample";
    return NULL;
}

struct perfrig_error *checks_judge(struct checks *checks, const struct dataset *dataset)
{
    CLEANUP(judging_free) struct judging judging = {.checks = checks, .dataset = dataset};
    struct perfrig_results *results = &checks->store->results;
    bool is_sequence = repeats_until_decided(checks);
    double look_share = is_sequence ? stats_look_share(rounds_done(checks->store)) : 0;

    if (look_share > 0)
        TRY(evaluate_all(&judging, look_share, false));
    else
        TRY(evaluate_all(&judging, is_sequence ? STATS_LAST_LOOK_SHARE : 1, true));
    VEC_FOREACH (evaluation, &judging.evaluations) {
        warn_of_weakness(checks, evaluation);
        excuse_if_left_to_another(checks, &evaluation->check);
        TRY(keep_with_causes(checks, evaluation));
    }
    warn_of_dropped_workloads(checks, dataset);
    TRY(require_a_comparison(checks, dataset));
    results->checks = checks->verdicts.items;
    results->check_count = checks->verdicts.count;
    return NULL;
}

void checks_report(const struct checks *checks)
{
    static const char *const outcomes[] = {
        [PERFRIG_VERDICT_FAIL] = "failed",
        [PERFRIG_VERDICT_INCONCLUSIVE] = "is inconclusive",
        [PERFRIG_VERDICT_ERROR] = "cannot be judged",
    };

    VEC_FOREACH (item, &checks->verdicts) {
        const struct perfrig_check *check = *item;
        bool is_error = check->verdict == PERFRIG_VERDICT_ERROR;

        if (check->is_fatal)
            notices_fail(checks->notices,
                         error_new(is_error ? PERFRIG_UNAVAILABLE : PERFRIG_CHECK_FAILED,
                                   "check '%s' %s for %s%s%s", check->name,
                                   outcomes[check->verdict], check->workload,
                                   *check->reason ? ": " : "", check->reason));
    }
}

void checks_free(struct checks *checks)
{
    baselines_free(checks->baselines);
    checks->baselines = NULL;
}
