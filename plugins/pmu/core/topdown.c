#include "topdown.h"

#include <stdio.h>

#include "lib/glob.h"
#include "vendor.h"

#define NAME_SIZE 256
#define GROUP_SUFFIX "_group"
#define PRECISE_SUFFIX "_PS"

/* HiSilicon's and Ampere's tables give levels, but no parents. These are plain from the names. */
static const struct {
    const char *nodes;
    const char *parent;
} parents[] = {
    {"fetch_latency*|fetch_bandwidth*|frontend_latency*|frontend_bandwidth*", "frontend_bound"},
    {"branch_mispredicts|machine_clears", "bad_speculation"},
    {"branch_mispredict|other_miss_pred", "slots_lost_misspeculation_fraction"},
    {"core_bound|memory_bound|backend_core|backend_memory", "backend_bound"},
};

/* For each node, the first row whose event this CPU has. */
static const struct {
    const char *nodes;
    const char *event;
} locators[] = {
    {"*mispredict*|*speculation*", "branch-misses"},
    {"*memory*|*mem_bound*", "ls_dmnd_fills_from_sys.all"},
    {"*memory*|*mem_bound*", "STALL_BACKEND_MEM"},
    {"*microcode", "ex_ret_ucode_ops"},
    {"frontend*", "de_no_dispatch_per_slot.no_ops_from_frontend"},
    {"frontend*", "STALL_FRONTEND"},
    {"backend*", "de_no_dispatch_per_slot.backend_stalls"},
    {"backend*", "STALL_BACKEND"},
    {"*", "cycles"},
};

/* A node is in the group of its parent: tma_memory_bound_group. */
bool topdown_find_parent(const struct formula_context *context, const struct table_row *node,
                         struct table_row *parent)
{
    uint32_t level = formula_level(node);
    char name[NAME_SIZE];

    for (const char *group = node->groups; *group;
         group += strcspn(group, ";"), group += !!*group) {
        int length = (int)strcspn(group, ";") - (int)strlen(GROUP_SUFFIX);

        if (length <= 0 || !starts_with(group + length, GROUP_SUFFIX))
            continue;
        snprintf(name, sizeof(name), "%.*s", length, group);
        if (formula_find(context, name, parent) && formula_level(parent) &&
            formula_level(parent) < level)
            return true;
    }
    for (size_t i = 0; level == 2 && i < ARRAY_LENGTH(parents); i++)
        if (glob_matches_any(parents[i].nodes, node->name))
            return formula_find(context, parents[i].parent, parent) && formula_level(parent) == 1;
    return false;
}

bool topdown_is_useful(const char *name)
{
    return glob_matches_any("retiring|retired_fraction|light_operations|retiring_fastpath",
                            starts_with(name, "tma_") ? name + strlen("tma_") : name);
}

/* They follow Intel's for the nodes of the same meaning. */
int topdown_usual_threshold(const char *name, uint32_t level)
{
    if (topdown_is_useful(name))
        return level == 1 ? 70 : 60;
    return level > 1 ? 10 : strstr(name, "backend") ? 20 : 15;
}

static void add_spec(const struct formula_context *context, const char *event, bool is_precise,
                     struct buffer *spec)
{
    if (context->is_of_kind)
        buffer_printf(spec, "%s/%s/%s", context->core->pmus.items[context->kind]->name, event,
                      is_precise ? "SP" : "S");
    else
        buffer_printf(spec, "%s:%s", event, is_precise ? "SP" : "S");
}

/* Intel's list is like "FRONTEND_RETIRED.L2_MISS_PS;FRONTEND_RETIRED.L1I_MISS_PS." */
static bool add_vendors_locator(const struct formula_context *context, const char *list,
                                struct buffer *spec)
{
    char name[NAME_SIZE];
    struct table_row row;

    for (; *list; list += strcspn(list, ";"), list += !!*list) {
        int length = (int)strcspn(list, ";:");

        length -= length && list[length - 1] == '.';

        int stem = length - (int)strlen(PRECISE_SUFFIX);
        bool is_precise = stem > 0 && starts_with(list + stem, PRECISE_SUFFIX);
        snprintf(name, sizeof(name), "%.*s", is_precise ? stem : length, list);
        if (vendor_find_core_event(context->core, context->kind, name, &row)) {
            add_spec(context, row.name, is_precise, spec);
            return true;
        }
    }
    return false;
}

struct perfrig_error *topdown_add_locator(const struct formula_context *context, const char *name,
                                          struct buffer *spec)
{
    struct table_row node = *context->row, parent;

    while (!add_vendors_locator(context, node.locate, spec) &&
           topdown_find_parent(context, &node, &parent))
        node = parent;
    for (size_t i = 0; !spec->length && i < ARRAY_LENGTH(locators); i++) {
        bool has = false;

        if (glob_matches_any(locators[i].nodes, name))
            TRY(formula_has_core_event(context->core, context->kind, locators[i].event, &has));
        if (has)
            add_spec(context, locators[i].event, false, spec);
    }
    return NULL;
}
