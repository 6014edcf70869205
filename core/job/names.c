/* The names that expressions and comparisons may use. */
#include "job/steps.h"
#include "lib/map.h"
#include "lib/results/measures.h"

/* They change what is counted, where the others only change how. */
#define FILTERS (SPEC_USER | SPEC_KERNEL | SPEC_HYPERVISOR | SPEC_NOT_IDLE | SPEC_GUEST | SPEC_HOST)

/* Results list these beside events and metrics, though expressions cannot use them. */
static const char *const reserved[] = {"exit_status", "region_calls", "samples_taken",
                                       "samples_lost", "samples_throttled"};

struct meaning {
    const char *name;
    const struct job_event *event;
    const struct job_metric *metric;
    bool is_ambiguous;
    bool is_used;    /* by an expression or a comparison */
    bool is_untaken; /* it is named in a branch that the machine's constants rule out */
    bool is_required;
    bool is_open;    /* the metrics that it uses are being visited */
    unsigned height; /* of the metrics under it, with itself; 0 until visited */
};

struct names {
    struct arena *arena;
    bool is_complete; /* a replay's events are not known yet */
    struct map by_name;
    VEC(struct meaning *) all;
};

static void names_free(struct names *names)
{
    map_free(&names->by_name);
}

static struct meaning *find(const struct names *names, const char *name)
{
    return map_get(&names->by_name, name, strlen(name));
}

static struct perfrig_error *check_unreserved(const char *name, const char *place)
{
    for (size_t i = 0; i < ARRAY_LENGTH(reserved); i++)
        if (!strcmp(name, reserved[i]))
            return error_at(
                error_remedy(bad_input("results use the name '%s' for a figure of their own", name),
                             "choose another name"),
                place);
    return NULL;
}

static struct perfrig_error *define(struct names *names, struct meaning model)
{
    struct meaning *meaning = arena_copy(names->arena, &model, sizeof(model));
    void **slot = map_slot(&names->by_name, model.name, strlen(model.name));

    TRY_ALLOC(meaning && slot && VEC_PUSH(names->arena, &names->all, meaning));
    *slot = meaning;
    return NULL;
}

static struct perfrig_error *clash(const struct meaning *taken, const char *place)
{
    const char *other = taken->event ? taken->event->place : NULL;
    struct perfrig_error *error =
        other ? bad_input("'%s' is already the name of an event (%s)", taken->name, other)
              : bad_input("'%s' is the name of a built-in measure", taken->name);

    return error_at(
        error_remedy(
            error, "choose another name; the built-in measures are there without being asked for"),
        place);
}

static bool count_the_same(const struct job_event *a, const struct job_event *b)
{
    if (a->alternatives.count != b->alternatives.count)
        return false;
    for (size_t i = 0; i < a->alternatives.count; i++) {
        const struct spec *x = &a->alternatives.items[i], *y = &b->alternatives.items[i];

        if (strcmp(x->pmu ? x->pmu : "", y->pmu ? y->pmu : "") != 0 ||
            strcmp(x->filter ?: "", y->filter ?: "") != 0 || strcmp(x->body, y->body) != 0 ||
            ((x->modifiers ^ y->modifiers) & FILTERS))
            return false;
    }
    return true;
}

/* In "{a,b}:u,{a,b}:k", the names as written would not tell the events apart. */
static struct perfrig_error *qualify_ambiguous_events(struct job *job)
{
    CLEANUP(names_free) struct names names = {.arena = &job->arena};

    VEC_FOREACH (group, &job->groups) {
        VEC_FOREACH (event, &group->events) {
            struct meaning *earlier = find(&names, event->name);

            if (earlier)
                earlier->is_ambiguous |= !count_the_same(earlier->event, event);
            else
                TRY(define(&names, (struct meaning){event->name, .event = event}));
        }
    }
    VEC_FOREACH (group, &job->groups)
        VEC_FOREACH (event, &group->events)
            if (find(&names, event->name)->is_ambiguous && event->alternatives.count == 1 &&
                !event->alternatives.items[0].name)
                event->name = event->alternatives.items[0].text;
    return NULL;
}

static struct perfrig_error *define_all(struct names *names, const struct job *job)
{
    const struct meaning *taken;

    FOR_EACH_RUN_MEASURE (measure)
        TRY(define(names, (struct meaning){.name = measure->name}));
    TRY(define(names, (struct meaning){.name = "seconds"}));
    VEC_FOREACH (group, &job->groups) {
        VEC_FOREACH (event, &group->events) {
            TRY(check_unreserved(event->name, event->place));
            if (!(taken = find(names, event->name)))
                TRY(define(names, (struct meaning){event->name, .event = event}));
            else if (!taken->event || !count_the_same(taken->event, event))
                return clash(taken, event->place);
        }
    }
    VEC_FOREACH (metric, &job->metrics) {
        TRY(check_unreserved(metric->name, metric->place));
        if ((taken = find(names, metric->name)))
            return clash(taken, metric->place);
        TRY(define(names, (struct meaning){metric->name, .metric = metric}));
    }
    /* These came later than jobs that use the names for their own. */
    FOR_EACH_REGION_MEASURE (measure)
        if (job->regions.count && !find(names, measure->name))
            TRY(define(names, (struct meaning){.name = measure->name}));
    return NULL;
}

static struct perfrig_error *unknown_name(const struct names *names, const char *name)
{
    struct perfrig_error *error =
        bad_input("'%.200s' is not an event, metric or measure of this job", name);
    struct spelling spelling = {.word = name};
    size_t length = strlen(name);

    VEC_FOREACH (each, &names->all) {
        const char *known = (*each)->name;
        size_t shared = strlen(known);

        if (shared < length && !strncmp(known, name, shared) && name[shared] == '-' &&
            (find(names, name + shared + 1) || is_among(name[shared + 1], DIGITS)))
            return error_remedy(error, "a name may hold -, so put spaces around a minus: %s - %s",
                                known, name + shared + 1);
        if (shared > length && !strncmp(known, name, length) && is_among(known[length], "/:"))
            return error_remedy(error, "did you mean \"%s\"? In an expression it needs the quotes",
                                known);
        if (shared > length && known[shared - length - 1] == '.' &&
            !strcmp(known + shared - length, name))
            return error_remedy(error, "did you mean %s?", known);
        spelling_offer(&spelling, known);
    }
    return text_suggest(error_remedy(error, "list it in a [group], or define it in a [metric]"),
                        &spelling);
}

static struct perfrig_error *use(const struct names *names, const char *name)
{
    struct meaning *meaning = find(names, name);

    if (meaning)
        meaning->is_used = true;
    return meaning || !names->is_complete ? NULL : unknown_name(names, name);
}

static struct perfrig_error *check_operands(const struct names *names, const struct expr *expr)
{
    for (size_t i = 0; i < expr_name_count(expr); i++)
        TRY(use(names, expr_name(expr, i)));
    VEC_FOREACH (name, expr_untaken_names(expr))
        if (find(names, *name))
            find(names, *name)->is_untaken = true;
    return NULL;
}

static struct perfrig_error *visit(const struct names *names, struct meaning *meaning,
                                   unsigned depth)
{
    const struct expr *expr = meaning && meaning->metric ? meaning->metric->expr : NULL;
    unsigned below = 0;

    if (!expr)
        return NULL;
    if (meaning->is_open)
        return bad_input("the metric '%s' depends on itself, in a cycle", meaning->name);
    if (depth + MAX(meaning->height, 1) > JOB_METRIC_DEPTH)
        return bad_input("metrics build on each other more than %d deep", JOB_METRIC_DEPTH);
    if (meaning->height)
        return NULL;
    meaning->is_open = true;
    for (size_t i = 0; i < expr_name_count(expr); i++) {
        struct meaning *operand = find(names, expr_name(expr, i));

        TRY(error_at(visit(names, operand, depth + 1), meaning->metric->place));
        below = MAX(below, operand ? operand->height : 0);
    }
    meaning->is_open = false;
    meaning->height = below + 1;
    return error_at(check_operands(names, expr), meaning->metric->place);
}

/* `assert = page-faults` would pass for any count but 0. */
static struct perfrig_error *check_condition(const struct names *names, const struct expr *expr)
{
    const struct meaning *only =
        expr_name_count(expr) == 1 ? find(names, expr_name(expr, 0)) : NULL;

    TRY(check_operands(names, expr));
    if (expr_is_condition(expr) ||
        (only && only->metric && only->metric->expr && expr_is_condition(only->metric->expr)))
        return NULL;
    return error_remedy(bad_input("the expression is a number, where a condition is needed"),
                        "compare it with something, as in a < 100");
}

static struct perfrig_error *check_check(const struct names *names, const struct job_check *check)
{
    VEC_FOREACH (name, &check->compare) {
        if (!strcmp(*name, "seconds"))
            return error_remedy(bad_input("'seconds' exists only in expressions"),
                                "compare wall_time");
        TRY(use(names, *name));
    }
    return check->assertion ? check_condition(names, check->assertion) : NULL;
}

static void require(const struct names *names, struct meaning *meaning)
{
    if (!meaning || meaning->is_required)
        return;
    meaning->is_required = true;
    if (meaning->metric && meaning->metric->expr)
        VEC_FOREACH (name, expr_names(meaning->metric->expr))
            require(names, find(names, *name));
}

/* Of an event that several groups count, only the first is required for a metric's sake. */
static struct perfrig_error *settle_groups(const struct names *names, struct job *job)
{
    VEC_FOREACH (metric, &job->metrics)
        if (metric->required)
            require(names, find(names, metric->name));
    VEC_FOREACH (group, &job->groups) {
        const struct meaning *under = group->under ? find(names, group->under) : NULL;

        if (group->under && !(under && under->metric && under->metric->threshold))
            return error_at(
                bad_input("'under' must name a metric with a threshold, and '%s' is none",
                          group->under),
                group->place);
        VEC_FOREACH (event, &group->events) {
            const struct meaning *meaning = find(names, event->name);

            event->required |= meaning->is_required && meaning->event == event;
        }
    }
    return NULL;
}

/* Events that sample, or that -e asks for, are wanted for their own sake. */
static void drop_untaken_events(const struct names *names, struct job *job)
{
    size_t kept_groups = 0;

    VEC_FOREACH (group, &job->groups) {
        bool keeps_all = group->sampling || !strcmp(group->place, "-e");
        size_t kept = 0;

        VEC_FOREACH (event, &group->events) {
            const struct meaning *meaning = find(names, event->name);

            if (keeps_all || meaning->is_used || !meaning->is_untaken)
                group->events.items[kept++] = *event;
        }
        group->events.count = kept;
        if (kept)
            job->groups.items[kept_groups++] = *group;
    }
    job->groups.count = kept_groups;
}

struct perfrig_error *check_names(struct builder *builder)
{
    CLEANUP(names_free)
    struct names names = {builder->arena, .is_complete = !builder->request->is_replay};
    struct job *job = builder->job;

    TRY(qualify_ambiguous_events(job));
    TRY(define_all(&names, job));
    VEC_FOREACH (metric, &job->metrics)
        TRY(visit(&names, find(&names, metric->name), 0));
    VEC_FOREACH (metric, &job->metrics)
        if (metric->threshold)
            TRY(error_at(error_context(check_operands(&names, metric->threshold), "threshold"),
                         metric->place));
    VEC_FOREACH (check, &job->checks)
        TRY(error_at(check_check(&names, check), check->place));
    VEC_FOREACH (policy, &builder->policies) {
        const struct section *section =
            document_find(builder->document, KIND_SAMPLING, policy->name);

        if (policy->trigger)
            TRY(error_at(check_condition(&names, policy->trigger),
                         section_place(section, "trigger")));
    }
    TRY(settle_groups(&names, job));
    drop_untaken_events(&names, job);
    return NULL;
}
