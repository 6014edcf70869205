#include "measure/regions/timers.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "lib/clock.h"

/* More than the longest record. With less room, the kernel may have dropped one. */
#define LEAST_ROOM 1024
#define SMALLEST_RING (64 << 10)
#define NO_RECORD UINT64_MAX

/* In words of 8 bytes, as core/plan/regions.c asks for them. */
enum {
    SAMPLE_ID = 1,
    SAMPLE_TASK,
    SAMPLE_TIME,
    SAMPLE_PERIOD,
    SAMPLE_MEMBER_COUNT,
    SAMPLE_VALUES = SAMPLE_MEMBER_COUNT + 3, /* each with its id */
    EXIT_THREAD = 2,                         /* its time is where a sample has it */
};

struct event_kind {
    struct pair_key key;
    enum step_kind kind;
};

static struct perfrig_error *find_ring(struct region_timer *timer, struct arena *arena, int cpu,
                                       int fd, const struct timer_ring **found)
{
    VEC_FOREACH (known, &timer->rings)
        if ((*found = known)->cpu == cpu)
            return NULL;
    TRY_ALLOC(VEC_PUSH(arena, &timer->rings, (struct timer_ring){.fd = fd, .cpu = cpu}));
    *found = &timer->rings.items[timer->rings.count - 1];
    return NULL;
}

/* All shrink alike, so that the first CPUs do not take all the memory that may be locked. */
static struct perfrig_error *map_rings(struct region_timer *timer)
{
    int code = EPERM;

    for (size_t size = timer->group->ring_bytes; code == EPERM && size >= SMALLEST_RING;
         size /= 2) {
        code = 0;
        VEC_FOREACH (ring, &timer->rings)
            ring_unmap(&ring->ring);
        VEC_FOREACH (ring, &timer->rings)
            code = code ?: ring_map(&ring->ring, ring->fd, size, false);
    }
    if (!code)
        return NULL;
    return error_remedy(error_errno(PERFRIG_UNAVAILABLE, code, "cannot map the rings of region %s",
                                    timer->region->name),
                        "raise the limit on locked memory with ulimit -l");
}

static struct perfrig_error *add_writers(struct region_timer *timer,
                                         const struct open_group *opened, int ring_fd)
{
    size_t samplers = timer->group->members.count - timer->calls.count_count;

    for (size_t i = 0; i < samplers; i++) {
        struct event_kind *entry;
        uint64_t id = 0;
        int fd = opened->fds[i];

        if (ioctl(fd, PERF_EVENT_IOC_ID, &id) ||
            (fd != ring_fd && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd)))
            return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot share the ring of CPU %d",
                               opened->cpu);
        TRY_ALLOC(entry = pair_map_get(&timer->kinds, id, 0));
        entry->kind = i + 1 == samplers ? STEP_END : i + 2 == samplers ? STEP_BEGIN : STEP_SWITCH;
    }
    return NULL;
}

static struct perfrig_error *open_timer(const struct counters *counters, struct region_timer *timer)
{
    const struct timer_ring *ring;
    size_t count_count = 0;

    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->group == timer->group)
            TRY(find_ring(timer, counters->arena, (*opened)->cpu, (*opened)->fds[0], &ring));
    VEC_FOREACH (member, &timer->group->members)
        count_count += !plan_member_samples(member);
    calls_init(&timer->calls, count_count, timer->rings.count);
    TRY(map_rings(timer));
    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->group == timer->group)
            TRY(find_ring(timer, counters->arena, (*opened)->cpu, -1, &ring)
                    ?: add_writers(timer, *opened, ring->fd));
    return NULL;
}

struct perfrig_error *timers_open(const struct counters *counters, timer_list *timers)
{
    VEC_FOREACH (group, &counters->plan->groups) {
        struct region_timer *timer;

        if (!((*group)->roles & ROLE_REGION) || !counters_has_pass(counters, (*group)->pass))
            continue;
        TRY_ALLOC((timer = ARENA_NEW(counters->arena, struct region_timer)) &&
                  VEC_PUSH(counters->arena, timers, timer));
        timer->group = *group;
        timer->region = CONTAINER_OF((*group)->job, const struct job_region, group);
        timer->kinds = PAIR_MAP_OF(struct event_kind);
        timer->loss = counters->attach_doubt;
        TRY(open_timer(counters, timer));
    }
    return NULL;
}

void timers_close(timer_list *timers)
{
    VEC_FOREACH (timer, timers) {
        VEC_FOREACH (ring, &(*timer)->rings) {
            ring_unmap(&ring->ring);
            buffer_free(&ring->taken);
        }
        pair_map_free(&(*timer)->kinds);
        calls_free(&(*timer)->calls);
    }
    timers->count = 0;
}

/* The kernel tells of a loss only with the next record, which may never come. A full ring shows. */
static struct perfrig_error *take_records(struct region_timer *timer, struct timer_ring *ring)
{
    size_t size = ring_waiting(&ring->ring), left = ring->taken.length - ring->next;

    if (!size)
        return NULL;
    if (left)
        memmove(ring->taken.data, ring->taken.data + ring->next, left);
    ring->taken.length = left;
    ring->next = 0;

    char *room = buffer_room(&ring->taken, size);
    TRY_ALLOC(room);
    ring_take(&ring->ring, room, size);
    ring->taken.length += size;
    if (size + ring_waiting(&ring->ring) + LEAST_ROOM > ring->ring.size)
        timer->loss = "its events came faster than perfrig could read them, and some were lost";
    return NULL;
}

static const uint64_t *next_record(const struct timer_ring *ring)
{
    return (const void *)(ring->taken.data + ring->next);
}

/* Records of other kinds are dealt with at once. */
static uint64_t next_time(const struct timer_ring *ring)
{
    if (ring->next == ring->taken.length)
        return NO_RECORD;

    uint32_t type = ring_record_type(next_record(ring));
    return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_EXIT ? next_record(ring)[SAMPLE_TIME]
                                                                  : 0;
}

static uint32_t half_of(const uint64_t *word, size_t which)
{
    uint32_t halves[2];

    memcpy(halves, word, sizeof(halves));
    return halves[which];
}

/* False if it is not as the plan has asked for it. */
static bool read_sample(const struct region_timer *timer, const uint64_t *words, size_t word_count,
                        struct step *step)
{
    const struct event_kind *event = pair_map_find(&timer->kinds, words[SAMPLE_ID], 0);
    size_t members = timer->group->members.count, counts = timer->calls.count_count;
    size_t registers = counts ? SAMPLE_VALUES + 2 * members : SAMPLE_MEMBER_COUNT;

    if (!event || word_count < registers || (counts && words[SAMPLE_MEMBER_COUNT] != members))
        return false;
    step->kind = event->kind;
    step->tid = half_of(&words[SAMPLE_TASK], 1);
    step->stack = word_count == registers + 2 ? words[registers + 1] : 0;
    for (size_t i = 0; i < counts; i++)
        step->counts[i] = words[SAMPLE_VALUES + 2 * (members - counts + i)];
    return true;
}

static struct perfrig_error *pair_next(struct region_timer *timer, struct timer_ring *ring)
{
    const uint64_t *words = next_record(ring);
    size_t size = ring_record_size(words, ring->taken.length - ring->next);
    uint32_t type = ring_record_type(words);
    struct step step;

    step.time_ns = next_time(ring);
    step.cpu = (size_t)(ring - timer->rings.items);
    ring->next += size;
    if (size && type == PERF_RECORD_FORK)
        return NULL;
    if (size && type == PERF_RECORD_EXIT) {
        step.kind = STEP_EXIT;
        step.tid = half_of(&words[EXIT_THREAD], 0);
    } else if (type != PERF_RECORD_SAMPLE ||
               !read_sample(timer, words, size / sizeof(*words), &step)) {
        timer->loss = "the kernel dropped some of its events";
        return NULL;
    }
    return calls_add(&timer->calls, &step);
}

/* Each ring is in the order of time, so the earliest goes on until another is due. */
static struct perfrig_error *pair_until(struct region_timer *timer, uint64_t horizon_ns)
{
    while (!timer->loss) {
        struct timer_ring *first = NULL;
        uint64_t first_ns = horizon_ns, second_ns = horizon_ns;

        VEC_FOREACH (ring, &timer->rings) {
            uint64_t time_ns = next_time(ring);

            second_ns = MIN(second_ns, MAX(first_ns, time_ns));
            first = time_ns < first_ns ? ring : first;
            first_ns = MIN(first_ns, time_ns);
        }
        if (!first)
            break;
        do
            TRY(pair_next(timer, first));
        while (!timer->loss && next_time(first) < second_ns);
    }
    return NULL;
}

/* A thread finishes one record before it times the next, so none before the horizon is missing. */
static struct perfrig_error *collect_until(const timer_list *timers, uint64_t horizon_ns)
{
    VEC_FOREACH (timer, timers) {
        VEC_FOREACH (ring, &(*timer)->rings)
            if (!(*timer)->loss)
                TRY(take_records(*timer, ring));
        TRY(pair_until(*timer, horizon_ns));
    }
    return NULL;
}

struct perfrig_error *timers_collect(const timer_list *timers)
{
    return timers->count ? collect_until(timers, clock_now_ns()) : NULL;
}

struct perfrig_error *timers_settle(const timer_list *timers)
{
    TRY(collect_until(timers, NO_RECORD));
    VEC_FOREACH (timer, timers)
        calls_abandon(&(*timer)->calls);
    return NULL;
}
