#include "stream/analysis/causes.h"

#include <math.h>

#include "lib/profile/changes.h"

#define MOST_CAUSES 10
#define ENOUGH_ON_CPU 0.25     /* of the wall time's growth, which a busy machine multiplies */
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

static double mean_wall_ns(const struct perfrig_workload *workload)
{
    double sum = 0;

    for (size_t i = 0; i < workload->run_count; i++)
        sum += (double)workload->runs[i]->wall_ns;
    return sum / (double)workload->run_count;
}

/* Whether, with waits, a function gained far more than its part of the growth. */
static bool has_new_wait(const cause_list *with_waits, const cause_list *on_cpu, double growth)
{
    VEC_FOREACH (cause, with_waits) {
        double waited = cause->delta;

        VEC_FOREACH (running, on_cpu)
            if (!strcmp(running->symbol, cause->symbol))
                waited -= running->delta;
        if (waited > fabs(cause->delta) / 2 && cause->ci_low > 2 * growth * cause->before)
            return true;
    }
    return false;
}

/* Idle threads wait for as long as a run lasts, so more work makes their waits grow as well. */
static struct perfrig_error *find_changes(struct changes *changes,
                                          const struct perfrig_workload *baseline, double growth)
{
    double sum = 0;

    changes->leaves_out_waits = true;
    TRY_ALLOC(changes_find(changes));
    if (!(changes->met & PERFRIG_FUNCTION_WAIT))
        return NULL;

    cause_list on_cpu = changes->own;
    VEC_FOREACH (cause, &on_cpu)
        sum += cause->delta;
    changes->leaves_out_waits = false;
    TRY_ALLOC(changes_find(changes));
    changes->leaves_out_waits = sum > ENOUGH_ON_CPU * growth * mean_wall_ns(baseline) &&
                                !has_new_wait(&changes->own, &on_cpu, growth);
    TRY_ALLOC(!changes->leaves_out_waits || changes_find(changes));
    return NULL;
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
    TRY(find_changes(&changes, baseline, fabs(check->ratio - 1)));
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
    VEC_FOREACH (nameless, &changes.nameless) {
        buffer_puts(&note, "; ");
        nameless_describe(nameless, &note);
    }
    check->causes_event = store_text(store, event);
    check->causes_note = store_text(store, buffer_text(&note));
    TRY_ALLOC(!note.failed && !store->failed);
    check->causes = causes.items;
    check->cause_count = causes.count;
    check->causes_share = changes_share(&changes, sum);
    return NULL;
}
