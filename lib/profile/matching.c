#include "lib/profile/matching.h"

#include "lib/profile/identity.h"

#define BOTH_SIDES (1 << SIDE_OLD | 1 << SIDE_NEW)

/* A library's name without its version. */
struct role {
    struct pair_key key;
    unsigned sides;
    size_t same_as; /* the index of the name that it goes by */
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

        if (old->sides == BOTH_SIDES || new->sides == BOTH_SIDES)
            continue;
        old->sides = new->sides = BOTH_SIDES;
        old->same_as = new->same_as;
    }
}

static struct pair_key key_of(struct matching *matching, const char *symbol, const char *library)
{
    const struct role *role = role_of(matching, library);

    return (struct pair_key){names_add(&matching->names, symbol),
                             role ? role->same_as ?: role->key.a : 0};
}

static struct matched_function *match(struct matching *matching, enum side side, const char *symbol,
                                      const char *library)
{
    size_t columns = matching->sides[SIDE_OLD].count + matching->sides[SIDE_NEW].count;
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

static void add_unseen(const struct matching *matching, struct matched_function *function)
{
    const double *total = function->total;

    for (enum side side = 0; side < SIDE_COUNT; side++)
        VEC_FOREACH (run, &matching->sides[side])
            if (*total++ == 0)
                function->unseen[side] += (double)run->profile->cutoff * run->profile->scale /
                                          (double)matching->sides[side].count;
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
    matching->callees = PAIR_MAP_OF(struct callee);
    /* No role has the index 0, which so means "not set". */
    names_add(&matching->names, "/");
    visit_all(matching, note_function);
    pair_libraries(matching);
    visit_all(matching, note_function);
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
    pair_map_free(&matching->callees);
    names_free(&matching->names);
    buffer_free(&matching->scratch);
    arena_free(&matching->arena);
}
