#include "measure/counters/threads.h"

#include <errno.h>
#include <linux/perf_event.h>

#define RING_PAGES 8
#define LARGEST_REPORT 1024

/* Each event has a ring of its own: the kernel keeps only one event's reports from racing. */
static struct perfrig_error *open_ledger(struct threads *threads, struct thread_ledger *ledger)
{
    const struct slot *slot = ledger->slot;

    if (threads->ledgers.count == 1)
        threads->anchor_fd = perf_open_dummy(PERFRIG_ATTR_DISABLED, slot->tid, -1);

    int code = threads->anchor_fd < 0 ? errno
                                      : ring_map(&ledger->ring, slot->fds[ledger->member],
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
    VEC_FOREACH (slot, &counters->slots) {
        const struct plan_group *group = (*slot)->group;

        for (size_t i = 0; i < group->members.count; i++) {
            if (!(group->members.items[i].attr.flags & PERFRIG_ATTR_INHERIT_STAT) ||
                !group->members.items[i].event->job)
                continue;
            TRY_ALLOC(VEC_PUSH(counters->arena, &threads->ledgers,
                               (struct thread_ledger){.slot = *slot, .member = i}));
            TRY(open_ledger(threads, &threads->ledgers.items[threads->ledgers.count - 1]));
        }
    }
    return NULL;
}

void threads_close(struct threads *threads)
{
    VEC_FOREACH (ledger, &threads->ledgers)
        ring_unmap(&ledger->ring);
    if (threads->ledgers.count)
        close_fd(&threads->anchor_fd);
    threads->ledgers.count = 0;
}

static struct perfrig_error *add_share(struct threads *threads, const struct thread_ledger *ledger,
                                       int tid, uint64_t raw, uint64_t running_ns,
                                       const char *failure)
{
    struct counters *counters = threads->counters;
    const struct slot *slot = ledger->slot;
    const struct counter_totals *whole = &slot->tallies[ledger->member];
    struct counter_totals *share = ARENA_NEW(counters->arena, struct counter_totals);

    TRY_ALLOC(share && VEC_PUSH(counters->arena, &counters->tallies, share));
    *share = (struct counter_totals){.event = whole->event,
                                     .source = whole->source,
                                     .cpu = slot->cpu,
                                     .tid = tid,
                                     .follows_task = true,
                                     .failure = failure};
    counter_totals_add(share, raw, running_ns);

    counter_totals_add_time(share, running_ns, running_ns);
    return NULL;
}

static struct perfrig_error *take_report(struct threads *threads, struct thread_ledger *ledger,
                                         const uint64_t *words, size_t word_count)
{
    /* After the header: pid and tid, then the reading. */
    const uint32_t *task = (const uint32_t *)(words + 1);
    uint64_t format = ledger->slot->group->members.items[ledger->member].attr.read_format;
    struct perf_value value = {0};
    struct perf_reading time = perf_parse(words + 2, word_count - 2, format, &value, 1);

    ledger->ended_raw += value.raw;
    ledger->ended_ns += time.running_ns;
    /* Every CPU reports every thread. One report of nothing is enough to give it a count. */
    if (!value.raw && !time.running_ns &&
        ledger->slot->cpu != cpuset_next(&ledger->slot->group->cpus, -1))
        return NULL;
    return add_share(threads, ledger, (int)task[1], value.raw, time.running_ns, NULL);
}

struct perfrig_error *threads_collect(struct threads *threads)
{
    VEC_FOREACH (ledger, &threads->ledgers) {
        size_t size = ring_waiting(&ledger->ring);

        if (!size)
            continue;
        AUTO_FREE uint64_t *words = malloc(size);
        TRY_ALLOC(words);
        ring_take(&ledger->ring, words, size);
        ledger->overflowed |= size + LARGEST_REPORT > ledger->ring.size;

        for (size_t at = 0, next; (next = ring_record_size(words + at / 8, size - at));
             at += next) {
            uint32_t type = ring_record_type(words + at / 8);

            ledger->overflowed |= type == PERF_RECORD_LOST;
            if (type == PERF_RECORD_READ)
                TRY(take_report(threads, ledger, words + at / 8, next / 8));
        }
    }
    return NULL;
}

static void withhold_shares(struct counters *counters, const struct thread_ledger *ledger)
{
    VEC_FOREACH (tally, &counters->tallies)
        if ((*tally)->tid && (*tally)->event == ledger->slot->tallies[ledger->member].event)
            (*tally)->failure = "it was multiplexed, and cannot be scaled for one thread";
}

struct perfrig_error *threads_finish(struct threads *threads, bool others_run)
{
    TRY(threads_collect(threads));
    VEC_FOREACH (ledger, &threads->ledgers) {
        const struct slot *slot = ledger->slot;
        uint64_t rest_ns =
            slot->reading.running_ns - MIN(ledger->ended_ns, slot->reading.running_ns);
        const char *failure =
            others_run ? "it cannot be told from children that were still running" : NULL;

        if (ledger->overflowed) {
            failure = "threads ended faster than their counts could be collected";
            notices_warn(threads->counters->plan->notices, "some threads are missing: %s", failure);
        }
        TRY(add_share(threads, ledger, slot->tid,
                      slot->values[ledger->member].raw - ledger->ended_raw, rest_ns, failure));
    }
    VEC_FOREACH (ledger, &threads->ledgers)
        if (ledger->slot->clock && ledger->slot->waited_ns)
            withhold_shares(threads->counters, ledger);
    return NULL;
}
