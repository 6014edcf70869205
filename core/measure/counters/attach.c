#include "measure/counters/attach.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "measure/counters/inheritance.h"

#define LONGEST_ATTACH_NS (3 * NS_PER_S)
#define LONGEST_WAIT_NS (500 * NS_PER_MS)
#define PAUSE_US 200
/* A listing of /proc can skip threads when one ends meanwhile. */
#define CLEAN_ROUNDS 2

struct thread {
    int tid;
    uint64_t ticks; /* of CPU time, after which it cannot still be in a clone that it had begun */
};

struct attach {
    struct attempt *attempt;
    struct inheritance inheritance;
    struct map opened; /* the threads that have events of their own */
    VEC(struct thread) fresh;
    long last_pid;
    int code; /* why the markers cannot be trusted */
};

struct activity {
    bool is_runnable;
    bool is_in_kernel; /* in a wait that signals do not end */
    uint64_t ticks;
};

static struct activity activity_of(int tid)
{
    LOCAL_BUFFER(stat);
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/task/%d/stat", tid, tid);
    char *field = file_read(path, 4096, &stat) ? NULL : strrchr(buffer_text(&stat), ')');
    if (!field || strlen(field) < 3 || tid == syscall(SYS_gettid))
        return (struct activity){0};

    struct activity activity = {field[2] == 'R', field[2] == 'D', 0};
    for (int skipped = 0; field && skipped < 12; skipped++)
        field = strchr(field + 1, ' ');
    for (int time = 0; field && time < 2; time++)
        activity.ticks += strtoull(field, &field, 10);
    return activity;
}

static void collect(struct attach *attach)
{
    attach->code = attach->code ?: inheritance_collect(&attach->inheritance);
}

/*
 * A thread that is being made has taken its parent's events before /proc shows it. So each parent
 * must sleep, or run for a while, before a listing proves anything.
 */
static void await_clones(struct attach *attach)
{
    uint64_t deadline_ns = clock_now_ns() + LONGEST_WAIT_NS;

    while (attach->fresh.count) {
        size_t left = 0;

        VEC_FOREACH (thread, &attach->fresh) {
            struct activity now = activity_of(thread->tid);

            thread->ticks = thread->ticks ?: now.ticks + 2;
            if ((now.is_runnable || now.is_in_kernel) && now.ticks < thread->ticks &&
                clock_now_ns() < deadline_ns)
                attach->fresh.items[left++] = *thread;
            collect(attach);
        }
        if ((attach->fresh.count = left))
            usleep(PAUSE_US);
    }
}

static void mark(struct attach *attach, int tid, bool is_second)
{
    attach->code = attach->code ?: inheritance_mark(&attach->inheritance, tid, is_second);
}

static struct perfrig_error *open_thread(struct attach *attach, int tid)
{
    void **entry = map_slot(&attach->opened, &tid, sizeof(tid));

    TRY_ALLOC(entry && VEC_PUSH(NULL, &attach->fresh, (struct thread){.tid = tid}));
    *entry = attach;
    mark(attach, tid, false);
    TRY(open_groups_add_on_thread(attach->attempt, tid, false));
    mark(attach, tid, true);
    return NULL;
}

static struct perfrig_error *close_thread(struct attach *attach, int tid)
{
    void **entry = map_slot(&attach->opened, &tid, sizeof(tid));

    TRY_ALLOC(entry);
    *entry = NULL;
    open_groups_close_on_thread(attach->attempt->counters, tid);
    inheritance_unmark(&attach->inheritance, tid);
    return NULL;
}

/* A marker reports a thread only once it runs. Returns false if it has not for a long time. */
static bool await_marker(struct attach *attach, int tid, const struct marker **marker)
{
    for (uint64_t deadline_ns = clock_now_ns() + LONGEST_WAIT_NS;; usleep(PAUSE_US)) {
        struct activity activity = activity_of(tid);

        collect(attach);
        *marker = inheritance_find(&attach->inheritance, tid);
        if (!activity.is_runnable || activity.ticks || (*marker && (*marker)->is_second))
            return true;
        if (attach->code || clock_now_ns() > deadline_ns)
            return false;
    }
}

/* Leaves *is_clean true if the thread had all its events already. */
static struct perfrig_error *cover_thread(struct attach *attach, int tid, bool *is_clean)
{
    const struct marker *marker = NULL;

    if (map_get(&attach->opened, &tid, sizeof(tid)))
        return NULL;

    bool is_known = !attach->inheritance.rings.count || await_marker(attach, tid, &marker);
    if (marker && marker->is_second)
        return NULL;
    *is_clean = false;
    /* It may have only some of its parent's, and can be rid of them only with the parent. */
    if (marker)
        return close_thread(attach, marker->tid);
    return is_known ? open_thread(attach, tid) : NULL;
}

static struct perfrig_error *cover_listed(struct attach *attach, bool *is_clean)
{
    *is_clean = true;
    VEC_FOREACH (tid, &attach->attempt->target->threads)
        if (!attach->code && !attach->attempt->refusals.count)
            TRY(cover_thread(attach, *tid, is_clean));
    await_clones(attach);
    return NULL;
}

static void uncover_all(struct attach *attach)
{
    open_groups_close_on_thread(attach->attempt->counters, ALL_THREADS);
    map_free(&attach->opened);
    inheritance_close(&attach->inheritance);
    attach->code = 0;
}

static struct perfrig_error *start_again_with_markers(struct attach *attach)
{
    const struct cpuset *online;

    uncover_all(attach);
    TRY(machine_online(attach->attempt->counters->plan->machine, &online));
    attach->code = inheritance_open(&attach->inheritance, online);
    return NULL;
}

static struct perfrig_error *list_threads(struct target *target)
{
    bool has_new;

    TRY(target_list_threads(target, &has_new));
    if (!target->threads.count)
        return error_new(PERFRIG_UNAVAILABLE, "process %d ended before it could be measured",
                         target->pid);
    return NULL;
}

/* If a tid is new to the list but was opened before, its first thread ended and it was reused. */
static struct perfrig_error *list_again(struct attach *attach, bool *has_new, bool *has_reused_tid)
{
    struct target *target = attach->attempt->target;
    pid_list before = target->threads;

    target->threads = (pid_list){0};
    struct perfrig_error *error = list_threads(target);

    *has_new = *has_reused_tid = false;
    VEC_FOREACH (tid, &target->threads)
        if (!pid_list_has(&before, *tid)) {
            *has_new = true;
            *has_reused_tid |= map_get(&attach->opened, tid, sizeof(*tid)) != NULL;
        }
    VEC_FREE(&before);
    return error;
}

/* A new thread could then have the number of one that was covered, and pass for it. */
static bool have_pids_wrapped(struct attach *attach)
{
    LOCAL_BUFFER(load);
    long before = attach->last_pid;

    if (!file_read("/proc/loadavg", 4096, &load))
        attach->last_pid = strtol(strrchr(buffer_text(&load), ' ') ?: "", NULL, 10);
    return attach->last_pid < before;
}

/* Markers take descriptors on every CPU, so they are used only once a thread has been started. */
static struct perfrig_error *cover_all(struct attach *attach, bool *is_sure)
{
    uint64_t deadline_ns = clock_now_ns() + LONGEST_ATTACH_NS;
    bool is_clean, has_new, has_reused_tid;

    TRY(cover_listed(attach, &is_clean));
    for (int clean_rounds = 0; clean_rounds < CLEAN_ROUNDS && !attach->attempt->refusals.count;) {
        TRY(list_again(attach, &has_new, &has_reused_tid));
        if (clock_now_ns() > deadline_ns && (has_new || attach->inheritance.rings.count))
            return NULL;
        if (have_pids_wrapped(attach) || has_reused_tid || attach->code == ENOBUFS ||
            (has_new && !attach->inheritance.rings.count))
            TRY(start_again_with_markers(attach));
        if (attach->code)
            return NULL;
        TRY(cover_listed(attach, &is_clean));
        clean_rounds = is_clean && !attach->code ? clean_rounds + 1 : 0;
    }
    *is_sure = true;
    return NULL;
}

/* The counts are withheld, but samples of most threads are still of use. */
static struct perfrig_error *cover_roughly(struct attach *attach)
{
    bool is_clean;

    uncover_all(attach);
    TRY(list_threads(attach->attempt->target));
    return cover_listed(attach, &is_clean);
}

struct perfrig_error *attach_threads(struct attempt *attempt, const char **doubt)
{
    struct attach attach = {.attempt = attempt};
    bool is_sure = false;
    struct perfrig_error *error = cover_all(&attach, &is_sure);

    /* What failed for want of descriptors may yet work without the markers. */
    if (error && error->status == PERFRIG_UNAVAILABLE && attach.inheritance.rings.count) {
        error_free(error);
        error = NULL;
    }
    if (!error && !is_sure) {
        *doubt = "the process kept starting threads, and perfrig could not make sure that each is "
                 "counted once; make its cgroup the target, or start it under perfrig";
        error = attach.code == ENOMEM ? error_no_memory() : cover_roughly(&attach);
    }
    inheritance_close(&attach.inheritance);
    map_free(&attach.opened);
    VEC_FREE(&attach.fresh);

    /* These are not inherited, so every thread can have them. */
    VEC_FOREACH (tid, &attempt->target->threads)
        if (!error && !attempt->refusals.count &&
            attempt->counters->plan->job->run.per == PER_THREAD)
            error = open_groups_add_on_thread(attempt, *tid, true);
    return error;
}
