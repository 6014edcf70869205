#include "api/direct_read.h"

#include <sys/ioctl.h>

#include "region/group_read.h"

struct direct_group {
    struct group group;
    struct open_group *opened;
    struct live_count **counts; /* for each member; NULL for one that the planner added */
    uint64_t *from_kernel;
    uint64_t *start; /* readings, as user_read lays them out */
    uint64_t *now;
};

struct direct_reader {
    const struct scope_table *scopes;
    struct direct_group *groups;
    size_t group_count;
    uint64_t owner;
};

/* Only the counted thread finds its counters in the CPU's registers. A pthread_t can be reused. */
static __thread uint64_t thread_number __attribute__((tls_model("initial-exec")));
static uint64_t last_thread_number;

static bool is_plain(const struct live_count *live)
{
    const struct counter_totals *totals = live->sum->totals.items[0];
    const struct perfrig_event *event = &live->event->resolution.event;

    return live->sum->totals.count == 1 && totals->event == live->event &&
           event->kind == PERFRIG_EVENT_PERF && event->width == 64 && event->max_rate == 0 &&
           event->scale == 1 && totals->source->weight == 1 &&
           !(event->flags & (PERFRIG_EVENT_GAUGE | PERFRIG_EVENT_PER_KIND));
}

static bool suits(const struct counters *counters, const live_count_list *counts)
{
    VEC_FOREACH (opened, &counters->groups)
        if ((*opened)->group->reach != REACH_TASK || (*opened)->group->roles != ROLE_COUNT ||
            (*opened)->clock)
            return false;
    VEC_FOREACH (live, counts)
        if (live->sum && !is_plain(live))
            return false;
    return true;
}

static struct perfrig_error *add_group(struct direct_group *direct, const struct counters *counters,
                                       const live_count_list *counts)
{
    struct arena *arena = counters->arena;
    const struct open_group *opened = direct->opened;
    size_t count = opened->group->members.count;

    TRY_ALLOC((direct->group.members = ARENA_ARRAY(arena, struct member, count)) &&
              (direct->counts = ARENA_ARRAY(arena, struct live_count *, count)) &&
              (direct->from_kernel = ARENA_ARRAY(arena, uint64_t, KERNEL_VALUES + 2 * count)) &&
              (direct->start = ARENA_ARRAY(arena, uint64_t, GROUP_VALUES + count)) &&
              (direct->now = ARENA_ARRAY(arena, uint64_t, GROUP_VALUES + count)));
    direct->group.member_count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        direct->group.members[i].fd = opened->fds[i];
        VEC_FOREACH (live, counts)
            if (live->sum && live->sum->totals.items[0] == &opened->totals[i])
                direct->counts[i] = live;
    }
    if (ioctl(opened->fds[0], PERF_EVENT_IOC_ID, &direct->group.members[0].id))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot identify a counter");
    direct->group.is_mapped = HAS_USER_READ &&
                              plan_group_reads_in_user_mode(counters->plan, opened->group) &&
                              map_pages(&direct->group);
    return NULL;
}

struct perfrig_error *direct_open(const struct scope_table *scopes, const live_count_list *counts,
                                  struct direct_reader **opened)
{
    const struct counters *counters = scopes->counters;
    struct direct_reader *reader;

    if (!counters->groups.count || !suits(counters, counts))
        return NULL;
    TRY_ALLOC((*opened = reader = ARENA_NEW(counters->arena, struct direct_reader)) &&
              (reader->groups =
                   ARENA_ARRAY(counters->arena, struct direct_group, counters->groups.count)));
    if (!thread_number)
        thread_number = __atomic_add_fetch(&last_thread_number, 1, __ATOMIC_RELAXED);
    reader->owner = thread_number;
    reader->scopes = scopes;
    VEC_FOREACH (group, &counters->groups) {
        struct direct_group *direct = &reader->groups[reader->group_count++];

        direct->opened = *group;
        TRY(add_group(direct, counters, counts));
    }
    return NULL;
}

void direct_close(struct direct_reader *reader)
{
    for (size_t i = 0; reader && i < reader->group_count; i++)
        for (uint32_t k = 0; k < reader->groups[i].group.member_count; k++)
            unmap(&reader->groups[i].group.members[k]);
}

static __attribute__((cold)) struct perfrig_error *unreadable(const struct direct_group *direct)
{
    return error_remedy(error_new(PERFRIG_SYSTEM_ERROR, "cannot read %s",
                                  direct->opened->group->members.items[0].event->name),
                        "if the program has closed its descriptor, open the counters again");
}

static inline __attribute__((always_inline)) bool
take_reading(const struct direct_reader *reader, const struct direct_group *direct, uint64_t *words)
{
    return (direct->group.is_mapped && reader->owner == thread_number &&
            user_read(&direct->group, words)) ||
           kernel_read(&direct->group, direct->from_kernel, words);
}

struct perfrig_error *direct_start(struct direct_reader *reader)
{
    for (size_t i = 0; i < reader->group_count; i++)
        if (!take_reading(reader, &reader->groups[i], reader->groups[i].start))
            return unreadable(&reader->groups[i]);
    return NULL;
}

/* What was multiplexed, or went backwards, is judged as in any run. */
static __attribute__((cold)) void estimate(const struct direct_reader *reader,
                                           struct counter_totals *totals, struct live_count *live,
                                           uint64_t raw, uint64_t enabled_ns, uint64_t waited_ns)
{
    totals->last_raw = 0;
    totals->open = totals->spans[SPAN_RUN] = (struct amount){0};
    counter_totals_add(totals, raw, enabled_ns);
    counter_totals_add_time(totals, enabled_ns, enabled_ns - MIN(waited_ns, enabled_ns));
    counter_totals_end_interval(totals);
    live->count = live->blank;
    scope_table_sum(reader->scopes, live->event, live->sum, SPAN_RUN, &live->count);
}

static inline void fill_counts(const struct direct_reader *reader,
                               const struct direct_group *direct)
{
    const uint64_t *now = direct->now, *start = direct->start;
    /* The kernel's clock and the one that user mode derives from it can differ by a little. */
    uint64_t enabled_ns = now[GROUP_ENABLED] - MIN(start[GROUP_ENABLED], now[GROUP_ENABLED]);
    bool has_waited =
        now[GROUP_WAITED] > start[GROUP_WAITED] && direct->opened->group->uses_counters;

    for (uint32_t i = 0; i < direct->group.member_count; i++) {
        struct live_count *live = direct->counts[i];
        uint64_t raw = now[GROUP_VALUES + i] - start[GROUP_VALUES + i];

        if (!live)
            continue;
        if (has_waited || raw > INT64_MAX) {
            estimate(reader, &direct->opened->totals[i], live, raw, enabled_ns,
                     has_waited ? now[GROUP_WAITED] - start[GROUP_WAITED] : 0);
            continue;
        }
        live->count.reason = NULL;
        live->count.value = (double)(int64_t)raw;
        live->count.integer = raw;
        live->count.enabled_ns = live->count.running_ns = enabled_ns;
        live->count.status = PERFRIG_COUNTED;
        live->count.flags |= PERFRIG_COUNT_INTEGER;
    }
}

struct perfrig_error *direct_read(struct direct_reader *reader)
{
    /* The group that started last is read first, so that each lies within those before it. */
    for (size_t i = reader->group_count; i-- > 0;) {
        const struct direct_group *direct = &reader->groups[i];

        if (!take_reading(reader, direct, direct->now))
            return unreadable(direct);
        fill_counts(reader, direct);
    }
    return NULL;
}
