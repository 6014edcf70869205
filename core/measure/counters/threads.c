#include "measure/counters/threads.h"

#include <errno.h>
#include <linux/perf_event.h>

#define RING_PAGES 8
#define LARGEST_REPORT 1024

/* Each event has a ring of its own: the kernel keeps only one event's reports from racing. */
static struct perfrig_error *open_exit_ring(struct threads *threads, struct exit_ring *exits)
{
    const struct open_group *opened = exits->opened;

    if (threads->exit_rings.count == 1)
        threads->anchor_fd = perf_open_dummy(PERFRIG_ATTR_DISABLED, opened->tid, -1);

    int code = threads->anchor_fd < 0 ? errno
                                      : ring_map(&exits->ring, opened->fds[exits->member],
                                                 RING_PAGES * (size_t)sysconf(_SC_PAGESIZE), false);
    if (code == EPERM)
        return error_remedy(error_new(PERFRIG_UNAVAILABLE, "per = thread needs more locked memory "
                                                           "than this user may have"),
                            "raise it with ulimit -l, or count fewer events");
    return code ? error_errno(PERFRIG_UNAVAILABLE, code, "cannot count for each thread") : NULL;
}

struct perfrig_error *threads_open(struct counters *counters, struct threads *threads)
{
    threads->counters = counters;
    VEC_FOREACH (opened, &counters->groups) {
        const struct plan_group *group = (*opened)->group;

        for (size_t i = 0; i < group->members.count; i++) {
            if (!(group->members.items[i].attr.flags & PERFRIG_ATTR_INHERIT_STAT) ||
                !group->members.items[i].event->job)
                continue;
            TRY_ALLOC(VEC_PUSH(counters->arena, &threads->exit_rings,
                               (struct exit_ring){.opened = *opened, .member = i}));
            TRY(open_exit_ring(threads, &threads->exit_rings.items[threads->exit_rings.count - 1]));
        }
    }
    return NULL;
}

void threads_close(struct threads *threads)
{
    VEC_FOREACH (exits, &threads->exit_rings)
        ring_unmap(&exits->ring);
    if (threads->exit_rings.count)
        close_fd(&threads->anchor_fd);
    threads->exit_rings.count = 0;
}

static struct perfrig_error *add_share(struct threads *threads, const struct exit_ring *exits,
                                       int tid, uint64_t raw, uint64_t running_ns,
                                       const char *failure)
{
    struct counters *counters = threads->counters;
    const struct open_group *opened = exits->opened;
    const struct counter_totals *whole = &opened->totals[exits->member];
    struct counter_totals *share = ARENA_NEW(counters->arena, struct counter_totals);

    TRY_ALLOC(share && VEC_PUSH(counters->arena, &counters->totals, share));
    *share = (struct counter_totals){.event = whole->event,
                                     .source = whole->source,
                                     .cpu = opened->cpu,
                                     .tid = tid,
                                     .follows_task = true,
                                     .failure = failure};
    counter_totals_add(share, raw, running_ns);

    counter_totals_add_time(share, running_ns, running_ns);
    return NULL;
}

static struct perfrig_error *take_report(struct threads *threads, struct exit_ring *exits,
                                         const uint64_t *words, size_t word_count)
{
    /* After the header: pid and tid, then the reading. */
    const uint32_t *task = (const uint32_t *)(words + 1);
    uint64_t format = exits->opened->group->members.items[exits->member].attr.read_format;
    struct perf_value value = {0};
    struct perf_reading time = perf_parse(words + 2, word_count - 2, format, &value, 1);

    exits->ended_raw += value.raw;
    exits->ended_ns += time.running_ns;
    /* Every CPU reports every thread. One report of nothing is enough to give it a count. */
    if (!value.raw && !time.running_ns &&
        exits->opened->cpu != cpuset_next(&exits->opened->group->cpus, -1))
        return NULL;
    return add_share(threads, exits, (int)task[1], value.raw, time.running_ns, NULL);
}

struct perfrig_error *threads_collect(struct threads *threads)
{
    VEC_FOREACH (exits, &threads->exit_rings) {
        size_t size = ring_waiting(&exits->ring);

        if (!size)
            continue;
        AUTO_FREE uint64_t *words = malloc(size);
        TRY_ALLOC(words);
        ring_take(&exits->ring, words, size);
        exits->overflowed |= size + LARGEST_REPORT > exits->ring.size;

        for (size_t at = 0, next; (next = ring_record_size(words + at / 8, size - at));
             at += next) {
            uint32_t type = ring_record_type(words + at / 8);

            exits->overflowed |= type == PERF_RECORD_LOST;
            if (type == PERF_RECORD_READ)
                TRY(take_report(threads, exits, words + at / 8, next / 8));
        }
    }
    return NULL;
}

static void withhold_shares(struct counters *counters, const struct exit_ring *exits)
{
    VEC_FOREACH (totals, &counters->totals)
        if ((*totals)->tid && (*totals)->event == exits->opened->totals[exits->member].event)
            (*totals)->failure = "it was multiplexed, and cannot be scaled for one thread";
}

struct perfrig_error *threads_finish(struct threads *threads, bool others_run)
{
    TRY(threads_collect(threads));
    VEC_FOREACH (exits, &threads->exit_rings) {
        const struct open_group *opened = exits->opened;
        uint64_t rest_ns =
            opened->reading.running_ns - MIN(exits->ended_ns, opened->reading.running_ns);
        const char *failure =
            others_run ? "it cannot be told from children that were still running" : NULL;

        if (exits->overflowed) {
            failure = "threads ended faster than their counts could be collected";
            notices_warn(threads->counters->plan->notices, "some threads are missing: %s", failure);
        }
        TRY(add_share(threads, exits, opened->tid,
                      opened->values[exits->member].raw - exits->ended_raw, rest_ns, failure));
    }
    VEC_FOREACH (exits, &threads->exit_rings)
        if (exits->opened->clock && exits->opened->waited_ns)
            withhold_shares(threads->counters, exits);
    return NULL;
}
