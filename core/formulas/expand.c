#include "formulas/expand.h"

#include "base/units.h"
#include "formulas/packing.h"
#include "job/document.h"

#define NAMES_SUGGESTED 4

/* Groups that are counted only if a node of the tree is flagged. */
struct branch {
    const struct formula *under; /* NULL for those that are always counted */
    bundle_list groups;
};

struct expansion {
    struct formulas formulas;
    struct document *document;
    const struct job_run *run;
    const char *place;
    VEC(struct branch) branches;
    size_t group_number;
    bool has_tree; /* a group of the tree's nodes was asked for */
};

static void expansion_close(struct expansion *expansion)
{
    formulas_close(&expansion->formulas);
}

static struct perfrig_error *refusal(const char *name, struct obstacle obstacle)
{
    struct perfrig_error *error =
        error_new(PERFRIG_UNAVAILABLE, "cannot measure %s: %s", name, obstacle.cause);

    return obstacle.remedy ? error_remedy(error, "%s", obstacle.remedy) : error;
}

static struct perfrig_error *find_members(struct formulas *formulas, const char *name,
                                          formula_list *members, struct spelling *spelling)
{
    VEC_FOREACH (formula, &formulas->all) {
        bool is_member = !strcasecmp((*formula)->listed.name, name);
        string_list groups = {0};

        (*formula)->is_named |= is_member;
        spelling_offer(spelling, (*formula)->listed.name);
        TRY(formula_groups(*formula, &formulas->arena, &groups));
        VEC_FOREACH (group, &groups) {
            is_member |= !strcasecmp(*group, name);
            spelling_offer(spelling, *group);
        }
        if (is_member)
            TRY_ALLOC(VEC_PUSH(&formulas->arena, members, *formula));
    }
    return NULL;
}

static bool is_among_formulas(const formula_list *list, const struct formula *formula)
{
    VEC_FOREACH (each, list)
        if (*each == formula)
            return true;
    return false;
}

/* As tma_info_thread_ipc has ipc. */
static bool has_part(const char *name, const char *part)
{
    for (const char *at = name; *part && (at = strcasestr(at, part)); at++)
        if ((at == name || strchr("_.", at[-1])) && strchr("_.", at[strlen(part)]))
            return true;
    return false;
}

/* The remedy becomes the metrics that have the name as a part of theirs, if there are any. */
static struct perfrig_error *suggest_longer(const struct formulas *formulas, const char *name,
                                            struct perfrig_error *error)
{
    LOCAL_BUFFER(names);
    size_t count = 0;

    VEC_FOREACH (formula, &formulas->all)
        if (has_part((*formula)->listed.name, name) && count++ < NAMES_SUGGESTED)
            buffer_printf(&names, "%s%s", names.length ? " or " : "", (*formula)->listed.name);
    if (!count || names.failed)
        return error;
    if (count <= NAMES_SUGGESTED)
        return error_remedy(error, "did you mean %s?", names.data);
    return error_remedy(error, "did you mean %s? `perfrig list metrics %s` shows more", names.data,
                        name);
}

static struct perfrig_error *unknown_metric(const struct formulas *formulas, const char *name,
                                            const struct spelling *spelling)
{
    struct perfrig_error *error = formulas_explain(formulas, name);

    if (!error)
        error = text_suggest(
            error_remedy(bad_input("this CPU has no metric or group of metrics '%.200s'", name),
                         "`perfrig list metrics` shows those that it has; an event goes after -e"),
            spelling);
    return suggest_longer(formulas, name, error);
}

/* A group may have members that cannot be measured here, but not only such. */
static struct perfrig_error *ask_for(struct expansion *expansion, const char *name)
{
    struct formulas *formulas = &expansion->formulas;
    struct spelling spelling = {.word = name};
    const struct formula *first = NULL;
    formula_list members = {0};
    bool has_any = formulas->keeps_unsupported;

    TRY(find_members(formulas, name, &members, &spelling));
    VEC_FOREACH (member, &members) {
        struct formula *formula = *member;
        const struct formula *parent = formulas_find(formulas, formula->listed.parent);

        TRY(formulas_examine(formulas, formula));
        has_any |= !formula->obstacle.cause;
        first = first && first->listed.level == 1 ? first : formula;
        formula->is_asked = true;
        formula->is_shown |=
            formula->is_named || !(is_among_formulas(&members, parent) ||
                                   (formula->listed.flags & PERFRIG_FORMULA_QUIET));
        expansion->has_tree |= formula->listed.level && !formula->is_named;
    }
    if (first)
        return has_any ? NULL : refusal(name, first->obstacle);
    if (formulas->lack.cause)
        return refusal(name, formulas->lack);
    return unknown_metric(formulas, name, &spelling);
}

static struct perfrig_error *ask_if_measurable(struct expansion *expansion, const char *name)
{
    struct formulas *formulas = &expansion->formulas;
    formula_list members = {0};
    bool has_any = false;

    TRY(find_members(formulas, name, &members, &(struct spelling){.word = name}));
    VEC_FOREACH (member, &members) {
        TRY(formulas_examine(formulas, *member));
        has_any |= !(*member)->obstacle.cause;
        (*member)->is_optional = true;
    }
    return has_any ? ask_for(expansion, name) : NULL;
}

static void need(struct formula *formula)
{
    if (formula->is_needed)
        return;
    formula->is_needed = true;
    if (!formula->obstacle.cause)
        VEC_FOREACH (inner, &formula->inner)
            need(*inner);
}

/* A metric that is only a part of others gets its threshold where that costs no more events. */
static struct perfrig_error *find_needs(struct formulas *formulas)
{
    VEC_FOREACH (formula, &formulas->all) {
        if (!(*formula)->is_asked)
            continue;
        need(*formula);
        TRY(formulas_examine_threshold(formulas, *formula));
        if ((*formula)->threshold)
            need((*formula)->threshold);
    }
    VEC_FOREACH (item, &formulas->all) {
        struct formula *formula = *item;

        if (formula->is_asked || !formula->is_needed)
            continue;
        TRY(formulas_examine_threshold(formulas, formula));

        bool is_free = formula->threshold && !formula->threshold->own_events.count;
        for (size_t i = 0; is_free && i < formula->threshold->inner.count; i++)
            is_free = formula->threshold->inner.items[i]->is_needed;
        formula->threshold = is_free ? formula->threshold : NULL;
    }
    return NULL;
}

static struct perfrig_error *add_bundles(struct expansion *expansion, struct formula *formula,
                                         bundle_list *bundles)
{
    size_t round = expansion->branches.count + 1;

    if (!formula || formula->round == round || formula->obstacle.cause)
        return NULL;
    formula->round = round;
    VEC_FOREACH (inner, &formula->inner)
        TRY(add_bundles(expansion, *inner, bundles));
    return packing_add_formula(&expansion->formulas.arena, formula, bundles);
}

/* The node whose flag decides whether a formula is measured; or NULL. */
static const struct formula *decider_of(const struct expansion *expansion,
                                        const struct formula *formula)
{
    const struct formula *parent = formulas_find(&expansion->formulas, formula->listed.parent);

    return expansion->run->multiplex == MULTIPLEX_DRILL && !formula->is_shown && parent &&
                   parent->is_asked && parent->threshold &&
                   parent->listed.level < formula->listed.level
               ? parent
               : NULL;
}

static bool is_counted_above(const struct expansion *expansion, const struct bundle *bundle,
                             const struct formula *under)
{
    for (const struct formula *node = under; node;) {
        node = decider_of(expansion, node);
        VEC_FOREACH (branch, &expansion->branches)
            VEC_FOREACH (group, &branch->groups)
                if (branch->under == node && bundle_is_within(bundle, group))
                    return true;
    }
    return false;
}

static struct perfrig_error *add_branch(struct expansion *expansion, const struct formula *under)
{
    struct arena *arena = &expansion->formulas.arena;
    struct branch branch = {.under = under};
    bundle_list bundles = {0};
    size_t kept = 0;

    VEC_FOREACH (formula, &expansion->formulas.all) {
        if (!(*formula)->is_asked || decider_of(expansion, *formula) != under)
            continue;
        TRY(add_bundles(expansion, *formula, &bundles));
        TRY(add_bundles(expansion, (*formula)->threshold, &bundles));
    }
    VEC_FOREACH (bundle, &bundles)
        if (!is_counted_above(expansion, bundle, under))
            bundles.items[kept++] = *bundle;
    bundles.count = kept;
    TRY(packing_make_groups(arena, &bundles, &branch.groups));
    TRY_ALLOC(VEC_PUSH(arena, &expansion->branches, branch));
    return NULL;
}

/* Level by level, so that each node is measured before it has to decide. */
static struct perfrig_error *add_branches(struct expansion *expansion)
{
    TRY(add_branch(expansion, NULL));
    for (uint32_t level = 1; expansion->run->multiplex == MULTIPLEX_DRILL && level < JOB_LEVELS;
         level++)
        VEC_FOREACH (formula, &expansion->formulas.all)
            if ((*formula)->is_asked && (*formula)->listed.level == level)
                TRY(add_branch(expansion, *formula));
    return NULL;
}

/* A key that the job has set itself stays. */
static struct perfrig_error *set_key(struct expansion *expansion, struct section *section,
                                     const char *key, const char *value)
{
    struct entry entry = {.value = value, .place = expansion->place, .origin = FROM_ARGUMENT};

    if (!value || section_get(section, key))
        return NULL;
    TRY(entry_set_key(expansion->document->arena, &entry, section->kind, key));
    return section_add(expansion->document->arena, section, entry);
}

static struct perfrig_error *open_section(struct expansion *expansion, enum kind_id kind,
                                          const char *name, struct section **section)
{
    TRY(kind_check_name(kind, &name));
    if ((*section = document_find(expansion->document, kind, name)))
        return NULL;
    return document_add(expansion->document,
                        (struct section){kind, name, expansion->place, .origin = FROM_ARGUMENT},
                        section);
}

/* Groups are named for the first thing that was asked for: topdown, topdown-2, and so on. */
static struct perfrig_error *open_group(struct expansion *expansion, struct section **section)
{
    const char *name = expansion->run->metrics.count ? expansion->run->metrics.items[0]
                                                     : expansion->run->optional_metrics.items[0];

    do {
        const char *numbered =
            ++expansion->group_number == 1
                ? name
                : arena_printf(expansion->document->arena, "%s-%zu", name, expansion->group_number);

        TRY_ALLOC(numbered);
        TRY(open_section(expansion, KIND_GROUP, numbered, section));
    } while (section_get(*section, "events"));
    return NULL;
}

static struct perfrig_error *write_group(struct expansion *expansion, const struct bundle *group,
                                         const struct formula *under)
{
    struct section *section = NULL;
    const char *events;
    LOCAL_BUFFER(list);

    /* A leader that the planner adds takes the modes of the first event. */
    for (int has_modifiers = 0; has_modifiers <= 1; has_modifiers++)
        VEC_FOREACH (event, &group->events)
            if ((*event)->has_modifiers == has_modifiers)
                buffer_printf(&list, "%s%s", list.length ? ", " : "", (*event)->name);
    TRY_ALLOC(!list.failed &&
              (events = arena_strdup(expansion->document->arena, buffer_text(&list))));
    TRY(open_group(expansion, &section));
    TRY(set_key(expansion, section, "events", events));
    TRY(set_key(expansion, section, "required", "no"));
    TRY(set_key(expansion, section, "under", under ? under->listed.name : NULL));
    return set_key(expansion, section, "quiet", expansion->has_tree ? "yes" : NULL);
}

/* NULL without memory. */
static const char *expression_of(struct arena *arena, const struct formula *formula)
{
    struct obstacle obstacle = formula->obstacle;

    if (!obstacle.cause)
        return formula->expression ?: "";

    char *text = arena_printf(arena, "unknown(\"%s%s%s\")", obstacle.cause,
                              obstacle.remedy ? "; " : "", obstacle.remedy ?: "");
    for (char *c = text ? strchr(text, '"') + 1 : NULL; c && c[2]; c++)
        *c = (char)(*c == '"' ? '\'' : *c);
    return text;
}

static bool is_compared(const struct document *document, const char *name)
{
    SECTION_FOREACH (section, document, KIND_CHECK)
        VEC_FOREACH (entry, &section->entries)
            if (!strcmp(entry->name, "compare") && strstr(entry->value, name))
                return true;
    return false;
}

static struct perfrig_error *write_metric(struct expansion *expansion,
                                          const struct formula *formula)
{
    const struct perfrig_formula *listed = &formula->listed;
    struct arena *arena = expansion->document->arena;
    const char *expression = expression_of(arena, formula);
    const char *level = arena_printf(arena, "%u", listed->level);
    bool is_required = (formula->is_named || (formula->is_asked && listed->level == 1)) &&
                       !expansion->formulas.keeps_unsupported && !formula->is_optional;
    const struct perfrig_pair keys[] = {
        {"expr", expression},
        {"unit", listed->unit},
        {"better", listed->flags & PERFRIG_FORMULA_HIGHER_IS_BETTER ? "higher" : NULL},
        {"description", listed->description},
        {"range", listed->flags & PERFRIG_FORMULA_SHARE ? "0 to 100" : NULL},
        {"threshold", formula->threshold ? formula->threshold->expression : NULL},
        {"level", listed->level ? level : NULL},
        {"parent", listed->level ? listed->parent : NULL},
        {"locate", listed->locate},
        {"scope", formula->needs_whole_machine ? "total" : NULL},
        {"required", is_required ? "yes" : NULL},
        {"quiet", formula->is_shown ? NULL : "yes"},
    };
    struct section *section = NULL;

    TRY_ALLOC(expression && level);
    TRY(open_section(expansion, KIND_METRIC, listed->name, &section));
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        TRY(set_key(expansion, section, keys[i].key, keys[i].value));
    if (!listed->level && !section_get(section, "better") &&
        is_compared(expansion->document, listed->name))
        notices_warn(
            expansion->formulas.builder->notices,
            "less of %s is taken to be better; to say which is, set `better` in [metric %s]",
            listed->name, listed->name);
    return NULL;
}

/* The job may write sections of the names that are about to be added, to change their keys. */
static struct perfrig_error *note_own_sections(struct expansion *expansion)
{
    const struct section *group =
        expansion->run->metrics.count
            ? document_find(expansion->document, KIND_GROUP, expansion->run->metrics.items[0])
            : NULL;
    const struct entry *required = group ? section_get(group, "required") : NULL;
    bool is_required = true;

    if (required && !section_get(group, "events"))
        TRY(error_at(units_parse_bool(required->value, &is_required), required->place));
    expansion->formulas.keeps_unsupported = !is_required;
    SECTION_FOREACH (section, expansion->document, KIND_METRIC) {
        struct formula *formula = formulas_find(&expansion->formulas, section->name);

        if (formula)
            formula->is_overridden =
                section_get(section, "expr") || section_get(section, "extract");
    }
    return NULL;
}

/* A name may ask for several metrics that end in it, but a section changes only one. */
static struct perfrig_error *check_section_name(const struct formulas *formulas,
                                                const struct section *section)
{
    LOCAL_BUFFER(names);

    if (section_get(section, "expr") || section_get(section, "extract") ||
        formulas_find(formulas, section->name))
        return NULL;
    VEC_FOREACH (formula, &formulas->all) {
        const char *name = (*formula)->listed.name, *dot = strchr(name, '.');

        if ((*formula)->is_needed && dot && !strcmp(dot + 1, section->name))
            buffer_printf(&names, "%s%s", names.length ? " and " : "", name);
    }
    TRY_ALLOC(!names.failed);
    if (!names.length)
        return NULL;
    return error_at(
        error_remedy(bad_input("on this CPU, %s is called %s", section->name, names.data),
                     "write the whole name, with a [metric] section for each"),
        section->place);
}

static struct perfrig_error *expand(struct expansion *expansion)
{
    struct formulas *formulas = &expansion->formulas;

    TRY(note_own_sections(expansion));
    VEC_FOREACH (name, &expansion->run->optional_metrics)
        TRY(ask_if_measurable(expansion, *name));
    VEC_FOREACH (name, &expansion->run->metrics)
        TRY(ask_for(expansion, *name));
    if (formulas->lack.cause && expansion->run->metrics.count)
        notices_warn(formulas->builder->notices, "some metrics are missing: %s; %s",
                     formulas->lack.cause, formulas->lack.remedy ?: "");
    TRY(find_needs(formulas));
    SECTION_FOREACH (section, expansion->document, KIND_METRIC)
        TRY(check_section_name(formulas, section));
    TRY(add_branches(expansion));
    VEC_FOREACH (branch, &expansion->branches)
        VEC_FOREACH (group, &branch->groups)
            TRY(write_group(expansion, group, branch->under));
    VEC_FOREACH (formula, &formulas->all)
        if ((*formula)->is_needed && !(*formula)->is_overridden)
            TRY(write_metric(expansion, *formula));
    return NULL;
}

struct perfrig_error *formulas_expand(struct builder *builder, struct document *document)
{
    CLEANUP(expansion_close)
    struct expansion expansion = {
        .document = document,
        .run = &builder->job->run,
        .place = section_place(document_first(document, KIND_RUN), "metrics"),
    };

    return error_at(formulas_open(&expansion.formulas, builder) ?: expand(&expansion),
                    expansion.place);
}
