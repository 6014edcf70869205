/* Sums what the workload's threads left on the segment, trusting none of it. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "measure/regions/region.h"

#define SCOPE_PREFIX "region:"
#define THREAD_MARK "/thread:"
#define COPY_ATTEMPTS 1000
#define MOST_WARNINGS 20
#define DAMAGED "the workload wrote over the memory that holds them"
#define BAD_NAME                                                                                   \
    "calls were ignored for a bad region name: one has 1 to 127 bytes of UTF-8, no control "       \
    "characters and no \"" THREAD_MARK "\""

struct collector {
    const struct region_segment *segment;
    struct notices *notices;
    struct arena *arena; /* of the results */
    struct arena scratch;
    struct map by_name;
    VEC(struct region_sum *) sums;
    struct segment_entry *entry; /* our copy of the one in hand */
    const char *loss;            /* why the regions cannot be reported */
    size_t warnings;
};

/* A process that has outlived the workload may still be writing. */
static bool copy_entry(struct collector *collector, size_t index)
{
    const struct region_segment *segment = collector->segment;
    const struct segment_entry *shared =
        (const void *)((const char *)segment->shared + segment->header.entries_offset +
                       index * segment->header.entry_size);

    collector->entry->is_ready = __atomic_load_n(&shared->is_ready, __ATOMIC_ACQUIRE);
    if (!collector->entry->is_ready)
        return true;
    for (int attempt = 0; attempt < COPY_ATTEMPTS; attempt++) {
        uint32_t commits = __atomic_load_n(&shared->commits, __ATOMIC_ACQUIRE);

        memcpy(collector->entry, shared, segment->header.entry_size);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if (__atomic_load_n(&shared->commits, __ATOMIC_RELAXED) == commits)
            return true;
    }
    return false;
}

/* Results files hold only UTF-8, in which two other names could become the same. */
static bool is_utf8(const char *name)
{
    json_error_t fault;
    json_t *text = json_pack_ex(&fault, 0, "s", name);
    bool is_valid = text || json_error_code(&fault) != json_error_invalid_utf8;

    json_decref(text);
    return is_valid;
}

static bool is_good_name(const char *name)
{
    for (const unsigned char *at = (const void *)name; *at; at++)
        if (*at < ' ' || *at == 0x7f)
            return false;
    return !strstr(name, THREAD_MARK) && is_utf8(name);
}

static struct region_sum *new_sum(struct collector *collector, const char *name)
{
    const struct region_segment *segment = collector->segment;
    struct arena *scratch = &collector->scratch;
    struct region_sum *sum = ARENA_NEW(scratch, struct region_sum);
    size_t groups = segment->groups.count;

    if (!sum || !(sum->scope = arena_printf(collector->arena, SCOPE_PREFIX "%s", name)) ||
        !(sum->outcomes = ARENA_ARRAY(scratch, struct segment_outcome, groups)) ||
        !(sum->enabled_ns = ARENA_ARRAY(scratch, uint64_t, groups)) ||
        !(sum->running_ns = ARENA_ARRAY(scratch, uint64_t, groups)) ||
        !(sum->totals = ARENA_ARRAY(scratch, struct counter_totals, segment->header.member_count)))
        return NULL;
    sum->region.name = sum->scope + strlen(SCOPE_PREFIX);

    struct counter_totals *totals = sum->totals;
    VEC_FOREACH (group, &segment->groups)
        VEC_FOREACH (member, &group->plan->members)
            *totals++ = (struct counter_totals){
                .event = member->event, .source = member->source, .cpu = -1, .follows_task = true};
    return VEC_PUSH(scratch, &collector->sums, sum) ? sum : NULL;
}

static void add_group(struct region_sum *sum, const struct region_group *group, size_t index,
                      const uint64_t *reading)
{
    const uint64_t *words = reading + group->word;
    /* The kernel's clock and our extension of it can differ by a little, in either direction. */
    uint64_t enabled_ns = (uint64_t)MAX((int64_t)words[GROUP_ENABLED], 0);
    uint64_t waited_ns =
        group->plan->uses_counters ? (uint64_t)MAX((int64_t)words[GROUP_WAITED], 0) : 0;
    uint64_t running_ns = enabled_ns - MIN(waited_ns, enabled_ns);

    sum->enabled_ns[index] += enabled_ns;
    sum->running_ns[index] += running_ns;
    for (size_t i = 0; i < group->plan->members.count; i++) {
        struct counter_totals *totals = &sum->totals[group->first_member + i];

        if (!totals->event->job)
            continue;
        totals->last_raw = 0;
        counter_totals_add(totals, words[GROUP_VALUES + i], MAX(enabled_ns, reading[READING_WALL]));
        /* Time on another kind of core is no wait for counters. */
        counter_totals_add_time(totals, group->is_on_some_cpus ? running_ns : enabled_ns,
                                running_ns);
        counter_totals_end_interval(totals);
    }
}

static bool add_checked(uint64_t *sum, uint64_t more)
{
    return !__builtin_add_overflow(*sum, more, sum) && *sum <= INT64_MAX;
}

static struct perfrig_error *add_to(struct collector *collector, const char *name,
                                    bool is_one_thread)
{
    const struct region_segment *segment = collector->segment;
    struct segment_entry *entry = collector->entry;
    const uint64_t *totals = segment_totals(entry, segment->sizes, entry->commits);
    void **slot = map_slot(&collector->by_name, name, strlen(name));

    TRY_ALLOC(slot && (*slot || (*slot = new_sum(collector, name))));

    struct region_sum *sum = *slot;
    sum->is_one_thread = is_one_thread;
    if (totals[TOTAL_THREADS] > totals[TOTAL_CALLS] ||
        !add_checked(&sum->region.calls, totals[TOTAL_CALLS]) ||
        !add_checked(&sum->region.threads, totals[TOTAL_THREADS]) ||
        !add_checked(&sum->region.wall_ns, totals[TOTAL_READING + READING_WALL]) ||
        !add_checked(&sum->unended, entry->unended) ||
        !add_checked(&sum->stray_ends, entry->stray_ends))
        collector->loss = DAMAGED;
    for (size_t i = 0; totals[TOTAL_CALLS] && i < segment->groups.count; i++) {
        sum->outcomes[i].error = sum->outcomes[i].error ?: segment_outcomes(entry)[i].error;
        sum->outcomes[i].modes |= segment_outcomes(entry)[i].modes;
        add_group(sum, &segment->groups.items[i], i, totals + TOTAL_READING);
    }
    return NULL;
}

static struct perfrig_error *add_entry(struct collector *collector)
{
    const struct segment_entry *entry = collector->entry;
    char name[SEGMENT_NAME_SIZE + sizeof(THREAD_MARK "4294967295")];

    if (entry->is_ready != 1 || !entry->name[0] || !memchr(entry->name, 0, SEGMENT_NAME_SIZE)) {
        collector->loss = DAMAGED;
        return NULL;
    }
    if (!is_good_name(entry->name)) {
        notices_warn(collector->notices, BAD_NAME);
        return NULL;
    }
    TRY(add_to(collector, entry->name, false));
    if (!(collector->segment->header.flags & SEGMENT_PER_THREAD))
        return NULL;
    snprintf(name, sizeof(name), "%s" THREAD_MARK "%" PRIu32, entry->name, entry->tid);
    return add_to(collector, name, true);
}

static const char *why_lost(const struct region_segment *segment, struct segment_header found)
{
    uint32_t troubles = found.troubles;

    found.entries_taken = found.troubles = 0;
    if (memcmp(&found, &segment->header, sizeof(found)) != 0 || troubles >= 2 * TROUBLE_NO_MEMORY)
        return DAMAGED;
    if (troubles & TROUBLE_TOO_MANY_NAMES)
        return "a process used more than 1024 names";
    if (troubles & TROUBLE_FULL)
        return "their threads and processes filled the 256 MiB that are kept for them";
    return troubles & TROUBLE_NO_MEMORY ? "the workload had no memory left to count them" : NULL;
}

static struct perfrig_error *read_segment(struct collector *collector)
{
    const struct region_segment *segment = collector->segment;
    const struct segment_header found = *segment->shared;

    collector->loss = why_lost(segment, found);
    if (!collector->loss && (found.troubles & TROUBLE_BAD_NAME))
        notices_warn(collector->notices, BAD_NAME);
    TRY_ALLOC(collector->entry = arena_alloc(&collector->scratch, 1, segment->header.entry_size));
    if (found.entries_taken > segment->header.entry_limit && !collector->loss)
        collector->loss = DAMAGED;
    for (size_t i = 0; !collector->loss && i < found.entries_taken; i++) {
        if (!copy_entry(collector, i))
            collector->loss = "a process that outlived the workload kept changing them";
        else if (collector->entry->is_ready)
            TRY(add_entry(collector));
    }
    return NULL;
}

static void warn_of(struct collector *collector, const struct region_sum *sum, const char *what)
{
    if (sum->is_one_thread)
        return;
    if (collector->warnings++ < MOST_WARNINGS)
        notices_warn(collector->notices, "region %s %s", sum->region.name, what);
    else
        notices_warn(collector->notices, "more regions have such faults");
}

static struct perfrig_error *report_sum(struct collector *collector, const struct region_sum *sum,
                                        struct region_findings *findings)
{
    if (sum->unended)
        warn_of(collector, sum,
                "was begun and never ended; that call is left out, and so are that "
                "thread's later calls of it");
    if (sum->stray_ends)
        warn_of(collector, sum, "was ended on a thread that had not begun it");
    if (!sum->region.calls)
        return NULL;

    void **slot = map_slot(&findings->known, sum->scope, strlen(sum->scope));
    TRY_ALLOC(slot);

    const struct perfrig_region *known = *slot;
    if (known && (known->flags & PERFRIG_REGION_PROBED)) {
        warn_of(collector, sum,
                "is also marked by the program; only the job's section is reported");
        return NULL;
    }
    if (!known)
        TRY_ALLOC((*slot = arena_copy(collector->arena, &sum->region, sizeof(sum->region))) &&
                  VEC_PUSH(collector->arena, &findings->regions, *slot));
    else if (known->calls != sum->region.calls)
        warn_of(collector, sum, "was called more often in one pass than in another");
    return region_counts(collector->segment, sum, !known, collector->arena, &findings->counts);
}

/* Which thread came first is chance, so the order is by name. */
static int by_name(const void *a, const void *b)
{
    return strverscmp((*(struct region_sum *const *)a)->scope,
                      (*(struct region_sum *const *)b)->scope);
}

static bool was_out_of_reach(const struct region_segment *segment)
{
    uint64_t token;

    /* Anyone may have written to the socket. Only a complaint is left in it. */
    for (int left = COPY_ATTEMPTS; left; left--) {
        ssize_t size = recv(segment->complaint_fd, &token, sizeof(token), MSG_PEEK);

        if (size < 0 || (size == sizeof(token) && token == segment->header.token))
            return size > 0;
        recv(segment->complaint_fd, &token, sizeof(token), 0);
    }
    return false;
}

bool region_segment_was_used(const struct region_segment *segment)
{
    return segment->shared && (segment->shared->entries_taken || segment->shared->troubles ||
                               was_out_of_reach(segment));
}

struct perfrig_error *region_collect(const struct region_segment *segment, struct arena *arena,
                                     struct region_findings *findings)
{
    struct collector collector = {
        .segment = segment, .notices = segment->plan->notices, .arena = arena};

    /* What the other processes left would be sums that look whole. */
    if (was_out_of_reach(segment)) {
        findings->is_incomplete = true;
        notices_warn(collector.notices,
                     "no regions are reported: a process that marks some cannot reach perfrig's "
                     "System V shared memory; keep it in the workload's IPC namespace and user, or "
                     "start perfrig beside it");
        return NULL;
    }

    struct perfrig_error *error = read_segment(&collector);
    if (collector.loss) {
        findings->is_incomplete = true;
        notices_fail(collector.notices,
                     error_new(PERFRIG_UNAVAILABLE, "no regions are reported: %s", collector.loss));
    }
    if (collector.sums.count)
        qsort(collector.sums.items, collector.sums.count, sizeof(struct region_sum *), by_name);
    VEC_FOREACH (sum, &collector.sums)
        if (!error && !collector.loss)
            error = report_sum(&collector, *sum, findings);
    map_free(&collector.by_name);
    arena_free(&collector.scratch);
    return error;
}
