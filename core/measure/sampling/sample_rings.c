#include "measure/sampling/sample_rings.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "lib/map.h"

#define SIZE_OF_NO_CONCERN (512 * 1024)

static struct perfrig_error *add_writer(struct arena *arena, struct map *known, tap_list *taps,
                                        const struct slot *slot, size_t member)
{
    const struct job_sampling *policy = slot->group->job ? slot->group->job->sampling : NULL;
    const intptr_t key[] = {(intptr_t)policy, slot->cpu};
    void **entry = map_slot(known, key, sizeof(key));

    TRY_ALLOC(entry);
    if (!*entry) {
        struct tap tap = {.policy = policy,
                          .group = slot->group,
                          .attr = &slot->group->members.items[member].attr,
                          .cpu = slot->cpu};

        TRY_ALLOC((*entry = arena_copy(arena, &tap, sizeof(tap))) && VEC_PUSH(arena, taps, *entry));
    }
    TRY_ALLOC(VEC_PUSH(arena, &((struct tap *)*entry)->fds, slot->fds[member]));
    return NULL;
}

static size_t shrunk_size(const struct tap *tap, unsigned halvings)
{
    return MAX(tap->group->ring_bytes >> halvings, (size_t)sysconf(_SC_PAGESIZE));
}

/* Returns 0 or an errno. */
static int map_all(tap_list *taps, unsigned halvings)
{
    VEC_FOREACH (item, taps) {
        struct tap *tap = *item;
        int code = ring_map(&tap->ring, tap->fds.items[0], shrunk_size(tap, halvings),
                            tap->group->is_backward);

        if (code) {
            taps_close(taps);
            return code;
        }
    }
    return 0;
}

/* All shrink alike, so that the first CPUs do not take everything. */
static struct perfrig_error *map_within_limit(tap_list *taps, struct notices *notices)
{
    const struct tap *largest = taps->items[0];
    unsigned halvings = 0;
    int code;

    VEC_FOREACH (tap, taps)
        if ((*tap)->policy && (*tap)->group->ring_bytes > largest->group->ring_bytes)
            largest = *tap;
    while ((code = map_all(taps, halvings)) == EPERM &&
           shrunk_size(largest, halvings + 1) < shrunk_size(largest, halvings))
        halvings++;

    if (code == EPERM)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "even the smallest rings exceed this "
                                                           "user's limit on locked memory"),
                            "raise it with ulimit -l, or end this user's other recordings");
    if (code)
        return error_errno(PERFRIG_UNAVAILABLE, code, "cannot map a ring of %zu KiB",
                           shrunk_size(largest, halvings) / 1024);
    if (halvings && ((largest->policy && largest->policy->buffer_bytes) ||
                     shrunk_size(largest, halvings) < SIZE_OF_NO_CONCERN))
        notices_warn(notices,
                     "the rings were shrunk from %zu to %zu KiB to fit the limit on locked memory "
                     "(ulimit -l)",
                     shrunk_size(largest, 0) / 1024, shrunk_size(largest, halvings) / 1024);
    return NULL;
}

struct perfrig_error *taps_open(const struct counters *counters, tap_list *taps)
{
    CLEANUP(map_free) struct map known = {0};

    VEC_FOREACH (item, &counters->slots) {
        const struct plan_group *group = (*item)->group;

        for (size_t i = 0; i < group->members.count; i++)
            if ((group->roles & ROLE_SIDE_BAND) || plan_member_samples(&group->members.items[i]))
                TRY(add_writer(counters->arena, &known, taps, *item, i));
    }
    if (taps->count)
        TRY(map_within_limit(taps, counters->plan->notices));
    VEC_FOREACH (tap, taps)
        for (size_t i = 1; i < (*tap)->fds.count; i++)
            if (ioctl((*tap)->fds.items[i], PERF_EVENT_IOC_SET_OUTPUT, (*tap)->fds.items[0]))
                return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot share the ring of CPU %d",
                                   (*tap)->cpu);
    return NULL;
}

void taps_close(tap_list *taps)
{
    VEC_FOREACH (tap, taps)
        ring_unmap(&(*tap)->ring);
}

/* An event whose task has ended is for ever ready. Any other on the ring is woken in its place. */
void taps_update_poll(const tap_list *taps, struct pollfd *fds)
{
    for (size_t i = 0; i < taps->count; i++) {
        struct tap *tap = taps->items[i];

        tap->polled += (fds[i].revents & (POLLHUP | POLLERR)) != 0;
        bool can_wake = tap->polled < tap->fds.count && !tap->group->is_backward;
        fds[i] = (struct pollfd){can_wake ? tap->fds.items[tap->polled] : -1, POLLIN, 0};
    }
}
