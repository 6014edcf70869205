/* Adds waits, system calls and running code to a report. */
#include "common/waits/report.h"

#include <linux/perf_event.h>

#include "common/profile/frames.h"
#include "common/try.h"
#include "lib/clock.h"
#include "lib/glob.h"
#include "lib/results/measures.h"

#define IDLE_SHARE 100  /* such a thread runs for less than one part in so many */
#define HOLDER_SHARE 10 /* such a thread keeps others from a lock for more than that */
#define BLOCKED "[blocked: "

struct sign {
    struct pair_key key;
    const char *word; /* a wait's reason, or a kernel function's system call; or NULL */
    bool is_plumbing; /* of the C library or a language's runtime */
    bool is_fault;
    bool is_pipe;
    bool is_entry; /* of system calls */
};

struct thread_wait {
    struct wait_site site;                    /* its key has the thread's id in place of is_idle */
    struct perfrig_frame callers[SITE_DEPTH]; /* some may get their names when the run ends */
    int32_t waker;
    bool is_in_call; /* though perhaps only on the way into the kernel or out of it */
};

struct thread {
    struct pair_key key;
    const char *name;
    const struct wait_site *main_wait;
    uint64_t child_ns;
    uint64_t others_ns;  /* with child_ns */
    uint64_t holding_ns; /* that others waited for a lock which it then gave them */
    uint64_t lifetime_ns;
    bool is_idle;
};

static bool is_for(const struct wait_site *site, const char *reason)
{
    return site && site->reason && !strcmp(site->reason, reason);
}

/* NULL without memory. */
static const struct sign *sign_of(struct waits_report *report, const struct perfrig_symbol *symbol)
{
    struct sign *sign = pair_map_find(&report->signs, symbol->index, 0);
    const char *name = symbol->name ?: "";

    if (sign || !(sign = pair_map_add(&report->signs, symbol->index, 0)))
        return sign;
    if (symbol->flags & PERFRIG_SYMBOL_WAIT && starts_with(name, BLOCKED) &&
        !(sign->word = arena_strndup(&report->profile.arena, name + strlen(BLOCKED),
                                     strlen(name) - strlen(BLOCKED) - 1)))
        return NULL;
    if (symbol->is_kernel &&
        glob_matches_any("__x64_sys_*|__arm64_sys_*|__do_sys_*|__se_sys_*", name))
        sign->word = strstr(name, "_sys_") + strlen("_sys_");
    /* Its caller may have jumped to it, and then has no frame. */
    if (symbol->is_kernel &&
        glob_matches_any("ksys_read|ksys_write|ksys_pread64|ksys_pwrite64", name))
        sign->word = name + strlen("ksys_");
    sign->is_pipe = symbol->is_kernel && glob_matches_any("*pipe_read|*pipe_write", name);
    sign->is_entry =
        symbol->is_kernel && glob_matches_any("do_syscall_64|entry_SYSCALL*|el0_svc*", name);
    sign->is_fault =
        symbol->is_kernel && glob_matches_any("*exc_page_fault|do_mem_abort|handle_mm_fault", name);
    sign->is_plumbing =
        symbol->flags & (PERFRIG_SYMBOL_WAIT | PERFRIG_SYMBOL_TRUNCATED) || symbol->is_kernel ||
        !symbol->dso ||
        glob_matches_any(
            "libc.so*|ld-*|\\[vdso]|libpthread.so*|libstdc++.so*|libc++.so*|libgcc_s.so*",
            basename(symbol->dso)) ||
        glob_matches_any("std::*|__gthread_*|runtime.*|syscall.*", name);
    return sign;
}

/* Fills in the call and the callers, and tells whether the stack is of a fault. */
static bool describe_stack(struct waits_report *report, const struct named_sample *named,
                           struct thread_wait *wait, bool *is_fault)
{
    struct wait_site *site = &wait->site;
    size_t found = 0;

    for (size_t i = 0; i < named->count && found < SITE_DEPTH; i++) {
        const struct perfrig_symbol *symbol = named->frames[i].symbol;
        const struct sign *sign = sign_of(report, symbol);

        if (!sign)
            return false;
        if (sign->word)
            *(symbol->is_kernel ? &site->call : &site->reason) = sign->word;
        *is_fault |= sign->is_fault;
        site->is_for_others |= sign->is_pipe;
        wait->is_in_call |= sign->is_entry;
        if (!sign->is_plumbing && (!found || (symbol->flags & PERFRIG_SYMBOL_PENDING) ||
                                   (symbol->name && symbol != wait->callers[found - 1].symbol)))
            wait->callers[found++] = named->frames[i];
    }
    site->is_for_others |= is_for(site, "child") || is_for(site, "condition") ||
                           is_for(site, "futex") ||
                           (is_for(site, "network or pipe") && wait->waker > 0);
    return true;
}

static uint64_t place_of(const struct thread_wait *wait)
{
    const struct wait_site *site = &wait->site;
    uint64_t place =
        (uintptr_t)site->reason ^ (uintptr_t)site->call << 16 ^ (uint64_t)site->is_for_others << 63;

    for (size_t i = 0; i < SITE_DEPTH; i++) {
        const struct perfrig_frame *frame = &wait->callers[i];
        bool is_pending = frame->symbol && (frame->symbol->flags & PERFRIG_SYMBOL_PENDING);

        place = (place + (uintptr_t)frame->symbol + (is_pending ? frame->address : 0)) *
                UINT64_C(0x9e3779b97f4a7c15);
    }
    return place;
}

static bool add_wait(struct waits_report *report, const struct named_sample *named,
                     struct thread_wait one, uint64_t ns)
{
    struct thread_wait *wait =
        pair_map_get(&report->thread_waits, place_of(&one), (uint32_t)named->sample->tid);
    struct thread *holder;

    if (!wait)
        return false;
    if (!wait->site.count) {
        one.site.key = wait->site.key;
        *wait = one;
    }
    if (one.waker > 0 && is_for(&one.site, "lock")) {
        if (!(holder = pair_map_get(&report->threads, (uint32_t)one.waker, 0)))
            return false;
        holder->holding_ns += ns;
    }
    wait->site.thread = named->comm;
    wait->site.count += named->samples;
    wait->site.ns += ns;
    wait->waker = ns > wait->site.longest_ns ? one.waker : wait->waker;
    wait->site.longest_ns = MAX(wait->site.longest_ns, ns);
    return true;
}

static bool add_running(struct workload_time *workload, const struct named_sample *named,
                        const struct thread_wait *stack, bool is_fault)
{
    const struct perfrig_symbol *symbol = named->frames->symbol;
    enum running_kind kind = !symbol->is_kernel                      ? IN_PROGRAM
                             : is_fault                              ? IN_PAGE_FAULT
                             : stack->site.call || stack->is_in_call ? IN_SYSTEM_CALL
                                                                     : IN_KERNEL;

    symbol = kind == IN_PROGRAM ? symbol : stack->callers[0].symbol;

    struct running_site *running =
        pair_map_get(&workload->running, symbol ? symbol->index : UINT64_MAX, kind);
    if (running) {
        running->symbol = symbol;
        running->ns += named->period;
        running->samples += named->samples;
        workload->sampled_ns += named->period;
    }
    return running;
}

static struct perfrig_error *visit(struct profile *profile, const struct profile_series *series,
                                   const struct named_sample *named)
{
    struct waits_report *report = (struct waits_report *)profile;
    const struct perfrig_sample *sample = named->sample;
    const struct perfrig_attr *attr = sample->event->attr;
    /* `perf record --off-cpu` gives the sum for each stack. */
    bool is_sum = series->has_waits && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    struct thread_wait one = {.site.reason = "", .waker = sample->wait ? sample->wait->waker : -1};
    bool is_fault = false, is_well = true;

    if (sample->call) {
        TRY_ALLOC(profile->host, call_sums_add(&report->current->calls, sample, named->comm));
        return NULL;
    }
    TRY_ALLOC(profile->host, describe_stack(report, named, &one, &is_fault));
    if (sample->wait) {
        uint64_t runnable_ns = MIN(sample->wait->runnable_ns, named->period);

        if (named->period > runnable_ns)
            is_well = add_wait(report, named, one, named->period - runnable_ns);
        /* After a wake-up, where it had blocked has nothing to do with it. */
        one = (struct thread_wait){
            .callers = {sample->wait->is_blocked ? (struct perfrig_frame){0} : one.callers[0]},
            .waker = -1};
        is_well = is_well && (!runnable_ns || add_wait(report, named, one, runnable_ns));
    } else if (is_sum) {
        is_well = add_wait(report, named, one, named->period);
    } else if (is_clock) {
        is_well = add_running(report->current, named, &one, is_fault);
    }
    TRY_ALLOC(profile->host, is_well);
    return NULL;
}

struct perfrig_error *waits_report_init(struct waits_report *report,
                                        const struct perfrig_host *host)
{
    report->thread_waits = PAIR_MAP_OF(struct thread_wait);
    report->signs = PAIR_MAP_OF(struct sign);
    report->threads = PAIR_MAP_OF(struct thread);
    return profile_init(&report->profile, host,
                        (struct profile_settings){.visit = visit, .waits_for_names = true});
}

void waits_report_free(struct waits_report *report)
{
    VEC_FOREACH (workload, &report->workloads) {
        pair_map_free(&(*workload)->waits);
        pair_map_free(&(*workload)->running);
        call_sums_free(&(*workload)->calls);
    }
    pair_map_free(&report->thread_waits);
    pair_map_free(&report->signs);
    pair_map_free(&report->threads);
    profile_free(&report->profile);
}

struct perfrig_error *waits_report_open(const struct perfrig_host *host, void **self)
{
    TRY_ALLOC(host, *self = calloc(1, sizeof(struct waits_report)));

    struct perfrig_error *error = waits_report_init(*self, host);
    if (error)
        waits_report_close(*self);
    return error;
}

void waits_report_close(void *self)
{
    waits_report_free(self);
    free(self);
}

uint32_t waits_report_needs(void *self)
{
    (void)self;
    return WAITS_NEEDS | PERFRIG_NEED_RUNS;
}

struct perfrig_error *waits_report_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    struct waits_report *report = self;
    struct arena *arena = &report->profile.arena;

    report->current = NULL;
    VEC_FOREACH (workload, &report->workloads)
        if (!strcmp((*workload)->label, run->workload))
            report->current = *workload;
    if (!report->current && profile_filter_takes_workload(&report->profile.filter, run->workload)) {
        struct workload_time fresh = {.label = arena_strdup(arena, run->workload),
                                      .time.has_wake_ups = true,
                                      .waits = PAIR_MAP_OF(struct wait_site),
                                      .running = PAIR_MAP_OF(struct running_site)};

        TRY_ALLOC(report->profile.host,
                  fresh.label && (report->current = arena_copy(arena, &fresh, sizeof(fresh))) &&
                      VEC_PUSH(arena, &report->workloads, report->current));
    }
    for (size_t i = 0; report->current && recording && i < recording->event_count; i++)
        report->current->traces_calls |= !!strstr(recording->events[i]->name, "raw_syscalls:");
    return profile_begin_run(&report->profile, run, recording);
}

struct perfrig_error *waits_report_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count)
{
    size_t first = 0;

    /* The host has made waits and calls of the tracepoints that matter here. */
    for (size_t i = 0; i <= count; i++) {
        if (i < count && (samples[i]->call || samples[i]->event->attr->type == PERF_TYPE_SOFTWARE))
            continue;
        if (i > first)
            TRY(profile_add(self, samples + first, i - first));
        first = i + 1;
    }
    return NULL;
}

struct perfrig_error *waits_report_records(void *self, const struct perfrig_record *const *records,
                                           size_t count)
{
    struct workload_time *workload = ((struct waits_report *)self)->current;

    for (size_t i = 0; workload && i < count; i++)
        if (records[i]->type == PERFRIG_RECORD_LOST ||
            records[i]->type == PERFRIG_RECORD_LOST_SAMPLES) {
            workload->lost += records[i]->as.lost.count;
            workload->calls.lost += records[i]->as.lost.count;
        }
    return NULL;
}

static uint64_t lifetime_ns(const struct perfrig_thread_time *time)
{
    return time->running_ns + time->runnable_ns + time->blocked_ns;
}

/*
 * A pool's spare threads hardly run, and wait on a condition; or on anything but a lock, while
 * their process's main thread does something else than wait for them. One that waits on a condition
 * is taken to wait for the threads that run, if `some_run`.
 */
static bool is_idle(const struct pair_map *threads, const struct perfrig_thread_time *time,
                    bool some_run)
{
    const struct thread *thread = pair_map_find(threads, (uint32_t)time->tid, 0),
                        *main = pair_map_find(threads, (uint32_t)time->pid, 0);

    if (time->tid == time->pid || time->running_ns >= thread->lifetime_ns / IDLE_SHARE ||
        is_for(thread->main_wait, "lock") ||
        thread->holding_ns > thread->lifetime_ns / HOLDER_SHARE)
        return false;
    return is_for(thread->main_wait, "condition") || is_for(thread->main_wait, "futex") ||
           (main && (some_run ? main->child_ns : main->others_ns) < main->lifetime_ns / 2);
}

static uint64_t own_ns(const struct thread *thread)
{
    return thread->lifetime_ns - MIN(thread->others_ns, thread->lifetime_ns);
}

static void count_short_tasks(struct workload_time *workload, const struct perfrig_time *time)
{
    uint64_t unlisted_ns = time->running_ns;
    bool is_short = false;

    for (size_t i = 0; i < time->thread_count; i++) {
        const struct perfrig_thread_time *each = time->threads[i];

        is_short = lifetime_ns(each) < SHORT_TASK_MS * NS_PER_MS;
        unlisted_ns -= MIN(each->running_ns, unlisted_ns);
        workload->short_tasks += is_short;
        workload->short_tasks_ns += is_short ? each->running_ns : 0;
    }
    /* Those that are not listed lived no longer than the last that is. */
    workload->short_tasks_ns += is_short ? unlisted_ns : 0;
}

static bool know_threads(struct waits_report *report, const struct perfrig_time *time)
{
    struct workload_time *workload = report->current;
    struct pair_map *threads = &report->threads;
    struct listed_child longest = {0};
    uint64_t span_ns = 0, explained_ns = 0, first_ns = UINT64_MAX;

    for (size_t i = 0; i < time->thread_count; i++) {
        const struct perfrig_thread_time *each = time->threads[i];
        struct thread *thread = pair_map_get(threads, (uint32_t)each->tid, 0);

        if (!thread || !(thread->name = arena_strdup(&report->profile.arena, each->name)))
            return false;
        thread->lifetime_ns = lifetime_ns(each);
        span_ns = MAX(span_ns, each->start_ns + thread->lifetime_ns);
        first_ns = MIN(first_ns, each->start_ns);
    }
    for (size_t i = 0; i < report->thread_waits.count; i++) {
        const struct wait_site *site = pair_map_at(&report->thread_waits, i);
        struct thread *thread = pair_map_find(threads, site->key.b, 0);

        if (thread && (!thread->main_wait || site->ns > thread->main_wait->ns))
            thread->main_wait = site;
        if (thread && is_for(site, "child"))
            thread->child_ns += site->ns;
        if (thread && site->is_for_others)
            thread->others_ns += site->ns;
    }
    span_ns -= MIN(first_ns, span_ns);
    for (size_t i = 0; i < time->thread_count; i++) {
        struct thread *thread = pair_map_find(threads, (uint32_t)time->threads[i]->tid, 0);

        thread->is_idle = is_idle(threads, time->threads[i], time->running_ns >= span_ns / 2);
        explained_ns += thread->is_idle ? 0 : own_ns(thread);
    }
    for (size_t i = 0; i < time->thread_count; i++) {
        const struct perfrig_thread_time *each = time->threads[i];
        struct thread *thread = pair_map_find(threads, (uint32_t)each->tid, 0);

        const struct thread *main = pair_map_find(threads, (uint32_t)each->pid, 0);

        /* If nothing else fills the time, the threads that a main thread joins are the cause. */
        if (explained_ns < span_ns / 2 && main && main->child_ns >= main->lifetime_ns / 2)
            thread->is_idle = false;
        workload->idle_threads += thread->is_idle;
        workload->idle_ns += thread->is_idle ? each->blocked_ns : 0;

        /* The rest of a pipeline only waits for its slowest part. */
        if (i && each->tid == each->pid && own_ns(thread) > longest.ns)
            longest = (struct listed_child){thread->name, own_ns(thread)};
    }
    workload->span_ns += span_ns;
    if (longest.name)
        workload->longest_child =
            (struct listed_child){longest.name, workload->longest_child.ns + longest.ns};
    return true;
}

static struct perfrig_error *join_waits(struct waits_report *report)
{
    const struct perfrig_host *host = report->profile.host;
    /* By site and thread, since a thread's waits in generated code are joined only now. */
    CLEANUP(pair_map_free) struct pair_map met = PAIR_MAP_OF(struct pair_key);

    for (size_t i = 0; i < report->current->waits.count; i++)
        ((struct wait_site *)pair_map_at(&report->current->waits, i))->threads_in_run = 0;
    for (size_t i = 0; i < report->thread_waits.count; i++) {
        struct thread_wait *wait = pair_map_at(&report->thread_waits, i);
        const struct thread *thread = pair_map_find(&report->threads, wait->site.key.b, 0);
        const struct thread *waker = pair_map_find(&report->threads, (uint32_t)wait->waker, 0);
        bool is_idle = thread && thread->is_idle && wait->site.reason;
        struct wait_site *site;

        for (size_t k = 0; k < SITE_DEPTH && wait->callers[k].symbol; k++) {
            TRY(host->symbols->settle(host, &wait->callers[k]));
            wait->site.callers[k] = wait->callers[k].symbol;
        }
        TRY_ALLOC(host, site = pair_map_get(&report->current->waits, place_of(wait), is_idle));

        struct wait_site sum = *site;
        if (wait->site.longest_ns > site->longest_ns) {
            *site = wait->site;
            site->key = sum.key;
            site->is_idle = is_idle;
            site->waker = wait->waker < 0        ? NULL
                          : !wait->waker         ? "interrupt"
                          : waker && waker->name ? waker->name
                                                 : "another process";
        }
        site->count = sum.count + wait->site.count;
        site->ns = sum.ns + wait->site.ns;

        size_t before = met.count;
        TRY_ALLOC(host, pair_map_get(&met, sum.key.a, wait->site.key.b));
        site->threads_in_run = sum.threads_in_run + met.count - before;
        site->threads = MAX(sum.threads, site->threads_in_run);
    }
    return NULL;
}

struct perfrig_error *waits_report_end_run(void *self, const struct perfrig_run *run)
{
    struct waits_report *report = self;
    struct workload_time *workload = report->current;
    const struct perfrig_time *time = run->time;

    TRY(profile_end_run(&report->profile, run));
    if (workload) {
        TRY_ALLOC(report->profile.host, !time || know_threads(report, time));
        TRY(join_waits(report));
        /* The host's sums are of all threads and of the whole run. */
        workload->lacks_time |= report->profile.filter.is_set || report->profile.filter.has_span ||
                                (!time && report->thread_waits.count);
        workload->lacks_usage |= !run_measure_is_known(&run_measures[RUN_USER_TIME], run) ||
                                 !run_measure_is_known(&run_measures[RUN_SYSTEM_TIME], run);
        workload->wall_ns += run->measured_ns;
        workload->user_ns += run->user_ns;
        workload->system_ns += run->system_ns;
        pair_map_free(&workload->calls.numbers);
    }
    if (workload && time) {
        workload->has_time = true;
        count_short_tasks(workload, time);
        workload->time.running_ns += time->running_ns;
        workload->time.runnable_ns += time->runnable_ns;
        workload->time.blocked_ns += time->blocked_ns;
        workload->time.has_wake_ups &= time->has_wake_ups;
        workload->thread_count = MAX(workload->thread_count, time->thread_count);
    }
    pair_map_free(&report->thread_waits);
    pair_map_free(&report->threads);
    return NULL;
}
