#include "replay/merge/verdicts.h"

#include <string.h>

#include "lib/map.h"
#include "machine/ranks.h"

/* Something that one or more ranks say. */
struct saying {
    const void *item;
    int32_t rank; /* the first to say it */
    size_t ranks;
    unsigned weight;
};

struct sayings {
    struct map by_key;
    VEC(struct saying *) list;
};

static void sayings_free(struct sayings *sayings)
{
    map_free(&sayings->by_key);
}

/* Of those with the same key, the weightiest stays. */
static struct perfrig_error *hear(struct arena *arena, struct sayings *sayings, const char *key,
                                  struct saying said)
{
    void **slot = key ? map_slot(&sayings->by_key, key, strlen(key)) : NULL;

    TRY_ALLOC(slot);
    if (!*slot)
        TRY_ALLOC((*slot = arena_copy(arena, &said, sizeof(said))) &&
                  VEC_PUSH(arena, &sayings->list, *slot));

    struct saying *known = *slot;
    if (said.weight > known->weight)
        *known = said;
    known->ranks += said.weight == known->weight;
    return NULL;
}

static const char *attribute(struct arena *arena, const struct saying *saying, const char *text)
{
    if (saying->ranks == 1)
        return arena_printf(arena, "%s (rank %d)", text, saying->rank);
    return arena_printf(arena, "%s (rank %d, first of %zu)", text, saying->rank, saying->ranks);
}

static unsigned gravity(const struct perfrig_check *check)
{
    if (!check->is_fatal && strstr(check->reason, LEFT_TO_ANOTHER_RANK))
        return 0;
    if (!check->is_fatal)
        return check->verdict == PERFRIG_VERDICT_PASS ? 1 : 2;
    return check->verdict == PERFRIG_VERDICT_INCONCLUSIVE ? 3 : 3 + check->verdict;
}

static struct perfrig_error *join_checks(struct merge *merge, struct perfrig_results *results)
{
    CLEANUP(sayings_free) struct sayings sayings = {0};
    VEC(const struct perfrig_check *) checks = {0};
    struct arena *arena = merge->arena;

    VEC_FOREACH (file, &merge->files) {
        for (size_t i = 0; i < file->results->check_count; i++) {
            const struct perfrig_check *check = file->results->checks[i];

            TRY(hear(arena, &sayings,
                     arena_printf(arena, "%s\n%s\n%s\n%s", check->name, check->workload,
                                  check->scope, check->measure ?: ""),
                     (struct saying){check, file->rank, 0, gravity(check)}));
        }
    }
    VEC_FOREACH (saying, &sayings.list) {
        struct perfrig_check *check = arena_copy(arena, (*saying)->item, sizeof(*check));

        TRY_ALLOC(check && VEC_PUSH(arena, &checks, check) &&
                  (check->reason = attribute(arena, *saying, check->reason)));
        if (!(*saying)->weight) {
            check->verdict = PERFRIG_VERDICT_ERROR;
            check->is_fatal = true;
            check->reason = "the rank that judges it is missing";
        }
    }
    results->checks = checks.items;
    results->check_count = checks.count;
    return NULL;
}

static struct perfrig_error *join_warnings(struct merge *merge, struct perfrig_results *results)
{
    CLEANUP(sayings_free) struct sayings sayings = {0};
    string_list warnings = {0};

    VEC_FOREACH (file, &merge->files) {
        for (size_t i = 0; i < file->results->warning_count; i++) {
            const char *text = file->results->warnings[i];

            TRY(hear(merge->arena, &sayings, text,
                     (struct saying){.item = text, .rank = file->rank}));
        }
    }
    VEC_FOREACH (saying, &sayings.list) {
        const char *text = (*saying)->item;

        if ((*saying)->ranks < merge->files.count)
            text = attribute(merge->arena, *saying, text);
        TRY_ALLOC(text && VEC_PUSH(merge->arena, &warnings, text));
    }
    results->warnings = warnings.items;
    results->warning_count = warnings.count;
    return NULL;
}

struct perfrig_error *merge_verdicts(struct merge *merge, struct perfrig_results *results)
{
    TRY(join_checks(merge, results));
    return join_warnings(merge, results);
}
