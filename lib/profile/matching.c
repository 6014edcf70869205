#include "lib/profile/matching.h"

#include "lib/profile/identity.h"

#define BOTH_SIDES (1 << SIDE_OLD | 1 << SIDE_NEW)
#define LARGE_SHARE 0.05 /* of a side's whole cost */
#define STRAY_SHARE 0.01 /* of the other side's cost in the library, as a sample in a stub has */
#define LOST_SHARE 0.25  /* of nameless code: the most that stays so, the least that gains names */

/* What one side spends in a library, in a mean run. */
struct naming {
    const char *library;
    double named;
    double named_only_here;
    double nameless;
    double nameless_total;
    bool has_named;
    bool has_nameless;
};

/* A library's name without its version. */
struct role {
    struct pair_key key;
    unsigned sides;
    size_t same_as; /* the index of the name that it goes by */
    struct naming namings[SIDE_COUNT];
    const struct nameless_library *nameless;
};

struct share {
    struct pair_key key; /* as a matched function's */
    double costs[SIDE_COUNT];
    unsigned sides;
};

struct votes {
    struct pair_key key; /* two roles */
    size_t count;
};

struct callee {
    struct pair_key key; /* the function's index, and that of the callee's name */
    const char *name;
    double change;
};

/* Where in all runs of both sides the work is. */
struct position {
    enum side side;
    size_t column;
    const struct perfrig_profile *profile;
};

typedef void (*visit_fn)(struct matching *matching, const struct position *at,
                         const struct perfrig_function *function);

static void visit_all(struct matching *matching, visit_fn visit)
{
    struct position at = {0};

    for (; at.side < SIDE_COUNT; at.side++)
        VEC_FOREACH (run, &matching->sides[at.side]) {
            at.profile = run->profile;
            for (size_t i = 0; i < at.profile->function_count && !matching->failed; i++)
                visit(matching, &at, at.profile->functions[i]);
            at.column++;
        }
}

/* Without memory these two give NULL, and set `failed`. */
static void *entry_of(struct matching *matching, struct pair_map *map, uint64_t a, uint64_t b)
{
    void *entry = pair_map_get(map, a, b);

    matching->failed |= !entry || matching->names.failed || matching->scratch.failed;
    return matching->failed ? NULL : entry;
}

static struct role *role_of(struct matching *matching, const char *library)
{
    buffer_clear(&matching->scratch);
    identity_add_library(&matching->scratch, library);
    return entry_of(matching, &matching->roles,
                    names_add(&matching->names, buffer_text(&matching->scratch)), 0);
}

static void note_function(struct matching *matching, const struct position *at,
                          const struct perfrig_function *function)
{
    struct role *role = role_of(matching, function->library);

    if (!role)
        return;
    role->sides |= 1U << at->side;
    role->same_as = role->same_as ?: role->key.a;
    if (!(function->flags & PERFRIG_FUNCTION_INLINED))
        entry_of(matching, &matching->with_own_code, names_add(&matching->names, function->symbol),
                 role->same_as);
}

static int by_votes(const void *left, const void *right)
{
    const struct votes *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->count, a->count) ?: (a > b) - (a < b);
}

static void count_votes(struct matching *matching, const struct role *new, struct pair_map *all)
{
    for (size_t i = 0; i < matching->with_own_code.count; i++) {
        const struct pair_key *function = pair_map_at(&matching->with_own_code, i);
        const struct role *old = pair_map_find(&matching->roles, function->b, 0);
        struct votes *votes;

        if (old->sides == 1 << SIDE_OLD &&
            pair_map_find(&matching->with_own_code, function->a, new->key.a) &&
            (votes = entry_of(matching, all, old->key.a, new->key.a)))
            votes->count++;
    }
}

static void join_roles(struct role *old, struct role *new)
{
    old->sides = new->sides = BOTH_SIDES;
    old->same_as = new->same_as;
}

/* Files that only one side has, as ./base and ./head, are paired by the functions they share. */
static void pair_libraries(struct matching *matching)
{
    CLEANUP(pair_map_free) struct pair_map all = PAIR_MAP_OF(struct votes);

    for (size_t i = 0; i < matching->roles.count && !matching->failed; i++) {
        const struct role *role = pair_map_at(&matching->roles, i);

        if (role->sides == 1 << SIDE_NEW)
            count_votes(matching, role, &all);
    }

    AUTO_FREE const struct votes **sorted = pair_map_sorted(&all, by_votes);
    matching->failed |= !sorted;
    for (size_t i = 0; sorted && i < all.count; i++) {
        struct role *old = pair_map_find(&matching->roles, sorted[i]->key.a, 0);
        struct role *new = pair_map_find(&matching->roles, sorted[i]->key.b, 0);

        if (old->sides != BOTH_SIDES && new->sides != BOTH_SIDES)
            join_roles(old, new);
    }
}

static struct pair_key key_of(struct matching *matching, const char *symbol, const char *library)
{
    const struct role *role = role_of(matching, library);

    return (struct pair_key){names_add(&matching->names, symbol),
                             role ? role->same_as ?: role->key.a : 0};
}

/* Gives the library's record for that side. NULL for what is in no file, and without memory. */
static struct naming *add_share(struct matching *matching, const struct position *at,
                                const char *symbol, const char *library, double cost)
{
    if (!*library && !(at->profile->flags & PERFRIG_PROFILE_EXACT))
        return NULL;

    struct pair_key key = key_of(matching, symbol, library);
    struct role *role = entry_of(matching, &matching->roles, key.b, 0);
    struct share *share = entry_of(matching, &matching->shares, key.a, key.b);
    if (!role || !share)
        return NULL;

    struct naming *naming = &role->namings[at->side];
    naming->library = library;
    if (!strcmp(symbol, NAMELESS_CODE)) {
        naming->has_nameless = true;
        naming->nameless += cost;
        return naming;
    }
    naming->has_named = true;
    naming->named += cost;
    share->costs[at->side] += cost;
    share->sides |= 1U << at->side;
    return naming;
}

static void note_naming(struct matching *matching, const struct position *at,
                        const struct perfrig_function *function)
{
    double scale = at->profile->scale / (double)matching->sides[at->side].count;
    struct naming *naming = add_share(matching, at, function->symbol, function->library,
                                      (double)function->period * scale);

    if (naming && !strcmp(function->symbol, NAMELESS_CODE))
        naming->nameless_total += (double)function->total_period * scale;
    for (size_t i = 0; i < function->part_count; i++)
        if (function->parts[i]->callee)
            add_share(matching, at, function->parts[i]->symbol, function->parts[i]->library,
                      (double)function->parts[i]->period * scale);
}

/* The dearest file that only this side has, and that is no shared library; or NULL. */
static struct role *lone_program(const struct matching *matching, enum side side)
{
    struct role *best = NULL;
    double most = -1;

    for (size_t i = 0; i < matching->roles.count; i++) {
        struct role *role = pair_map_at(&matching->roles, i);
        const struct naming *naming = &role->namings[side];

        if (role->sides == 1U << side && naming->library && *naming->library != '[' &&
            !strstr(naming->library, ".so") && naming->named + naming->nameless > most) {
            most = naming->named + naming->nameless;
            best = role;
        }
    }
    return best;
}

/* A program without names shares no function by which it could be paired. */
static void pair_nameless_program(struct matching *matching)
{
    struct role *old = lone_program(matching, SIDE_OLD), *new = lone_program(matching, SIDE_NEW);

    if (!old || !new || (old->namings[SIDE_OLD].has_named && new->namings[SIDE_NEW].has_named))
        return;
    join_roles(old, new);
    new->namings[SIDE_OLD] = old->namings[SIDE_OLD];
    old->namings[SIDE_OLD] = (struct naming){0};
}

static double mean_cost(const profiled_runs *runs)
{
    double sum = 0;

    VEC_FOREACH (run, runs)
        sum += (double)run->profile->period * run->profile->scale;
    return sum / (double)runs->count;
}

static void judge_naming(struct matching *matching, struct role *role, enum side side)
{
    const struct naming *here = &role->namings[side], *there = &role->namings[!side];
    double large = LARGE_SHARE * mean_cost(&matching->sides[side]);
    bool lacks_all = !here->has_named && here->nameless_total >= STRAY_SHARE * there->named;
    /* A stripped file still names what it exports. */
    bool lacks_many = here->nameless > large && there->nameless < LOST_SHARE * here->nameless &&
                      there->named_only_here > LOST_SHARE * here->nameless;

    if (!here->has_nameless || !there->has_named || !(lacks_all || lacks_many))
        return;

    struct nameless_library found = {there->library, side, !here->has_named,
                                     here->nameless_total > large};
    role->nameless = arena_copy(&matching->arena, &found, sizeof(found));
    matching->failed |=
        !role->nameless || !VEC_PUSH(&matching->arena, &matching->nameless, role->nameless);
    /* A file that is not at hand gives no rules to unwind by either. */
    if (found.is_large && found.is_whole && matching->has_cut_stacks[side]) {
        matching->lacks_callers = true;
        matching->charges_callers &= !identity_is_runtime(found.library);
    }
}

static void find_nameless(struct matching *matching)
{
    visit_all(matching, note_naming);
    if (matching->failed)
        return;
    for (size_t i = 0; i < matching->shares.count; i++) {
        const struct share *share = pair_map_at(&matching->shares, i);
        struct role *role = pair_map_find(&matching->roles, share->key.b, 0);

        for (enum side side = 0; side < SIDE_COUNT && share->sides != BOTH_SIDES; side++)
            role->namings[side].named_only_here += share->costs[side];
    }
    pair_nameless_program(matching);
    for (size_t i = 0; i < matching->roles.count; i++)
        for (enum side side = 0; side < SIDE_COUNT; side++)
            judge_naming(matching, pair_map_at(&matching->roles, i), side);
}

const struct nameless_library *matching_find_nameless(struct matching *matching, const char *symbol,
                                                      const char *library)
{
    if (!matching->nameless.count)
        return NULL;

    struct pair_key key = key_of(matching, symbol, library);
    const struct role *role = pair_map_find(&matching->roles, key.b, 0);
    const struct share *share = pair_map_find(&matching->shares, key.a, key.b);

    if (!role || !role->nameless || (share && share->sides >> role->nameless->side & 1))
        return NULL;
    return role->nameless;
}

void nameless_describe(const struct nameless_library *nameless, struct buffer *text)
{
    buffer_printf(text,
                  "%s %s names on the %s side, so %s; keep each build's files, unstripped, where "
                  "they were measured",
                  *nameless->library ? nameless->library : "the program",
                  nameless->is_whole ? "has no" : "lacks many",
                  nameless->side == SIDE_OLD ? "old" : "new",
                  nameless->is_whole ? "it is compared as a whole"
                                     : "the functions without one are compared together");
}

static struct matched_function *match(struct matching *matching, enum side side, const char *symbol,
                                      const char *library)
{
    size_t columns = matching->sides[SIDE_OLD].count + matching->sides[SIDE_NEW].count;
    const struct nameless_library *nameless = matching_find_nameless(matching, symbol, library);

    if (nameless)
        symbol = nameless->is_whole ? "[all functions]" : "[other functions]";

    struct pair_key key = key_of(matching, symbol, library);
    struct matched_function *function = entry_of(matching, &matching->functions, key.a, key.b);

    if (function && !function->own &&
        !(function->own = ARENA_ARRAY(&matching->arena, double, 2 * columns)))
        matching->failed = true;
    if (!function || matching->failed)
        return NULL;
    function->total = function->own + columns;
    function->symbol = symbol;
    function->library = library;
    function->stands_for = nameless;
    function->is_seen[side] = true;
    return function;
}

/* What either build keeps out of line is a function of its own in both. */
static bool has_own_code(struct matching *matching, const char *symbol, const char *library)
{
    struct pair_key key = key_of(matching, symbol, library);

    return pair_map_find(&matching->with_own_code, key.a, key.b);
}

static void add_part(struct matching *matching, const struct position *at,
                     const struct perfrig_function_part *part, double cost)
{
    const char *symbol = part->symbol;
    struct callee *callee;

    for (size_t i = part->inlined_count; i--;)
        if (has_own_code(matching, part->inlined[i], part->library))
            symbol = part->inlined[i];

    struct matched_function *function = match(matching, at->side, symbol, part->library);
    if (!function)
        return;
    function->own[at->column] += cost;
    if (!part->callee || !(callee = entry_of(matching, &matching->callees,
                                             pair_map_index(&matching->functions, function),
                                             names_add(&matching->names, part->callee))))
        return;
    callee->name = part->callee;
    callee->change +=
        (at->side == SIDE_NEW ? cost : -cost) / (double)matching->sides[at->side].count;
}

static void add_function(struct matching *matching, const struct position *at,
                         const struct perfrig_function *function)
{
    const struct perfrig_profile *profile = at->profile;
    uint64_t rest = function->period;

    if ((function->flags & matching->left_out) ||
        ((function->flags & PERFRIG_FUNCTION_INLINED) &&
         !has_own_code(matching, function->symbol, function->library)))
        return;
    for (size_t i = 0; i < function->part_count; i++) {
        const struct perfrig_function_part *part = function->parts[i];

        if ((part->callee && !matching->charges_callers) || part->period > rest)
            continue;
        rest -= part->period;
        add_part(matching, at, part, (double)part->period * profile->scale);
    }

    struct matched_function *matched =
        match(matching, at->side, function->symbol, function->library);
    if (!matched)
        return;
    matched->own[at->column] += (double)rest * profile->scale;
    matched->total[at->column] += (double)function->total_period * profile->scale;
}

/* The own cost of all functions that were cut from it. */
static uint64_t period_cut(const struct perfrig_profile *profile)
{
    uint64_t rest = profile->cutoff ? profile->period : 0;

    for (size_t i = 0; i < profile->function_count; i++)
        rest -= MIN(rest, profile->functions[i]->period);
    return rest;
}

static void add_unseen(const struct matching *matching, struct matched_function *function)
{
    const double *total = function->total;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_FOREACH (run, &matching->sides[side]) {
            uint64_t most = *total++ == 0 ? run->profile->cutoff : 0;

            if (function->stands_for && function->stands_for->side != side)
                most = period_cut(run->profile);
            function->unseen[side] +=
                (double)most * run->profile->scale / (double)matching->sides[side].count;
        }
}

static void choose_callees(struct matching *matching)
{
    for (size_t i = 0; i < matching->callees.count; i++) {
        const struct callee *callee = pair_map_at(&matching->callees, i);
        struct matched_function *function = pair_map_at(&matching->functions, callee->key.a);
        enum side side = callee->change > 0 ? SIDE_NEW : SIDE_OLD;
        double size = side == SIDE_NEW ? callee->change : -callee->change;

        if (size > function->callee_changes[side]) {
            function->callee_changes[side] = size;
            function->callees[side] = callee->name;
        }
    }
}

bool matching_make(struct matching *matching)
{
    matching->functions = PAIR_MAP_OF(struct matched_function);
    matching->roles = PAIR_MAP_OF(struct role);
    matching->with_own_code = PAIR_MAP_OF(struct pair_key);
    matching->shares = PAIR_MAP_OF(struct share);
    matching->callees = PAIR_MAP_OF(struct callee);
    /* No role has the index 0, which so means "not set". */
    names_add(&matching->names, "/");
    visit_all(matching, note_function);
    pair_libraries(matching);
    visit_all(matching, note_function);
    find_nameless(matching);
    visit_all(matching, add_function);
    if (matching->failed)
        return false;
    for (size_t i = 0; i < matching->functions.count; i++)
        add_unseen(matching, pair_map_at(&matching->functions, i));
    choose_callees(matching);
    return true;
}

void matching_free(struct matching *matching)
{
    pair_map_free(&matching->functions);
    pair_map_free(&matching->roles);
    pair_map_free(&matching->with_own_code);
    pair_map_free(&matching->shares);
    pair_map_free(&matching->callees);
    names_free(&matching->names);
    buffer_free(&matching->scratch);
    arena_free(&matching->arena);
}
