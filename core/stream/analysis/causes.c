#include "stream/analysis/causes.h"

#include <math.h>

#include "lib/profile/changes.h"

#define MOST_CAUSES 10
#define LEAST_OF_LARGEST 0.001 /* exact counts differ a little with the length of a path */

const char *causes_choose_event(const struct perfrig_workload *workload,
                                const struct job_check *section, const char *measure,
                                const char *unit)
{
    const char *best = NULL;
    int best_fit = 0;

    for (size_t i = 0; i < workload->run_count; i++)
        for (size_t k = 0; k < workload->runs[i]->profile_count; k++) {
            const struct perfrig_profile *profile = workload->runs[i]->profiles[k];
            int fit = 0;

            if (!strcmp(profile->event, measure))
                return profile->event;
            /* No sampled event accounts for a size, and a simulated one only for itself. */
            if (section->profile)
                fit = is_same_event_name(profile->event, section->profile);
            else if (!(profile->flags & PERFRIG_PROFILE_EXACT) && strcmp(unit, "bytes") != 0)
                fit = 1 + !strcmp(profile->unit, unit);
            if (fit > best_fit) {
                best = profile->event;
                best_fit = fit;
            }
        }
    return best;
}

struct perfrig_error *causes_find(struct store *store, struct perfrig_check *check,
                                  const char *event, const struct perfrig_workload *baseline,
                                  const struct perfrig_workload *workload, const char *origin)
{
    CLEANUP(changes_free) struct changes changes = {0};
    VEC(const struct perfrig_cause *) causes = {0};
    LOCAL_BUFFER(note);
    double sum = 0;

    TRY_ALLOC(changes_add_runs(&changes, SIDE_OLD, baseline, event) &&
              changes_add_runs(&changes, SIDE_NEW, workload, event));
    if (changes_obstacle(&changes)) {
        TRY_ALLOC(check->causes_note =
                      arena_printf(&store->arena, "%s: %s", event, changes_obstacle(&changes)));
        return NULL;
    }
    TRY_ALLOC(changes_find(&changes));
    /* What is gone may have moved into a function that grew. */
    VEC_FOREACH (cause, &changes.own) {
        if (causes.count == MOST_CAUSES ||
            fabs(cause->delta) < LEAST_OF_LARGEST * changes.own.items->delta ||
            (cause->delta < 0 && !(causes.count && (cause->flags & PERFRIG_CAUSE_GONE))))
            continue;
        TRY_ALLOC(VEC_PUSH(&store->arena, &causes, store_copy(store, &cause_type, cause)));
        sum += cause->delta;
    }
    buffer_puts(&note, origin);
    changes_add_basis(&changes, &note);
    check->causes_event = store_text(store, event);
    check->causes_note = store_text(store, buffer_text(&note));
    TRY_ALLOC(!note.failed && !store->failed);
    check->causes = causes.items;
    check->cause_count = causes.count;
    check->causes_share = changes_share(&changes, sum);
    return NULL;
}
