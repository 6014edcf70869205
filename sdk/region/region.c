/* The two calls: they find a region's entry, and add to it what was counted in between. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perfrig/region.h>

#include "internal.h"

#define EXPORTED __attribute__((visibility("default")))
#define OUT_OF_LINE __attribute__((noinline))

_Static_assert(PERFRIG_REGION_NAME_MAX < SEGMENT_NAME_SIZE, "an entry must hold any name");

static bool is_unmeasured;

static struct segment_entry *entry_numbered(uint32_t number)
{
    const struct segment *segment = &perfrig_region_segment;

    return (void *)((char *)segment->shared + segment->header.entries_offset +
                    (size_t)(number - 1) * segment->header.entry_size);
}

static OUT_OF_LINE void begin(struct thread *thread, struct segment_entry *entry)
{
    struct segment_sizes sizes = perfrig_region_segment.sizes;
    uint64_t *start = segment_start(entry, sizes);

    if (entry->depth++) {
        entry->calls++;
        return;
    }
    entry->calls = 1;
    entry->unended++;
    thread->open_count++;
    perfrig_region_read(thread, start, false);
    entry->epoch = thread->epoch;
    for (size_t i = 0; i < sizes.reading_words; i++)
        start[i] -= thread->excluded[i];
}

static void commit(struct thread *thread, struct segment_entry *entry, const uint64_t *now)
{
    struct segment_sizes sizes = perfrig_region_segment.sizes;
    struct segment_outcome *outcomes = segment_outcomes(entry);
    const uint64_t *start = segment_start(entry, sizes);
    const uint64_t *old = segment_totals(entry, sizes, entry->commits);
    uint64_t *new = segment_totals(entry, sizes, entry->commits + 1);

    for (size_t i = 0; i < sizes.groups; i++) {
        struct segment_outcome outcome = thread->groups[i].outcome;

        outcomes[i].modes |= outcome.modes;
        if (outcome.error || entry->epoch != thread->epoch)
            outcomes[i].error = outcome.error ?: EBADF;
    }
    new[TOTAL_CALLS] = old[TOTAL_CALLS] + entry->calls;
    new[TOTAL_THREADS] = old[TOTAL_THREADS] + (entry->counted_owner != thread->serial);
    for (size_t i = 0; i < sizes.reading_words; i++)
        new[TOTAL_READING + i] = old[TOTAL_READING + i] + now[i] - thread->excluded[i] - start[i];
    entry->counted_owner = thread->serial;
    __atomic_store_n(&entry->commits, entry->commits + 1, __ATOMIC_RELEASE);
}

static OUT_OF_LINE void end(struct thread *thread, struct segment_entry *entry)
{
    if (!entry->depth) {
        entry->stray_ends++;
    } else if (!--entry->depth) {
        perfrig_region_read(thread, thread->readings[0], true);
        commit(thread, entry, thread->readings[0]);
        entry->unended--;
        thread->open_count--;
    }
}

/* The name's slot in the thread's table, which is empty if it is new. NULL for a bad name. */
static OUT_OF_LINE uint32_t *find_slot(struct thread *thread, const char *name, uint32_t *hash)
{
    uint32_t sum = 0;
    size_t length = 0;

    for (; name && length <= PERFRIG_REGION_NAME_MAX && name[length]; length++)
        sum = sum * 33 + (unsigned char)name[length];
    if (!length || length > PERFRIG_REGION_NAME_MAX)
        return NULL;
    *hash = sum;
    for (uint32_t at = (sum * 2654435761u) >> 16;; at++) {
        uint32_t *slot = &thread->names[at % NAME_SLOTS];

        if (!*slot ||
            (entry_numbered(*slot)->hash == sum && !strcmp(entry_numbered(*slot)->name, name)))
            return slot;
    }
}

static void add_entry(struct thread *thread, const char *name, uint32_t hash, uint32_t *slot)
{
    const struct segment *segment = &perfrig_region_segment;
    uint32_t *taken = &segment->shared->entries_taken;
    uint32_t number = 0;

    if (thread->name_count == SEGMENT_NAMES_PER_PROCESS) {
        perfrig_region_complain(TROUBLE_TOO_MANY_NAMES);
        return;
    }
    if (__atomic_load_n(taken, __ATOMIC_RELAXED) < segment->header.entry_limit)
        number = __atomic_add_fetch(taken, 1, __ATOMIC_RELAXED);
    if (!number || number > segment->header.entry_limit) {
        perfrig_region_complain(TROUBLE_FULL);
        return;
    }

    struct segment_entry *entry = entry_numbered(number);
    /* It is zero already, but its pages must be there before they are needed. */
    memset(entry, 0, segment->header.entry_size);
    memcpy(entry->name, name, strlen(name) + 1);
    entry->hash = hash;
    entry->tid = (uint32_t)syscall(SYS_gettid);
    __atomic_store_n(&entry->is_ready, 1, __ATOMIC_RELEASE);
    *slot = number;
    thread->name_count++;
    /* So is the code that finds it again. */
    find_slot(thread, name, &hash);
}

/* What this costs, page faults above all, is kept out of the regions that are open around it. */
static OUT_OF_LINE void add_entry_unseen(struct thread *thread, const char *name, uint32_t hash,
                                         uint32_t *slot)
{
    uint64_t *before = thread->readings[0], *after = thread->readings[1];

    if (thread->open_count)
        perfrig_region_read(thread, before, true);
    add_entry(thread, name, hash, slot);
    if (!thread->open_count)
        return;
    perfrig_region_read(thread, after, false);
    for (size_t i = 0; i < perfrig_region_segment.sizes.reading_words; i++)
        thread->excluded[i] += after[i] - before[i];
}

static inline struct segment_entry *find_entry(struct thread *thread, const char *name)
{
    uint32_t hash;
    uint32_t *slot = find_slot(thread, name, &hash);

    if (!slot) {
        perfrig_region_complain(TROUBLE_BAD_NAME);
        return NULL;
    }
    if (!*slot)
        add_entry_unseen(thread, name, hash, slot);
    if (!*slot)
        return NULL;

    struct segment_entry *entry = entry_numbered(*slot);
    if (entry->owner != thread->serial) {
        entry->owner = thread->serial;
        entry->depth = 0;
    }
    return entry;
}

/* The library's calls must find the stack mapped, at this depth and a little below. */
static OUT_OF_LINE void touch_stack(void)
{
    volatile char room[2048];

    for (size_t i = 0; i < sizeof(room); i += 256)
        room[i] = 0;
}

/* Before main, since the program may go on to clear its environment or give up its rights. */
__attribute__((constructor)) static void find_perfrig(void)
{
    int usual = errno;

    if (!perfrig_region_attach())
        __atomic_store_n(&is_unmeasured, true, __ATOMIC_RELAXED);
    errno = usual;
}

static OUT_OF_LINE struct thread *set_up_thread(void)
{
    int usual = errno;

    if (!perfrig_region_segment.shared)
        find_perfrig();
    if (!perfrig_region_segment.shared)
        perfrig_region_report_miss();

    struct thread *thread = perfrig_region_segment.shared ? perfrig_region_join() : NULL;
    if (thread) {
        /* A pair that nobody sees takes the page faults of the code, the clock and the counters. */
        thread->is_busy = true;
        touch_stack();
        begin(thread, thread->warm_up_entry);
        end(thread, thread->warm_up_entry);
    }
    errno = usual;
    return thread;
}

static OUT_OF_LINE void mark(const char *name, bool is_end)
{
    struct thread *thread = perfrig_region_thread;

    if (!thread || !thread->serial)
        thread = set_up_thread();
    else if (thread->is_busy)
        return;
    if (!thread)
        return;
    thread->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);

    struct segment_entry *entry = find_entry(thread, name);
    if (entry)
        (is_end ? end : begin)(thread, entry);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->is_busy = false;
}

EXPORTED void perfrig_region_begin(const char *name)
{
    if (!__atomic_load_n(&is_unmeasured, __ATOMIC_RELAXED))
        mark(name, false);
}

EXPORTED void perfrig_region_end(const char *name)
{
    if (!__atomic_load_n(&is_unmeasured, __ATOMIC_RELAXED))
        mark(name, true);
}
