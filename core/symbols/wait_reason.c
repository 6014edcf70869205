/* Why a thread left its CPU, from the names in its stack. */
#include "lib/glob.h"
#include "symbols/internal.h"

/* Where a stack has several, the highest counts: a fault is one whatever it then waits for. */
enum reason {
    UNEXAMINED,
    UNKNOWN,
    KERNEL_LOCK,
    FUTEX,
    CONDITION,
    LOCK,
    JOIN,
    SLEEP,
    CHILD,
    NETWORK,
    DISK,
    PAGE_FAULT,
    RUNNABLE,
    UNCLEAR_FUTEX,
};

static const char *const labels[WAIT_REASONS] = {
    [UNKNOWN] = "[blocked]",
    [KERNEL_LOCK] = "[blocked: lock]",
    [FUTEX] = "[blocked: lock]",
    [CONDITION] = "[blocked: condition]",
    [LOCK] = "[blocked: lock]",
    [JOIN] = "[blocked: child]",
    [SLEEP] = "[blocked: sleep]",
    [CHILD] = "[blocked: child]",
    [NETWORK] = "[blocked: network or pipe]",
    [DISK] = "[blocked: disk]",
    [PAGE_FAULT] = "[blocked: page fault]",
    [RUNNABLE] = "[waiting for a CPU]",
    [UNCLEAR_FUTEX] = "[blocked: futex]",
};

/* The kernel only knows a futex. What it is for shows in the program's own frames. */
static const struct {
    enum reason reason;
    bool is_kernel;
    const char *pattern;
} signs[] = {
    {PAGE_FAULT, true, "handle_mm_fault|*exc_page_fault|do_user_addr_fault|do_mem_abort"},
    {DISK, true,
     "io_schedule*|*_sys_fdatasync*|*_sys_io_pgetevents|balance_dirty_pages*|jbd2_*|"
     "folio_wait_*|wait_on_page_*|submit_bio_wait|blk_*|nfs_*|fuse_*|"
     "*_sys_io_getevents|*_sys_fsync*|*_sys_msync*|*_sys_sync*"},
    {NETWORK, true,
     "anon_pipe_read|sock_*|tcp_*|udp_*|unix_*|inet_*|ep_poll|do_epoll_wait|"
     "do_select|do_sys_poll|*tty_read|*_sys_accept*|*_sys_connect*|*_sys_recv*|"
     "*_sys_send*|*_sys_poll*|*_sys_ppoll*|*_sys_select*|*_sys_pselect*|"
     "*_sys_epoll_*|anon_pipe_write|fifo_pipe_read|fifo_pipe_write|pipe_read|"
     "pipe_write"},
    {CHILD, true, "do_wait|kernel_wait4|*_sys_wait4|kernel_clone|*_sys_waitid|*_sys_vfork"},
    {SLEEP, true, "*nanosleep*|*_sys_pause|*_sys_rt_sigsuspend|*_sys_rt_sigtimedwait"},
    {FUTEX, true, "*futex*"},
    {KERNEL_LOCK, true,
     "*mutex_lock*|rwsem_down*|*_sys_flock|fcntl_setlk*|*_sys_semop|*_sys_semtimedop"},
    {JOIN, false, "*pthread_*join*|std::thread::join|*::Thread::join"},
    {LOCK, false,
     "*mutex_timedlock*|*lll_lock_wait*|*rwlock_*lock*|*::lock_contended|"
     "*mutex_clocklock*|*mutex_lock*"},
    {CONDITION, false,
     "*pthread_cond_*|*sem_timedwait*|*pthread_barrier_wait*|*::park*|*::Condvar::*|"
     "runtime.notesleep|runtime.notetsleep*|gomp_*wait*|*sem_clockwait*|*sem_wait*"},
};

static enum reason reason_of(const struct perfrig_symbol *public)
{
    struct symbol *symbol = (struct symbol *)public;

    for (size_t i = 0; !symbol->wait_reason && public->name && i < ARRAY_LENGTH(signs); i++)
        if (signs[i].is_kernel == public->is_kernel &&
            glob_matches_any(signs[i].pattern, public->name))
            symbol->wait_reason = signs[i].reason;
    return symbol->wait_reason = symbol->wait_reason ?: UNKNOWN;
}

static enum reason reason_of_stack(const struct perfrig_frame *frames, size_t count)
{
    enum reason in_kernel = UNKNOWN, in_program = UNKNOWN;

    for (size_t i = 0; i < count; i++) {
        enum reason reason = reason_of(frames[i].symbol);

        if (frames[i].symbol->is_kernel)
            in_kernel = MAX(in_kernel, reason);
        else if (in_program == UNKNOWN)
            in_program = reason;
    }
    return in_program != UNKNOWN && (in_kernel == FUTEX || in_kernel == UNKNOWN) ? in_program
                                                                                 : in_kernel;
}

/* A futex that shows no purpose is a lock, unless the frames that would show one may be missing. */
static struct perfrig_error *judge_futex(struct symbols *symbols,
                                         const struct perfrig_sample *sample, enum reason *reason)
{
    VEC_FOREACH (frame, &symbols->frames) {
        struct dso *dso = ((const struct symbol *)frame->symbol)->dso;

        if (frame->symbol->is_kernel)
            continue;
        if (sample->fields & PERFRIG_FIELD_STACK_USER)
            return NULL;
        TRY(binary_load_bounds(symbols, dso));
        *reason = dso->facts && !dso->lacks_frame_pointers ? FUTEX : UNCLEAR_FUTEX;
        return NULL;
    }
    *reason = UNCLEAR_FUTEX;
    return NULL;
}

struct perfrig_error *wait_reason_add(struct symbols *symbols, const struct perfrig_sample *sample)
{
    enum reason reason = sample->wait->is_blocked
                             ? reason_of_stack(symbols->frames.items, symbols->frames.count)
                             : RUNNABLE;
    size_t first = UNKNOWN;

    if (reason == FUTEX)
        TRY(judge_futex(symbols, sample, &reason));
    while (strcmp(labels[first], labels[reason]) != 0)
        first++;

    struct symbol **symbol = &symbols->wait_reasons[first];
    if (!*symbol)
        TRY(dso_named(symbols, &symbols->off_cpu, labels[first], symbol));
    (*symbol)->public.flags = PERFRIG_SYMBOL_WAIT;
    TRY_ALLOC(VEC_PUSH(NULL, &symbols->frames, (struct perfrig_frame){0}));
    memmove(symbols->frames.items + 1, symbols->frames.items,
            (symbols->frames.count - 1) * sizeof(struct perfrig_frame));
    symbols->frames.items[0] = (struct perfrig_frame){.symbol = &(*symbol)->public};
    return NULL;
}
