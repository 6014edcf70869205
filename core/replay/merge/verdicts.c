#include "replay/merge/verdicts.h"

#include <string.h>

#include "lib/map.h"
#include "machine/ranks.h"
#include "stream/analysis/verdict.h"

/* Something that one or more ranks say. */
struct message {
    const void *item;
    int32_t rank; /* the first to say it */
    size_t ranks;
    unsigned severity;
};

struct messages {
    struct map by_key;
    VEC(struct message *) list;
};

static void messages_free(struct messages *messages)
{
    map_free(&messages->by_key);
}

/* Of those with the same key, the most severe stays. */
static struct perfrig_error *add_message(struct arena *arena, struct messages *messages,
                                         const char *key, struct message more)
{
    void **slot = key ? map_slot(&messages->by_key, key, strlen(key)) : NULL;

    TRY_ALLOC(slot);
    if (!*slot)
        TRY_ALLOC((*slot = arena_copy(arena, &more, sizeof(more))) &&
                  VEC_PUSH(arena, &messages->list, *slot));

    struct message *known = *slot;
    if (more.severity > known->severity)
        *known = more;
    known->ranks += more.severity == known->severity;
    return NULL;
}

static const char *with_rank(struct arena *arena, const struct message *message, const char *text)
{
    if (message->ranks == 1)
        return arena_printf(arena, "%s (rank %d)", text, message->rank);
    return arena_printf(arena, "%s (rank %d, first of %zu)", text, message->rank, message->ranks);
}

static unsigned severity(const struct perfrig_check *check)
{
    if (!check->is_fatal && strstr(check->reason, LEFT_TO_ANOTHER_RANK))
        return 0;
    if (!check->is_fatal && strstr(check->reason, TAIL_HAS_GROWN))
        return check->verdict == PERFRIG_VERDICT_PASS ? 2 : 4;
    if (!check->is_fatal)
        return check->verdict == PERFRIG_VERDICT_PASS ? 1 : 3;
    return check->verdict == PERFRIG_VERDICT_INCONCLUSIVE ? 5 : 5 + check->verdict;
}

static struct perfrig_error *join_checks(struct merge *merge, struct perfrig_results *results)
{
    CLEANUP(messages_free) struct messages messages = {0};
    VEC(const struct perfrig_check *) checks = {0};
    struct arena *arena = merge->arena;

    VEC_FOREACH (file, &merge->files) {
        for (size_t i = 0; i < file->results->check_count; i++) {
            const struct perfrig_check *check = file->results->checks[i];

            TRY(add_message(arena, &messages,
                            arena_printf(arena, "%s\n%s\n%s\n%s", check->name, check->workload,
                                         check->scope, check->measure ?: ""),
                            (struct message){check, file->rank, 0, severity(check)}));
        }
    }
    VEC_FOREACH (message, &messages.list) {
        struct perfrig_check *check = arena_copy(arena, (*message)->item, sizeof(*check));

        TRY_ALLOC(check && VEC_PUSH(arena, &checks, check) &&
                  (check->reason = with_rank(arena, *message, check->reason)));
        if (!(*message)->severity) {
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
    CLEANUP(messages_free) struct messages messages = {0};
    string_list warnings = {0};

    VEC_FOREACH (file, &merge->files) {
        for (size_t i = 0; i < file->results->warning_count; i++) {
            const char *text = file->results->warnings[i];

            TRY(add_message(merge->arena, &messages, text,
                            (struct message){.item = text, .rank = file->rank}));
        }
    }
    VEC_FOREACH (message, &messages.list) {
        const char *text = (*message)->item;

        if ((*message)->ranks < merge->files.count)
            text = with_rank(merge->arena, *message, text);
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
