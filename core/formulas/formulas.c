#include "formulas/formulas.h"

#include "job/constants.h"
#include "lib/results/measures.h"
#include "plugin/load.h"
#include "plugin/route.h"

struct collector {
    struct formulas *formulas;
    const struct backend *backend;
};

static bool keep_text(struct arena *arena, const char **text)
{
    if (*text && !**text)
        *text = NULL;
    return !*text || (*text = arena_strdup(arena, *text));
}

static struct perfrig_error *collect(void *context, const struct perfrig_formula *theirs)
{
    const struct collector *collector = context;
    struct formulas *formulas = collector->formulas;
    struct formula *formula = ARENA_NEW(&formulas->arena, struct formula);

    TRY_ALLOC(formula);
    plugin_copy_sized(&formula->listed, sizeof(formula->listed), theirs, theirs->size);
    formula->backend = collector->backend;

    struct perfrig_formula *listed = &formula->listed;
    const char **texts[] = {&listed->name,        &listed->expression, &listed->unit,
                            &listed->description, &listed->groups,     &listed->unavailable,
                            &listed->threshold,   &listed->parent,     &listed->locate};
    /* They end up in the job. */
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        TRY_ALLOC(keep_text(formulas->builder->arena, texts[i]));
    if (!listed->name) {
        formulas->lack = (struct obstacle){listed->unavailable, listed->description};
        return NULL;
    }

    void **slot = map_slot(&formulas->by_name, listed->name, strlen(listed->name));
    TRY_ALLOC(slot && (*slot || VEC_PUSH(&formulas->arena, &formulas->all, formula)));
    *slot = *slot ?: formula;
    return NULL;
}

static struct perfrig_error *ask_backend(struct formulas *formulas, const char *name)
{
    struct collector collector = {formulas, NULL};

    TRY(registry_backend(formulas->registry, name, &collector.backend));
    if (!collector.backend || !collector.backend->calls.list_formulas)
        return NULL;
    TRY_ALLOC(VEC_PUSH(&formulas->arena, &formulas->backends, collector.backend));
    return collector.backend->calls.list_formulas(collector.backend->self, collect, &collector);
}

struct perfrig_error *formulas_open(struct formulas *formulas, struct builder *builder)
{
    *formulas = (struct formulas){.builder = builder};
    if (!builder->machine)
        TRY(machine_open(builder->request->sysroot, &builder->machine));
    TRY(registry_open(&(struct services){builder->job, builder->machine, builder->notices, NULL},
                      &formulas->registry));
    VEC_FOREACH (section, &builder->job->pmus)
        if (strcmp(section->name, CORE_BACKEND) != 0)
            TRY(ask_backend(formulas, section->name));
    return ask_backend(formulas, CORE_BACKEND);
}

void formulas_close(struct formulas *formulas)
{
    registry_close(formulas->registry);
    map_free(&formulas->by_name);
    map_free(&formulas->events);
    arena_free(&formulas->arena);
}

struct formula *formulas_find(const struct formulas *formulas, const char *name)
{
    return name ? map_get(&formulas->by_name, name, strlen(name)) : NULL;
}

struct perfrig_error *formulas_explain(const struct formulas *formulas, const char *name)
{
    VEC_FOREACH (backend, &formulas->backends)
        if ((*backend)->calls.explain_formula)
            TRY(error_context((*backend)->calls.explain_formula((*backend)->self, name),
                              "cannot measure %s", name));
    return NULL;
}

struct perfrig_error *formula_groups(const struct formula *formula, struct arena *arena,
                                     string_list *groups)
{
    for (const char *at = formula->listed.groups ?: ""; *(at += strspn(at, "; "));) {
        const char *name = arena_strndup(arena, at, strcspn(at, ";"));

        TRY_ALLOC(name && VEC_PUSH(arena, groups, name));
        at += strlen(name);
    }
    return NULL;
}

bool formula_events_hold(const formula_event_list *list, const struct formula_event *event)
{
    VEC_FOREACH (each, list)
        if (*each == event)
            return true;
    return false;
}

bool formula_events_join(struct arena *arena, formula_event_list *list,
                         const formula_event_list *more)
{
    VEC_FOREACH (event, more)
        if (!formula_events_hold(list, *event) && !VEC_PUSH(arena, list, *event))
            return false;
    return true;
}

/* A fault in one formula leaves the others usable. Trouble with the system is passed on. */
static struct perfrig_error *keep_obstacle(struct formulas *formulas, struct perfrig_error *error,
                                           const char *lead, struct obstacle *obstacle)
{
    if (!error || error->status == PERFRIG_SYSTEM_ERROR)
        return error;

    struct arena *arena = formulas->builder->arena;
    obstacle->cause = arena_printf(arena, "%s: %s", lead, error->cause);
    obstacle->remedy = error->status == PERFRIG_UNAVAILABLE ? error->remedy : NULL;

    bool is_kept = obstacle->cause && keep_text(arena, &obstacle->remedy);
    error_free(error);
    TRY_ALLOC(is_kept);
    return NULL;
}

static struct perfrig_error *find_event(struct formulas *formulas, const char *name,
                                        const struct formula_event **found)
{
    struct formula_event *event = map_get(&formulas->events, name, strlen(name));
    struct spec spec = {0};
    void **slot;

    if ((*found = event))
        return NULL;
    TRY_ALLOC((event = ARENA_NEW(&formulas->arena, struct formula_event)) &&
              (slot = map_slot(&formulas->events, name, strlen(name))));
    *found = *slot = event;
    event->name = name;

    struct perfrig_error *error =
        spec_parse(&formulas->arena, name, &spec)
            ?: route_spec(formulas->registry, &spec, &formulas->arena, &event->resolution);
    event->has_modifiers = spec.modifiers;
    if (!error || error->status != PERFRIG_UNAVAILABLE || !formulas->keeps_unsupported)
        return keep_obstacle(formulas, error, name, &event->obstacle);
    error_free(error);
    event->resolution = (struct perfrig_resolution){.event.scale = 1};
    return NULL;
}

static struct perfrig_error *take_off_scale(struct arena *arena, const struct formula_event *event,
                                            const char **expression)
{
    LOCAL_BUFFER(text);

    if (event->obstacle.cause || event->resolution.event.scale == 1)
        return NULL;
    buffer_printf(&text, "(\"%s\" / ", event->name);
    buffer_real(&text, event->resolution.event.scale);
    buffer_putc(&text, ')');
    TRY_ALLOC(!text.failed &&
              (*expression = expr_replace_name(arena, *expression, event->name, text.data)));
    return NULL;
}

static struct perfrig_error *examine(struct formulas *formulas, struct formula *formula,
                                     unsigned depth);

static bool is_measure(const char *name)
{
    FOR_EACH_RUN_MEASURE (measure)
        if (!strcmp(measure->name, name))
            return true;
    return !strcmp(name, "seconds");
}

static struct perfrig_error *add_operand(struct formulas *formulas, struct formula *formula,
                                         const char *name, unsigned depth)
{
    struct formula *inner = formulas_find(formulas, name);
    struct arena *arena = &formulas->arena;
    const struct formula_event *event;

    if (!inner && is_measure(name))
        return NULL;
    if (!inner) {
        TRY(find_event(formulas, name, &event));
        formula->obstacle = event->obstacle;
        TRY_ALLOC(VEC_PUSH(arena, &formula->own_events, event) &&
                  formula_events_join(arena, &formula->events, &formula->own_events));
        return take_off_scale(formulas->builder->arena, event, &formula->expression);
    }
    if (inner->state == FORMULA_OPEN || depth == JOB_METRIC_DEPTH / 2) {
        formula->obstacle.cause = "its formula depends on itself, or on too long a chain of others";
        return NULL;
    }
    TRY(examine(formulas, inner, depth + 1));
    formula->obstacle = inner->obstacle;
    formula->needs_whole_machine |= inner->needs_whole_machine;
    TRY_ALLOC(VEC_PUSH(arena, &formula->inner, inner) &&
              formula_events_join(arena, &formula->events, &inner->events));
    return NULL;
}

/* One program's counts, set against those of the whole machine, would mean nothing. */
static struct obstacle check_target(const struct job_run *run, const struct formula *formula)
{
    bool has_machines = false, has_tasks = false;

    VEC_FOREACH (event, &formula->events) {
        const struct perfrig_event *traits = &(*event)->resolution.event;
        bool is_machines = traits->kind == PERFRIG_EVENT_POLLED
                               ? traits->domain < PERFRIG_DOMAIN_TASK
                               : traits->flags & (PERFRIG_EVENT_NO_TASK | PERFRIG_EVENT_PER_SOCKET);

        has_machines |= is_machines;
        has_tasks |= !is_machines;
    }
    if (has_machines && has_tasks && run->target != TARGET_SYSTEM)
        return (struct obstacle){"it sets counts of the whole machine against those of the target",
                                 "add -s run.target=system"};
    if (formula->needs_whole_machine && run->cpus)
        return (struct obstacle){"it holds only for the whole machine", "leave `cpus` out"};
    return (struct obstacle){0};
}

static struct perfrig_error *examine(struct formulas *formulas, struct formula *formula,
                                     unsigned depth)
{
    struct builder *builder = formulas->builder;
    const struct expr *expr = NULL;

    if (formula->state != FORMULA_NEW || formula->is_overridden)
        return NULL;
    formula->state = FORMULA_OPEN;
    formula->expression = formula->listed.expression;
    formula->obstacle.cause = formula->listed.unavailable;
    formula->needs_whole_machine = formula->listed.flags & PERFRIG_FORMULA_WHOLE_MACHINE;
    if (!formula->obstacle.cause)
        TRY(keep_obstacle(formulas,
                          expr_parse(builder->arena, formula->expression ?: "",
                                     &(struct expr_constants){constants_find, builder}, &expr),
                          "this perfrig cannot read its formula", &formula->obstacle));
    for (size_t i = 0; expr && !formula->obstacle.cause && i < expr_name_count(expr); i++)
        TRY(add_operand(formulas, formula, expr_name(expr, i), depth));
    if (expr && !formula->obstacle.cause)
        formula->obstacle.cause = expr_unknown_part(expr);
    if (!formula->obstacle.cause)
        formula->obstacle = check_target(&builder->job->run, formula);
    formula->state = FORMULA_EXAMINED;
    return NULL;
}

struct perfrig_error *formulas_examine(struct formulas *formulas, struct formula *formula)
{
    return examine(formulas, formula, 0);
}

struct perfrig_error *formulas_examine_threshold(struct formulas *formulas, struct formula *formula)
{
    struct formula *threshold;

    if (formula->threshold || formula->obstacle.cause || !formula->listed.threshold)
        return NULL;
    TRY_ALLOC(threshold = ARENA_NEW(&formulas->arena, struct formula));
    *threshold = (struct formula){.listed.expression = formula->listed.threshold,
                                  .backend = formula->backend};
    TRY(examine(formulas, threshold, 0));
    formula->threshold = threshold->obstacle.cause ? NULL : threshold;
    /* One that only names a metric which cannot be measured here is no news. */
    if (threshold->obstacle.cause && !threshold->inner.count && formula->is_asked &&
        formulas->builder->notices)
        notices_warn(formulas->builder->notices,
                     "%s is never flagged, for want of its threshold: %s", formula->listed.name,
                     threshold->obstacle.cause);
    return NULL;
}
