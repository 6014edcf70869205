#include "trend/machines.h"

#include "lib/map.h"

#define FEWEST_OF_A_HOST 3
#define MOST_HOSTS_IN_TURN 4

/* Counts a result as one of the machine that has this origin. NULL without memory. */
static struct trend_machine *tally(struct arena *arena, struct map *machines,
                                   const struct perfrig_origin *origin, size_t index)
{
    uintptr_t key[] = {(uintptr_t)origin->hostname, (uintptr_t)origin->kernel,
                       (uintptr_t)origin->cpu, (uintptr_t)origin->arch, origin->cpu_count};
    void **slot = map_slot(machines, key, sizeof(key));

    if (slot && !*slot)
        *slot = arena_copy(arena, &(struct trend_machine){.origin = *origin, .first = index},
                           sizeof(struct trend_machine));

    struct trend_machine *machine = slot ? *slot : NULL;
    if (machine) {
        machine->last = index;
        machine->result_count++;
    }
    return machine;
}

/*
 * Hosted runners have a new name for each job, or take turns in a large pool. Were each a machine,
 * no two results could be compared. Pooled, their differences are noise like any other.
 */
static bool is_passing(const struct trend_machine *host)
{
    return host->result_count < FEWEST_OF_A_HOST ||
           host->result_count * MOST_HOSTS_IN_TURN <= host->last - host->first;
}

struct perfrig_error *trend_find_machines(struct arena *arena, struct trend *trend)
{
    CLEANUP(map_free) struct map hosts = {0};
    CLEANUP(map_free) struct map machines = {0};

    VEC_FOREACH (result, &trend->results)
        TRY_ALLOC((*result)->machine = tally(arena, &hosts, &(*result)->origin, (*result)->index));
    VEC_FOREACH (each, &trend->results) {
        struct trend_result *result = *each;
        struct perfrig_origin origin = result->origin;

        if (is_passing(result->machine))
            origin.hostname = NULL;

        struct trend_machine *machine = tally(arena, &machines, &origin, result->index);
        TRY_ALLOC(result->machine = machine);
        if (machine->result_count == 1) {
            machine->origin.hostname = result->origin.hostname;
            machine->number = trend->machines.count;
            TRY_ALLOC(VEC_PUSH(arena, &trend->machines, machine));
        } else if (machine->origin.hostname != result->origin.hostname) {
            machine->origin.hostname = "";
        }
    }
    return NULL;
}
