/* perfrig list metrics: what -M can ask for. */
#include "cli/list_metrics.h"

#include "formulas/formulas.h"

#define NAME_COLUMN 28

struct metric_listing {
    struct inventory *inventory;
    struct formulas formulas;
    const char *filter;
    json_t *items;
    struct map groups_seen;
    string_list groups;
    VEC(const struct formula *) missing;
};

static struct perfrig_error *note_groups(struct metric_listing *listing, const string_list *groups)
{
    VEC_FOREACH (group, groups) {
        void **slot = map_slot(&listing->groups_seen, *group, strlen(*group));

        TRY_ALLOC(slot && (*slot || VEC_PUSH(&listing->formulas.arena, &listing->groups, *group)));
        *slot = listing;
    }
    return NULL;
}

static struct perfrig_error *list_formula(struct metric_listing *listing, struct formula *formula)
{
    const struct perfrig_formula *listed = &formula->listed;
    const char *description = listed->description ?: "";
    struct arena *arena = &listing->formulas.arena;
    string_list groups = {0};

    if (!inventory_matches(listing->inventory, listed->name, listing->filter) &&
        !inventory_matches(listing->inventory, description, listing->filter) &&
        !inventory_matches(listing->inventory, listed->groups ?: "", listing->filter))
        return NULL;
    TRY(formulas_examine(&listing->formulas, formula));
    TRY(formula_groups(formula, arena, &groups));
    if (listing->items) {
        TRY_ALLOC(!json_array_append_new(
            listing->items,
            json_pack("{so so so so so sb so}", "name", inventory_text(listed->name), "groups",
                      inventory_texts(&groups), "description", inventory_text(description), "unit",
                      inventory_text(listed->unit ?: ""), "expr",
                      inventory_text(formula->expression), "available", !formula->obstacle.cause,
                      "reason", inventory_text(formula->obstacle.cause))));
        return NULL;
    }
    if (formula->obstacle.cause) {
        TRY_ALLOC(VEC_PUSH(arena, &listing->missing, formula));
        return NULL;
    }
    inventory_put_row(listed->name, NAME_COLUMN, description);
    return note_groups(listing, &groups);
}

/* Past the name of the event that is lacking, so that those with one cause stand together. */
static const char *root_cause(const struct formula *formula)
{
    const char *cause = formula->obstacle.cause, *colon = strstr(cause, ": ");

    return colon && strchr(cause, ' ') == colon + 1 ? colon + 2 : cause;
}

static struct perfrig_error *put_missing(struct metric_listing *listing)
{
    VEC_FOREACH (first, &listing->missing) {
        const char *cause = *first ? root_cause(*first) : NULL;
        string_list names = {0};

        VEC_FOREACH (each, &listing->missing) {
            if (!cause || !*each || strcmp(root_cause(*each), cause) != 0)
                continue;
            TRY_ALLOC(VEC_PUSH(&listing->formulas.arena, &names, (*each)->listed.name));
            *each = NULL;
        }
        inventory_put_line(2, "unavailable: ", cause);
        inventory_put_names(4, &names, *listing->filter ? SIZE_MAX : MISSING_SHOWN);
    }
    return NULL;
}

static int compare_names(const void *left, const void *right)
{
    return strcasecmp(*(const char *const *)left, *(const char *const *)right);
}

static struct perfrig_error *list_formulas(struct metric_listing *listing, struct notices *notices)
{
    struct obstacle lack = listing->formulas.lack;

    if (lack.cause)
        notices_warn(notices, "some metrics are missing: %s; %s", lack.cause, lack.remedy ?: "");
    VEC_FOREACH (formula, &listing->formulas.all)
        TRY(list_formula(listing, *formula));
    TRY(put_missing(listing));
    if (!listing->groups.count)
        return NULL;
    qsort(listing->groups.items, listing->groups.count, sizeof(const char *), compare_names);
    inventory_put_line(0, "groups, which -M takes too:", "");
    inventory_put_names(2, &listing->groups, SIZE_MAX);
    return NULL;
}

struct perfrig_error *list_metrics(struct inventory *inventory, const char *filter, json_t *items)
{
    struct cli *cli = inventory->cli;
    struct builder builder = {&cli->arena, inventory->job, .request = &inventory->request,
                              .notices = &cli->notices, .machine = inventory->services.machine};
    struct metric_listing listing = {inventory, .filter = filter, .items = items};
    struct perfrig_error *error =
        formulas_open(&listing.formulas, &builder) ?: list_formulas(&listing, &cli->notices);

    map_free(&listing.groups_seen);
    formulas_close(&listing.formulas);
    return error;
}
