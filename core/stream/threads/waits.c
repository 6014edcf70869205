#include "stream/threads/waits.h"

#include <linux/perf_event.h>
#include <math.h>
#include <stdio.h>

#include "lib/buffer.h"
#include "lib/pair_map.h"
#include "lib/perf_format.h"
#include "lib/vec.h"
#include "stream/threads/stack_copy.h"
#include "stream/threads/switch_gaps.h"

#define MOST_THREADS_LISTED 1000
#define MISC_ALREADY_RUNNING (1 << 13)
/* In sched_switch's state; and in every tracepoint's flags, which are its third byte. */
#define STATE_BITS 0xff
#define STATE_DEAD 0x30
#define IN_INTERRUPT 0x58

enum state {
    UNSEEN,
    RUNNING,
    RUNNABLE,
    BLOCKED,
    ENDED,
};

struct thread {
    struct pair_key key;
    struct perfrig_thread_time time;
    char name[16];
    enum state state;
    bool is_presumed; /* the state is the one that /proc gave; the first switch corrects it */
    int32_t cpu;      /* of its last switch; -1 if unknown */
    uint64_t since_ns;
    uint64_t ran_ns;
    uint64_t woken_ns; /* 0 until then */
    int32_t waker;
    struct buffer stack; /* as it left */
};

struct listed_thread {
    struct perfrig_thread_time time;
    char name[16];
};

struct waits {
    struct arena arena;
    const struct perfrig_recording *original;
    struct perfrig_recording recording;
    const struct perfrig_sampled_event **events; /* that take the waits */
    size_t event_count;
    struct source *sources;
    wait_fn deliver;
    void *context;
    bool has_records; /* of switches, which then stand in for any tracepoint's samples */
    bool is_own;      /* perfrig planned it, so that they have a ring of their own */
    bool is_finished;
    uint64_t delay_ns, first_ns, last_ns;
    struct switch_gaps gaps;
    struct pair_map threads;
    VEC(struct listed_thread) ended;
    struct perfrig_time time;
    uint64_t count, period;
};

static struct perfrig_error *add_event(struct waits *waits)
{
    static const struct perfrig_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                             .config = PERF_COUNT_SW_DUMMY,
                                             .sample_period = 1,
                                             .config1 = MARK_TAKES_WAITS,
                                             .sample_type = PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME |
                                                            PERFRIG_FIELD_PERIOD};
    uint32_t index = (uint32_t)waits->recording.event_count++;
    const struct perfrig_sampled_event event = {
        OFF_CPU_EVENT, "", "ns", "software", 1, &attr, .index = index, .leader_index = index};
    const struct perfrig_sampled_event **events =
        arena_alloc(&waits->arena, index + 1, sizeof(*events));

    TRY_ALLOC(events && (events[index] = arena_copy(&waits->arena, &event, sizeof(event))));
    waits->recording.events = memcpy(events, waits->recording.events, index * sizeof(*events));
    waits->events[waits->event_count++] = events[index];
    return NULL;
}

/* Such an event sees only the wake-ups that its own tasks cause. Those of whole CPUs say which. */
static bool is_of_tasks(const struct perfrig_attr *attr)
{
    return !(attr->sample_type & PERFRIG_FIELD_CPU) || (attr->flags & PERFRIG_ATTR_ENABLE_ON_EXEC);
}

struct perfrig_error *waits_open(const struct perfrig_recording *recording, bool is_wanted,
                                 uint64_t delay_ns, wait_fn deliver, void *context,
                                 struct waits **opened)
{
    struct waits found = {.original = recording,
                          .recording = *recording,
                          .deliver = deliver,
                          .context = context,
                          .delay_ns = delay_ns,
                          .gaps = SWITCH_GAPS_INIT,
                          .threads = PAIR_MAP_OF(struct thread)},
                 *waits;
    size_t count = recording->event_count;

    for (size_t i = 0; i < count; i++) {
        found.has_records |= !!(recording->events[i]->attr->flags & PERFRIG_ATTR_CONTEXT_SWITCH);
        found.is_own |= attr_has_mark(recording->events[i]->attr, MARK_HAS_SWITCHES);
    }
    if (!found.is_own &&
        !(is_wanted && (found.has_records || sources_of(recording) >> SOURCE_SWITCH & 1)))
        return NULL;
    TRY_ALLOC(*opened = waits = malloc(sizeof(*waits)));
    *waits = found;
    TRY_ALLOC((waits->sources = ARENA_ARRAY(&waits->arena, struct source, count)) &&
              (waits->events = arena_alloc(&waits->arena, count + 1, sizeof(*waits->events))));
    for (size_t i = 0; i < count; i++) {
        waits->sources[i] = source_of(recording, recording->events[i]);
        waits->time.has_wake_ups |=
            waits->sources[i].kind == SOURCE_WAKING && !is_of_tasks(recording->events[i]->attr);
        if (attr_has_mark(recording->events[i]->attr, MARK_TAKES_WAITS))
            waits->events[waits->event_count++] = recording->events[i];
    }
    return !waits->event_count && is_wanted ? add_event(waits) : NULL;
}

void waits_close(struct waits *waits)
{
    if (!waits)
        return;
    for (size_t i = 0; i < waits->threads.count; i++)
        buffer_free(&((struct thread *)pair_map_at(&waits->threads, i))->stack);
    pair_map_free(&waits->threads);
    switch_gaps_free(&waits->gaps);
    VEC_FREE(&waits->ended);
    arena_free(&waits->arena);
    free(waits);
}

const struct perfrig_recording *waits_recording(const struct waits *waits)
{
    return waits->recording.event_count > waits->original->event_count ? &waits->recording
                                                                       : waits->original;
}

/* Moves a time into the span that was measured. The measuring thread sets its end meanwhile. */
static uint64_t within_run(struct waits *waits, uint64_t time_ns)
{
    uint64_t end_ns = __atomic_load_n(&waits->original->end_ns, __ATOMIC_RELAXED) ?: UINT64_MAX;

    waits->first_ns = waits->first_ns ?: waits->original->start_ns ?: time_ns;
    waits->recording.start_ns = waits->first_ns;
    waits->last_ns = MAX(waits->last_ns, time_ns);
    return MIN(MAX(time_ns, waits->first_ns + waits->delay_ns), end_ns);
}

static void end_wait(struct waits *waits, struct thread *thread, uint64_t time_ns)
{
    struct perfrig_sample sample =
        stack_copy_sample(&thread->stack, thread->time.pid, thread->time.tid);
    uint64_t woken_ns = thread->state == RUNNABLE
                            ? thread->since_ns
                            : MIN(MAX(thread->woken_ns ?: time_ns, thread->since_ns), time_ns);
    struct perfrig_wait wait = {thread->ran_ns, time_ns - woken_ns,
                                thread->woken_ns ? thread->waker : -1, thread->state == BLOCKED};

    sample.fields |= PERFRIG_FIELD_TID | PERFRIG_FIELD_TIME | PERFRIG_FIELD_PERIOD;
    sample.time_ns = time_ns;
    sample.period = time_ns - thread->since_ns;
    sample.wait = &wait;
    thread->time.runnable_ns += wait.runnable_ns;
    thread->time.blocked_ns += sample.period - wait.runnable_ns;
    waits->count += sample.period != 0;
    waits->period += sample.period;
    for (size_t i = 0; sample.period && i < waits->event_count; i++) {
        sample.event = waits->events[i];
        waits->deliver(waits->context, &sample);
    }
    buffer_clear(&thread->stack);
    thread->woken_ns = thread->ran_ns = 0;
}

static uint64_t lifetime(const struct perfrig_thread_time *time)
{
    return time->running_ns + time->runnable_ns + time->blocked_ns;
}

static int longest_first(const void *left, const void *right)
{
    const struct listed_thread *a = left, *b = right;

    return compare_numbers(lifetime(&b->time), lifetime(&a->time))
               ?: compare_numbers((uint32_t)a->time.tid, (uint32_t)b->time.tid);
}

static void keep_longest(struct waits *waits)
{
    if (waits->ended.count)
        qsort(waits->ended.items, waits->ended.count, sizeof(*waits->ended.items), longest_first);
    waits->ended.count = MIN(waits->ended.count, MOST_THREADS_LISTED);
}

static struct perfrig_error *list_thread(struct waits *waits, struct thread *thread)
{
    struct listed_thread listed = {.time = thread->time};

    buffer_free(&thread->stack);
    memcpy(listed.name, thread->name, sizeof(listed.name));
    listed.time.start_ns = thread->since_ns - lifetime(&thread->time) - waits->first_ns;
    waits->time.running_ns += thread->time.running_ns;
    waits->time.runnable_ns += thread->time.runnable_ns;
    waits->time.blocked_ns += thread->time.blocked_ns;
    if (waits->ended.count == 2 * MOST_THREADS_LISTED)
        keep_longest(waits);
    TRY_ALLOC(!lifetime(&thread->time) || VEC_PUSH(NULL, &waits->ended, listed));
    return NULL;
}

static struct perfrig_error *enter_state(struct waits *waits, struct thread *thread,
                                         enum state state, uint64_t time_ns)
{
    bool was_off = thread->state == RUNNABLE || thread->state == BLOCKED;

    time_ns = MAX(within_run(waits, time_ns), thread->since_ns);
    if (thread->state == ENDED)
        return NULL;
    /* It was there before the run, in whatever state this one follows. */
    if (thread->state == UNSEEN || (thread->is_presumed && state != ENDED)) {
        thread->since_ns = within_run(waits, waits->first_ns);
        thread->state = state != RUNNING ? RUNNING : thread->state == RUNNING ? RUNNABLE : BLOCKED;
    } else if (state != ENDED && was_off == (state != RUNNING)) {
        waits->gaps.are_certain |= waits->is_own;
        switch_gaps_add_missing(&waits->gaps, state == RUNNING, thread->cpu,
                                time_ns - waits->first_ns);
        thread->since_ns = time_ns;
    }
    if (thread->state == RUNNING)
        thread->time.running_ns += thread->ran_ns = time_ns - thread->since_ns;
    else
        end_wait(waits, thread, time_ns);
    thread->is_presumed = false;
    thread->cpu = waits->gaps.cpu;
    thread->state = state;
    thread->since_ns = time_ns;
    return state == ENDED ? list_thread(waits, thread) : NULL;
}

/* *thread stays NULL for a CPU's idle task, and for what has no id any more. */
static struct perfrig_error *find_thread(struct waits *waits, int32_t pid, int64_t tid,
                                         struct thread **thread)
{
    *thread = NULL;
    if (tid <= 0)
        return NULL;
    TRY_ALLOC(*thread = pair_map_get(&waits->threads, (uint64_t)tid, 0));
    (*thread)->time.tid = (int32_t)tid;
    (*thread)->time.pid = pid > 0 ? pid : (*thread)->time.pid ?: (int32_t)tid;
    return NULL;
}

static struct perfrig_error *take_switch(struct waits *waits, const struct source *source,
                                         const struct perfrig_sample *sample)
{
    int64_t from, to, state;
    struct thread *thread;

    if (!source_read(source, 0, sample, &from) || !source_read(source, 1, sample, &to) ||
        !source_read(source, 2, sample, &state))
        return NULL;
    TRY_ALLOC(switch_gaps_add_switch(&waits->gaps, sample->fields, sample->cpu));
    TRY(find_thread(waits, sample->pid, from, &thread));
    if (thread)
        TRY(enter_state(waits, thread,
                        state & STATE_DEAD   ? ENDED
                        : state & STATE_BITS ? BLOCKED
                                             : RUNNABLE,
                        sample->time_ns));
    if (thread && thread->state != ENDED)
        TRY(stack_copy_keep(&thread->stack, sample));
    TRY(find_thread(waits, 0, to, &thread));
    return thread ? enter_state(waits, thread, RUNNING, sample->time_ns) : NULL;
}

bool waits_need(const struct waits *waits, const struct perfrig_sampled_event *event)
{
    enum source_kind kind = waits->sources[event->index].kind;

    return (kind != SOURCE_OTHER && kind < SOURCE_ENTRY) ||
           attr_has_mark(event->attr, MARK_SERVES_WAITS);
}

struct perfrig_error *waits_take_sample(struct waits *waits, const struct perfrig_sample *sample)
{
    const struct source *source = &waits->sources[sample->event->index];
    struct thread *thread;
    int64_t tid;

    if (source->kind == SOURCE_SWITCH && !waits->has_records)
        return take_switch(waits, source, sample);
    if (source->kind == SOURCE_STACK || source->kind == SOURCE_SWITCH) {
        TRY(find_thread(waits, sample->pid, sample->tid, &thread));
        return thread && thread->state != ENDED ? stack_copy_keep(&thread->stack, sample) : NULL;
    }
    if (source->kind == SOURCE_WAKING && source_read(source, 0, sample, &tid) &&
        (thread = pair_map_find(&waits->threads, (uint64_t)tid, 0)) && thread->state == BLOCKED &&
        !thread->woken_ns) {
        thread->woken_ns = sample->time_ns;
        thread->waker = ((const uint8_t *)sample->raw)[2] & IN_INTERRUPT ? 0 : sample->tid;
    }
    return NULL;
}

static void start_thread(struct waits *waits, struct thread *thread, enum state state,
                         uint64_t time_ns)
{
    thread->time = (struct perfrig_thread_time){.pid = thread->time.pid, .tid = thread->time.tid};
    thread->state = state;
    thread->is_presumed = !time_ns;
    thread->cpu = -1;
    thread->since_ns = within_run(waits, time_ns);
    thread->woken_ns = thread->ran_ns = 0;
}

static struct perfrig_error *take_fork(struct waits *waits, const struct perfrig_record *record)
{
    const __typeof__(record->as.task) *task = &record->as.task;
    struct thread *thread;

    if (!record->time_ns || (record->misc & MISC_ALREADY_RUNNING))
        return NULL;
    TRY(find_thread(waits, task->pid, task->tid, &thread));

    const struct thread *parent = pair_map_find(&waits->threads, (uint64_t)task->parent_tid, 0);
    if (thread)
        start_thread(waits, thread, RUNNABLE, record->time_ns);
    if (thread && parent)
        memmove(thread->name, parent->name, sizeof(thread->name));
    return NULL;
}

static struct perfrig_error *take_comm(struct waits *waits, const struct perfrig_record *record)
{
    struct thread *thread;

    TRY(find_thread(waits, record->as.comm.pid, record->as.comm.tid, &thread));
    if (!thread)
        return NULL;
    snprintf(thread->name, sizeof(thread->name), "%s", record->as.comm.name);
    /* A workload is measured from its exec. A thread that execs takes over its process's id. */
    if (!record->time_ns || !(record->misc & PERFRIG_MISC_COMM_EXEC))
        return NULL;
    for (size_t i = 0; thread->state == ENDED && i < waits->threads.count; i++) {
        struct thread *other = pair_map_at(&waits->threads, i);

        if (other->time.pid == thread->time.pid && other->state != UNSEEN)
            TRY(enter_state(waits, other, ENDED, record->time_ns));
    }
    if (thread->state == UNSEEN || thread->state == ENDED)
        start_thread(waits, thread, RUNNING, record->time_ns);
    return NULL;
}

struct perfrig_error *waits_take_record(struct waits *waits, const struct perfrig_record *record)
{
    enum state state = !(record->misc & PERFRIG_MISC_SWITCH_OUT)      ? RUNNING
                       : record->misc & PERFRIG_MISC_SWITCH_PREEMPTED ? RUNNABLE
                                                                      : BLOCKED;
    struct thread *thread = NULL;

    switch (record->type) {
    case PERFRIG_RECORD_SWITCH:
    case PERFRIG_RECORD_SWITCH_CPU_WIDE:
        if (!waits->is_own)
            TRY_ALLOC(switch_gaps_add_switch(&waits->gaps, record->event->attr->sample_type,
                                             record->cpu));
        TRY(find_thread(waits, record->pid, record->tid, &thread));
        if (thread && !record->time_ns && thread->state == UNSEEN)
            start_thread(waits, thread, state, 0);
        return thread && record->time_ns ? enter_state(waits, thread, state, record->time_ns)
                                         : NULL;
    case PERFRIG_RECORD_EXIT:
        if (waits->has_records)
            TRY(find_thread(waits, record->as.task.pid, record->as.task.tid, &thread));
        return thread ? enter_state(waits, thread, ENDED, record->time_ns) : NULL;
    case PERFRIG_RECORD_FORK:
        return take_fork(waits, record);
    case PERFRIG_RECORD_COMM:
        return take_comm(waits, record);
    case PERFRIG_RECORD_LOST:
        waits->gaps.are_certain |=
            !waits->is_own || attr_has_mark(record->event->attr, MARK_HAS_SWITCHES);
        waits->time.has_wake_ups = false;
        return NULL;
    default:
        return NULL;
    }
}

struct perfrig_error *waits_finish(struct waits *waits, const struct perfrig_time **time)
{
    VEC(const struct perfrig_thread_time *) list = {0};

    *time =
        switch_gaps_matter(&waits->gaps, waits->last_ns - waits->first_ns) ? NULL : &waits->time;
    if (waits->is_finished)
        return NULL;
    waits->is_finished = true;
    for (size_t i = 0; i < waits->threads.count; i++) {
        struct thread *thread = pair_map_at(&waits->threads, i);

        if (thread->state != UNSEEN)
            TRY(enter_state(waits, thread, ENDED, waits->original->end_ns ?: waits->last_ns));
    }
    keep_longest(waits);
    VEC_FOREACH (thread, &waits->ended) {
        thread->time.name = thread->name;
        TRY_ALLOC(VEC_PUSH(&waits->arena, &list, &thread->time));
    }
    waits->time.threads = list.items;
    waits->time.thread_count = list.count;
    return NULL;
}

static bool is_marked(const struct perfrig_recording *recording, const char *name, uint64_t mark)
{
    for (size_t i = 0; i < recording->event_count; i++)
        if (attr_has_mark(recording->events[i]->attr, mark) &&
            !strcmp(recording->events[i]->name, name))
            return true;
    return false;
}

struct perfrig_error *waits_adjust_totals(struct waits *waits, struct perfrig_sample_totals *totals)
{
    VEC(const struct perfrig_event_samples *) list = {0};

    /* A recording's totals must not depend on which sinks read it. */
    if (waits_recording(waits) != waits->original)
        return NULL;
    for (size_t i = 0; i < totals->event_count; i++) {
        if (is_marked(waits->original, totals->events[i]->name, MARK_SERVES_WAITS))
            totals->count -= totals->events[i]->count;
        else
            TRY_ALLOC(VEC_PUSH(&waits->arena, &list, totals->events[i]));
    }
    for (size_t i = 0; i < waits->event_count; i++) {
        struct perfrig_event_samples sum = {waits->events[i]->name, waits->count, waits->period,
                                            NAN};
        size_t at = 0;

        while (at < list.count && strcmp(list.items[at]->name, sum.name) != 0)
            at++;
        if (at < list.count) {
            sum.count += list.items[at]->count;
            sum.period += list.items[at]->period;
        } else {
            TRY_ALLOC(VEC_PUSH(&waits->arena, &list, NULL));
        }
        TRY_ALLOC(list.items[at] = arena_copy(&waits->arena, &sum, sizeof(sum)));
        totals->count += waits->count;
    }
    totals->events = list.items;
    totals->event_count = list.count;
    return NULL;
}
