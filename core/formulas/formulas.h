/* The metrics that backends offer by name, and what each of them needs on this machine. */
#ifndef CORE_FORMULAS_FORMULAS_H
#define CORE_FORMULAS_FORMULAS_H

#include "job/builder.h"
#include "lib/map.h"
#include "plugin/registry.h"

/* Why something cannot be measured; the cause is NULL if it can. */
struct obstacle {
    const char *cause;
    const char *remedy; /* or NULL */
};

struct formula_event {
    const char *name; /* its spec */
    struct perfrig_resolution resolution;
    struct obstacle obstacle;
    bool has_modifiers;
};

typedef VEC(const struct formula_event *) formula_event_list;
typedef VEC(struct formula *) formula_list;

struct formula {
    struct perfrig_formula listed; /* a text that is not given is NULL, and never "" */
    const struct backend *backend;
    bool is_overridden; /* the job computes a metric of that name in its own way */

    /* From formulas_examine on. */
    enum {
        FORMULA_NEW,
        FORMULA_OPEN,
        FORMULA_EXAMINED
    } state;
    struct obstacle obstacle;
    const char *expression; /* for the job: with the events' scales taken off */
    formula_list inner;     /* that it names */
    formula_event_list own_events;
    formula_event_list events; /* those, and the inner formulas' */
    bool needs_whole_machine;
    struct formula *threshold; /* a nameless one; NULL if there is none to be had */

    /* For expand.c. */
    bool is_named; /* asked for by its own name */
    bool is_asked; /* or by that of a group */
    bool is_optional;
    bool is_shown;  /* and not only where its parent is flagged */
    bool is_needed; /* asked for, or a part of one that is */
    size_t round;   /* in which its events were last packed */
};

struct formulas {
    struct builder *builder;
    struct arena arena;
    struct registry *registry;
    VEC(const struct backend *) backends; /* that list formulas */
    formula_list all;
    struct map by_name;
    struct map events;
    struct obstacle lack;   /* why there are not more */
    bool keeps_unsupported; /* an event that this machine lacks is no obstacle */
};

/*
 * Asks the backend `core` and those of the job's [pmu] sections. The builder's job must have those
 * and its [run]. Close it even after an error.
 */
struct perfrig_error *formulas_open(struct formulas *formulas, struct builder *builder);
void formulas_close(struct formulas *formulas);

/* NULL if there is none. */
struct formula *formulas_find(const struct formulas *formulas, const char *name);
/* Why no formula or group has that name, if a backend knows it from other machines. */
struct perfrig_error *formulas_explain(const struct formulas *formulas, const char *name);
/* Appends the names of its groups. */
struct perfrig_error *formula_groups(const struct formula *formula, struct arena *arena,
                                     string_list *groups);
/* Parses it and resolves its events, once. */
struct perfrig_error *formulas_examine(struct formulas *formulas, struct formula *formula);
struct perfrig_error *formulas_examine_threshold(struct formulas *formulas,
                                                 struct formula *formula);

bool formula_events_hold(const formula_event_list *list, const struct formula_event *event);
/* Appends those that the list lacks. False without memory. */
bool formula_events_join(struct arena *arena, formula_event_list *list,
                         const formula_event_list *more);

#endif
