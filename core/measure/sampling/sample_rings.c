#include "measure/sampling/sample_rings.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "lib/map.h"

#define SIZE_OF_NO_CONCERN (512 * 1024)

static struct perfrig_error *add_writer(struct arena *arena, struct map *known,
                                        sample_ring_list *rings, const struct open_group *opened,
                                        size_t member)
{
    const struct job_sampling *policy = opened->group->job ? opened->group->job->sampling : NULL;
    const intptr_t key[] = {(intptr_t)policy, opened->cpu};
    void **entry = map_slot(known, key, sizeof(key));

    TRY_ALLOC(entry);
    if (!*entry) {
        struct sample_ring ring = {.policy = policy,
                                   .group = opened->group,
                                   .attr = &opened->group->members.items[member].attr,
                                   .cpu = opened->cpu};

        TRY_ALLOC((*entry = arena_copy(arena, &ring, sizeof(ring))) &&
                  VEC_PUSH(arena, rings, *entry));
    }

    struct sample_ring *ring = *entry;
    struct counting_writer writer = {.opened = opened};
    TRY_ALLOC(VEC_PUSH(arena, &ring->fds, opened->fds[member]));
    if (!(opened->group->roles & ROLE_COUNT) || opened->group->throttling == THROTTLED_NEVER)
        return NULL;
    if (ioctl(opened->fds[member], PERF_EVENT_IOC_ID, &writer.id))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot get the id of a sampled event");
    TRY_ALLOC(VEC_PUSH(arena, &ring->counting_writers, writer));
    return NULL;
}

static size_t shrunk_size(const struct sample_ring *ring, unsigned halvings)
{
    return MAX(ring->group->ring_bytes >> halvings, (size_t)sysconf(_SC_PAGESIZE));
}

/* Returns 0 or an errno. */
static int map_all(sample_ring_list *rings, unsigned halvings)
{
    VEC_FOREACH (item, rings) {
        struct sample_ring *ring = *item;
        int code = ring_map(&ring->ring, ring->fds.items[0], shrunk_size(ring, halvings),
                            ring->group->is_backward);

        if (code) {
            sample_rings_close(rings);
            return code;
        }
        ring->scanned = ring->ring;
    }
    return 0;
}

/* All shrink alike, so that the first CPUs do not take everything. */
static struct perfrig_error *map_within_limit(sample_ring_list *rings, struct notices *notices)
{
    const struct sample_ring *largest = rings->items[0];
    unsigned halvings = 0;
    int code;

    VEC_FOREACH (ring, rings)
        if ((*ring)->policy && (*ring)->group->ring_bytes > largest->group->ring_bytes)
            largest = *ring;
    while ((code = map_all(rings, halvings)) == EPERM &&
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

struct perfrig_error *sample_rings_open(const struct counters *counters, sample_ring_list *rings)
{
    CLEANUP(map_free) struct map known = {0};

    VEC_FOREACH (item, &counters->groups) {
        const struct plan_group *group = (*item)->group;

        if (group->roles & ROLE_REGION)
            continue;
        for (size_t i = 0; i < group->members.count; i++)
            if (plan_member_samples(&group->members.items[i]))
                TRY(add_writer(counters->arena, &known, rings, *item, i));
        /* Newer kernels tell of a group's throttling through its leader, whoever samples. */
        if ((group->roles & (ROLE_SAMPLE | ROLE_SIDE_BAND)) &&
            !plan_member_samples(group->members.items))
            TRY(add_writer(counters->arena, &known, rings, *item, 0));
    }
    if (rings->count)
        TRY(map_within_limit(rings, counters->plan->notices));
    VEC_FOREACH (ring, rings)
        for (size_t i = 1; i < (*ring)->fds.count; i++)
            if (ioctl((*ring)->fds.items[i], PERF_EVENT_IOC_SET_OUTPUT, (*ring)->fds.items[0]))
                return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot share the ring of CPU %d",
                                   (*ring)->cpu);
    return NULL;
}

void sample_rings_close(sample_ring_list *rings)
{
    VEC_FOREACH (ring, rings)
        ring_unmap(&(*ring)->ring);
}

/* An event whose task has ended is for ever ready. Any other on the ring is woken in its place. */
void sample_rings_update_poll(const sample_ring_list *rings, struct pollfd *fds)
{
    for (size_t i = 0; i < rings->count; i++) {
        struct sample_ring *ring = rings->items[i];

        ring->polled += (fds[i].revents & (POLLHUP | POLLERR)) != 0;
        bool can_wake = ring->polled < ring->fds.count &&
                        (!ring->group->is_backward || ring->counting_writers.count);
        fds[i] = (struct pollfd){can_wake ? ring->fds.items[ring->polled] : -1, POLLIN, 0};
    }
}
