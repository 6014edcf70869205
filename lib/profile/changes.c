#include "lib/profile/changes.h"

#include <math.h>

#include "lib/student.h"

#define RISK 0.01        /* that any interval misses: half for own costs, and half for totals */
#define FEWEST_PAIRS 8   /* with fewer, pairing costs more freedom than it removes drift */
#define POOLED_FREEDOM 4 /* what all functions' scatter is taken to tell of one's */
#define FEWEST_SAMPLES 5 /* for a function's scatter to tell anything */
#define MOST_FREEDOM 200
#define MOST_SHARE_OF_NOISE 2
#define TRACE_OF_LOSS 0.01

/* Of the difference between two sides' mean runs. */
struct estimate {
    double before;
    double delta;
    double observed; /* its variance, by the repeats */
    double sampling; /* and by sampling alone */
    double freedom;  /* of the observed one; 0 with one run a side */
    double span[2];  /* from the extreme runs */
};

struct judge {
    const struct changes *changes;
    size_t counts[SIDE_COUNT];
    bool is_paired;
    double resolution;
    double dispersion; /* how much more than by sampling a typical function varies */
    double risk;
    double limits[MOST_FREEDOM / 2 + 1]; /* by half the freedom; 0 until needed */
};

/* Without the modifiers that say only how to sample, as in cycles:ppp and cycles:S. */
static size_t event_length(const char *name)
{
    const char *colon = strrchr(name, ':');

    return colon && !colon[1 + strspn(colon + 1, "pPS")] ? (size_t)(colon - name) : strlen(name);
}

bool is_same_event_name(const char *a, const char *b)
{
    return event_length(a) == event_length(b) && !strncmp(a, b, event_length(a));
}

static const struct perfrig_profile *run_profile(const struct perfrig_run *run, const char *event)
{
    for (size_t i = 0; i < run->profile_count; i++)
        if (!strcmp(run->profiles[i]->event, event))
            return run->profiles[i];
    for (size_t i = 0; i < run->profile_count; i++)
        if (is_same_event_name(run->profiles[i]->event, event))
            return run->profiles[i];
    return NULL;
}

bool changes_add_runs(struct changes *changes, enum side side,
                      const struct perfrig_workload *workload, const char *event)
{
    /* Ranks are not repeats. */
    for (size_t i = 0; i < workload->run_count && !workload->merged_count; i++) {
        const struct perfrig_run *run = workload->runs[i];
        const struct perfrig_sample_totals *samples = run->samples;
        struct profiled_run kept = {run_profile(run, event), run->repeat};

        if (!kept.profile || (run->flags & (PERFRIG_RUN_FAILED | PERFRIG_RUN_INTERRUPTED)))
            continue;
        if (!VEC_PUSH(&changes->arena, &changes->sides[side], kept))
            return false;
        changes->has_cut_stacks[side] |=
            !samples || !samples->has_truncated_stacks ||
            (double)samples->truncated_stacks > TRACE_OF_LOSS * (double)samples->count;
        if (samples && !(kept.profile->flags & PERFRIG_PROFILE_EXACT))
            changes->has_losses |= samples->throttled ||
                                   (double)samples->lost > TRACE_OF_LOSS * (double)samples->count;
    }
    return true;
}

const char *changes_obstacle(const struct changes *changes)
{
    const profiled_runs *old = &changes->sides[SIDE_OLD], *new = &changes->sides[SIDE_NEW];

    if (!old->count || !new->count)
        return old->count ? "no run that ended well has a profile of it"
                          : "the baseline has no profile of it";
    if (strcmp(old->items->profile->unit, new->items->profile->unit) != 0)
        return "the baseline has it in another unit";
    if ((old->items->profile->flags ^ new->items->profile->flags) & PERFRIG_PROFILE_EXACT)
        return "it was sampled on one side, and simulated on the other";
    return NULL;
}

struct moments {
    double mean;
    double variance; /* of one value; 0 if there is only one */
    double least;
    double most;
};

/* Of the values, less their partners unless that is NULL. */
static struct moments moments_of(const double *values, const double *partners, size_t count)
{
    struct moments found = {.least = INFINITY, .most = -INFINITY};

    for (size_t i = 0; i < count; i++) {
        double value = values[i] - (partners ? partners[i] : 0), step = value - found.mean;

        found.mean += step / (double)(i + 1);
        found.variance += step * (value - found.mean) / (double)MAX(count - 1, 1);
        found.least = fmin(found.least, value);
        found.most = fmax(found.most, value);
    }
    return found;
}

static struct estimate estimate_of(const struct judge *judge, const double *costs)
{
    size_t old_count = judge->counts[SIDE_OLD], new_count = judge->counts[SIDE_NEW];
    double m = (double)old_count, n = (double)new_count;
    struct moments old = moments_of(costs, NULL, old_count);
    struct moments new = moments_of(costs + old_count, NULL, new_count);
    struct estimate estimate = {
        .before = old.mean,
        .delta = new.mean - old.mean,
        .sampling = judge->resolution *(old.mean / m + new.mean / n),
        .span = {new.least - old.most, new.most - old.least},
    };

    if (judge->is_paired) {
        estimate.observed = moments_of(costs + old_count, costs, new_count).variance / n;
        estimate.freedom = n - 1;
    } else if (old_count == 1 || new_count == 1) {
        estimate.observed = (old.variance + new.variance) * (1 / m + 1 / n);
        estimate.freedom = m + n - 2;
    } else {
        double a = old.variance / m, b = new.variance / n;

        estimate.observed = a + b;
        estimate.freedom =
            a + b > 0 ? pow(a + b, 2) / (a * a / (m - 1) + b * b / (n - 1)) : m + n - 2;
    }
    return estimate;
}

static double margin_of(struct judge *judge, const struct estimate *estimate)
{
    size_t freedom = estimate->freedom > 0
                         ? (size_t)fmin(estimate->freedom + POOLED_FREEDOM, MOST_FREEDOM)
                         : MOST_FREEDOM;
    double *limit = &judge->limits[freedom / 2];

    if (*limit == 0)
        *limit = student_limit(freedom, judge->risk);
    return *limit * sqrt(fmax(estimate->observed, judge->dispersion * estimate->sampling));
}

static struct perfrig_cause judge_costs(struct judge *judge, const double *costs)
{
    struct estimate estimate = estimate_of(judge, costs);
    bool is_exact = judge->changes->is_exact;
    double margin = is_exact ? 0 : margin_of(judge, &estimate);

    return (struct perfrig_cause){
        .unit = judge->changes->sides[SIDE_NEW].items->profile->unit,
        .delta = estimate.delta,
        .ci_low = is_exact ? estimate.span[0] : estimate.delta - margin,
        .ci_high = is_exact ? estimate.span[1] : estimate.delta + margin,
        .before = estimate.before,
    };
}

static struct perfrig_cause
judge_function(struct judge *judge, const struct matched_function *function, const double *costs)
{
    struct perfrig_cause cause = judge_costs(judge, costs);
    enum side towards = cause.delta > 0 ? SIDE_NEW : SIDE_OLD;

    cause.symbol = function->symbol;
    cause.library = function->library;
    cause.ci_low -= function->unseen[SIDE_OLD];
    cause.ci_high += function->unseen[SIDE_NEW];
    if (costs == function->own && function->callee_changes[towards] > fabs(cause.delta) / 2)
        cause.callee = function->callees[towards];
    if (!function->is_seen[SIDE_OLD] && function->unseen[SIDE_OLD] == 0)
        cause.flags |= PERFRIG_CAUSE_NEW;
    if (!function->is_seen[SIDE_NEW] && function->unseen[SIDE_NEW] == 0)
        cause.flags |= PERFRIG_CAUSE_GONE;
    return cause;
}

static bool is_beyond_noise(const struct perfrig_cause *cause)
{
    return cause->ci_low > 0 || cause->ci_high < 0;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static bool find_dispersion(struct judge *judge, const struct matching *matching)
{
    AUTO_FREE double *ratios = calloc(matching->functions.count + 1, sizeof(*ratios));
    double runs = (double)MIN(judge->counts[SIDE_OLD], judge->counts[SIDE_NEW]);
    size_t count = 0;

    if (!ratios)
        return false;
    for (size_t i = 0; i < matching->functions.count; i++) {
        const struct matched_function *function = pair_map_at(&matching->functions, i);
        struct estimate estimate = estimate_of(judge, function->own);

        if (estimate.sampling > FEWEST_SAMPLES * pow(judge->resolution / runs, 2))
            ratios[count++] = estimate.observed / estimate.sampling;
    }
    qsort(ratios, count, sizeof(*ratios), by_value);
    judge->dispersion = fmax(ratios[count ? (count - 1) / 2 : 0], 1);
    return true;
}

static int by_delta(const void *left, const void *right)
{
    const struct perfrig_cause *a = left, *b = right;

    return by_value(&b->delta, &a->delta)
               ?: by_value(&a->before, &b->before)
               ?: strcmp(a->symbol, b->symbol) ?: strcmp(a->library, b->library);
}

static void remove_cause(cause_list *list, const char *symbol, const char *library)
{
    VEC_FOREACH (cause, list)
        if (cause->symbol == symbol && cause->library == library) {
            *cause = list->items[--list->count];
            return;
        }
}

/*
 * Without DWARF, inlining shows as a function that is gone and another that gains as much, while
 * its total stays. Neither has changed. The same holds in reverse.
 */
static void drop_inlining(struct changes *changes, const struct perfrig_cause *own,
                          const struct perfrig_cause *total)
{
    uint32_t wanted = own->delta > 0 ? PERFRIG_CAUSE_GONE : PERFRIG_CAUSE_NEW;

    if (own->flags || !is_beyond_noise(own) || is_beyond_noise(total) ||
        fabs(total->delta) > fabs(own->delta) / 2)
        return;
    VEC_FOREACH (other, &changes->own) {
        struct perfrig_cause partner = *other;

        if (!(partner.flags & wanted) || own->ci_low + partner.ci_low > 0 ||
            own->ci_high + partner.ci_high < 0)
            continue;
        remove_cause(&changes->own, own->symbol, own->library);
        remove_cause(&changes->own, partner.symbol, partner.library);
        remove_cause(&changes->totals, partner.symbol, partner.library);
        return;
    }
}

static bool judge_functions(struct changes *changes, struct judge *judge,
                            const struct matching *matching, bool has_stacks)
{
    for (size_t i = 0; i < matching->functions.count; i++) {
        const struct matched_function *function = pair_map_at(&matching->functions, i);
        struct perfrig_cause own = judge_function(judge, function, function->own);
        struct perfrig_cause total = judge_function(judge, function, function->total);

        if (is_beyond_noise(&own) && !VEC_PUSH(&changes->arena, &changes->own, own))
            return false;
        if (function->stands_for && (function->stands_for->is_large || is_beyond_noise(&own)) &&
            !VEC_PUSH(&changes->arena, &changes->nameless, *function->stands_for))
            return false;
        /* Functions call each other, so their totals have no sum. */
        if (has_stacks && !function->stands_for && is_beyond_noise(&total) &&
            !VEC_PUSH(&changes->arena, &changes->totals, total))
            return false;
    }
    for (size_t i = 0; has_stacks && i < matching->functions.count; i++) {
        const struct matched_function *function = pair_map_at(&matching->functions, i);
        struct perfrig_cause own = judge_function(judge, function, function->own);
        struct perfrig_cause total = judge_function(judge, function, function->total);

        if (!function->stands_for)
            drop_inlining(changes, &own, &total);
    }
    if (changes->own.count)
        qsort(changes->own.items, changes->own.count, sizeof(struct perfrig_cause), by_delta);
    if (changes->totals.count)
        qsort(changes->totals.items, changes->totals.count, sizeof(struct perfrig_cause), by_delta);
    return true;
}

static bool are_paired(const profiled_runs *old, const profiled_runs *new)
{
    for (size_t i = 0; i < MIN(old->count, new->count); i++)
        if (old->items[i].repeat != new->items[i].repeat)
            return false;
    return old->count == new->count && old->count >= FEWEST_PAIRS;
}

/* A side without samples, as that of a program which never waits, has no say. */
static bool has_stacks(const profiled_runs *runs)
{
    uint64_t samples = 0;

    VEC_FOREACH (run, runs) {
        if (run->profile->flags & PERFRIG_PROFILE_STACKS)
            return true;
        samples += run->profile->samples;
    }
    return !samples && !(runs->items->profile->flags & PERFRIG_PROFILE_EXACT);
}

static double whole_cost(struct changes *changes, const struct perfrig_profile *profile,
                         uint32_t left_out)
{
    uint64_t period = profile->period;

    for (size_t i = 0; i < profile->function_count; i++) {
        changes->met |= profile->functions[i]->flags;
        if (profile->functions[i]->flags & left_out)
            period -= MIN(period, profile->functions[i]->period);
    }
    return (double)period * profile->scale;
}

bool changes_find(struct changes *changes)
{
    const profiled_runs *old = &changes->sides[SIDE_OLD], *new = &changes->sides[SIDE_NEW];
    bool with_stacks = has_stacks(old) && has_stacks(new);
    CLEANUP(matching_free)
    struct matching matching = {.sides = changes->sides,
                                .left_out = changes->leaves_out_waits ? PERFRIG_FUNCTION_WAIT
                                                                      : PERFRIG_FUNCTION_IMPOSED,
                                .charges_callers = with_stacks && !changes->keeps_in_place};
    struct judge judge = {
        changes, {old->count, new->count}, are_paired(old, new), .dispersion = 1, .risk = RISK};
    double *wholes = ARENA_ARRAY(&changes->arena, double, old->count + new->count), *whole = wholes;

    memcpy(matching.has_cut_stacks, changes->has_cut_stacks, sizeof(matching.has_cut_stacks));
    if (!wholes || !matching_make(&matching))
        return false;
    changes->charges_callers = matching.charges_callers;
    changes->lacks_callers = with_stacks && matching.lacks_callers;
    with_stacks &= !changes->lacks_callers;
    changes->nameless.count = 0;
    changes->own = changes->totals = (cause_list){0};
    changes->is_exact = new->items->profile->flags &PERFRIG_PROFILE_EXACT;
    for (enum side side = 0; side < SIDE_COUNT; side++) {
        double variance = 0, sum = 0;

        VEC_FOREACH (run, &changes->sides[side]) {
            *whole = whole_cost(changes, run->profile, matching.left_out);
            variance += run->profile->resolution * run->profile->scale * *whole;
            sum += *whole++;
        }
        judge.resolution = fmax(judge.resolution, sum > 0 ? variance / sum : 0);
    }
    changes->whole = judge_costs(&judge, wholes);

    memset(judge.limits, 0, sizeof(judge.limits));
    judge.risk = RISK / (with_stacks ? 2 : 1) / (double)MAX(matching.functions.count, 1);
    return find_dispersion(&judge, &matching) &&
           judge_functions(changes, &judge, &matching, with_stacks);
}

double changes_share(const struct changes *changes, double sum)
{
    double share = sum / changes->whole.delta;

    return is_beyond_noise(&changes->whole) || (share > 0 && share < MOST_SHARE_OF_NOISE) ? share
                                                                                          : NAN;
}

void changes_add_basis(const struct changes *changes, struct buffer *text)
{
    size_t old = changes->sides[SIDE_OLD].count, new = changes->sides[SIDE_NEW].count;

    if (changes->is_exact)
        buffer_puts(text, "exact counts");
    else if (old == 1 && new == 1)
        buffer_puts(text, "one run a side, so the intervals cover sampling error only");
    else if (old == new)
        buffer_printf(text, "%zu runs a side", old);
    else
        buffer_printf(text, "%zu run%s against %zu", new, new == 1 ? "" : "s", old);
    if (changes->leaves_out_waits && (changes->met & PERFRIG_FUNCTION_WAIT))
        buffer_puts(text, "; on the CPU only");
    else if (changes->met & PERFRIG_FUNCTION_IMPOSED)
        buffer_puts(text, "; without waits for a CPU or a child");
    if (changes->has_losses)
        buffer_puts(text, "; samples were lost or throttled, which the intervals do not cover");
}

void changes_free(struct changes *changes)
{
    arena_free(&changes->arena);
}
