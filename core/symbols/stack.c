/* Puts a sample's stack together: from its callchain, its branch stack, or by unwinding. */
#include <linux/perf_event.h>

#include "symbols/internal.h"

/* What follows this marker is a cookie, which stands for frames that a later record brings. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

static struct perfrig_error *
find_process(struct symbols *symbols, const struct perfrig_sample *sample, struct process **process)
{
    bool is_known = sample->fields & PERFRIG_FIELD_TID;
    struct thread *thread = is_known ? tasks_find(&symbols->tasks, sample->tid) : NULL;

    /* Where the sample has no thread, or one that has lost its id, the process must do. */
    if (!thread || thread->process->link.id != sample->pid) {
        int32_t pid = is_known ? sample->pid : -1;

        TRY_ALLOC(thread = tasks_get(&symbols->tasks, pid, is_known ? sample->tid : -1));
    }
    *process = thread->process;
    return NULL;
}

static inline struct perfrig_error *add_frame(struct symbols *symbols, struct process *process,
                                              uint64_t address, bool is_return)
{
    const struct place *place;

    TRY(lookup(symbols, process, address - is_return, &place));
    TRY_ALLOC(VEC_PUSH(NULL, &symbols->frames,
                       (struct perfrig_frame){place->symbol, address, place->dso_address}));
    return NULL;
}

struct perfrig_error *stack_add(struct symbols *symbols, struct process *process, uint64_t address,
                                bool is_return)
{
    return add_frame(symbols, process, address, is_return);
}

static struct perfrig_error *unknown_frame(struct symbols *symbols, uint64_t address,
                                           const char *reason, struct perfrig_frame *frame)
{
    frame->address = frame->dso_address = address;
    return dso_unnamed(symbols, &symbols->nowhere, reason, &frame->symbol);
}

static uint32_t mode_of(const struct perfrig_sample *sample)
{
    return sample->misc & PERFRIG_MISC_MODE_MASK;
}

static uint32_t mode_of_marker(uint64_t marker)
{
    if (marker == (uint64_t)PERF_CONTEXT_KERNEL)
        return PERFRIG_MODE_KERNEL;
    return marker == (uint64_t)PERF_CONTEXT_USER ? PERFRIG_MODE_USER : PERFRIG_MODE_UNKNOWN;
}

static struct perfrig_error *find_leaf(struct symbols *symbols, struct process *process,
                                       const struct perfrig_sample *sample,
                                       struct perfrig_frame *frame)
{
    uint32_t mode = mode_of(sample);
    uint64_t address = sample->ip;
    const struct place *place;

    if (!(sample->fields & PERFRIG_FIELD_IP)) {
        if (!(sample->fields & PERFRIG_FIELD_CALLCHAIN) || sample->callchain_length < 2)
            return unknown_frame(symbols, 0, "the sample has no ip field", frame);
        mode = mode_of_marker(sample->callchain[0]);
        address = sample->callchain[1];
    }
    if (mode != PERFRIG_MODE_KERNEL && mode != PERFRIG_MODE_USER)
        return unknown_frame(symbols, address, "it was taken in a guest or hypervisor", frame);
    TRY(lookup(symbols, mode == PERFRIG_MODE_USER ? process : NULL, address, &place));
    *frame = (struct perfrig_frame){place->symbol, address, place->dso_address};
    return NULL;
}

struct perfrig_error *symbols_leaf(struct symbols *symbols, const struct perfrig_sample *sample,
                                   struct perfrig_frame *frame)
{
    struct process *process;

    TRY(find_process(symbols, sample, &process));
    return find_leaf(symbols, process, sample, frame);
}

/* Without wants_callers, it adds only the first of the frames in user space. */
static struct perfrig_error *add_callchain(struct symbols *symbols, struct process *process,
                                           const struct perfrig_sample *sample, bool wants_callers,
                                           size_t *user_frames)
{
    uint32_t mode = mode_of(sample);
    bool is_first = true, is_leaf = true;

    for (size_t i = 0; i < sample->callchain_length; i++) {
        uint64_t address = sample->callchain[i];

        if (address >= PERFRIG_CALLCHAIN_MARKER_MIN) {
            i += address == CONTEXT_USER_DEFERRED;
            mode = mode_of_marker(address);
            is_first = true;
            continue;
        }
        bool is_user = mode == PERFRIG_MODE_USER;
        /* The chain's first entry is the leaf again, though less precise than the ip. */
        bool is_repeat =
            is_leaf && (mode == mode_of(sample) || !(sample->fields & PERFRIG_FIELD_IP));
        if (!is_repeat && address &&
            (is_user ? is_first || wants_callers : mode == PERFRIG_MODE_KERNEL))
            TRY(add_frame(symbols, is_user ? process : NULL, address, !is_first));
        *user_frames += is_user;
        is_first = is_leaf = false;
    }
    return NULL;
}

/* The CPU has kept the calls that have not returned, innermost first. */
static struct perfrig_error *add_calls(struct symbols *symbols, struct process *process,
                                       const struct perfrig_sample *sample, bool has_callee)
{
    if (!has_callee)
        TRY(add_frame(symbols, process, sample->branches[0].to, false));
    for (size_t i = 0; i < sample->branch_count; i++)
        TRY(add_frame(symbols, process, sample->branches[i].from, false));
    return NULL;
}

struct perfrig_error *symbols_stack(struct symbols *symbols, const struct perfrig_sample *sample,
                                    const struct perfrig_frame **frames, size_t *count)
{
    const uint64_t for_unwinding = PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_STACK_USER;
    bool has_calls = (sample->fields & PERFRIG_FIELD_BRANCH_STACK) && sample->branch_count &&
                     (sample->event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    struct perfrig_frame leaf;
    struct process *process;
    size_t user_frames = 0;

    TRY(find_process(symbols, sample, &process));
    TRY(find_leaf(symbols, process, sample, &leaf));
    symbols->frames.count = 0;
    TRY_ALLOC(VEC_PUSH(NULL, &symbols->frames, leaf));
    if (sample->fields & PERFRIG_FIELD_CALLCHAIN)
        TRY(add_callchain(symbols, process, sample, !has_calls, &user_frames));
    if (has_calls)
        TRY(add_calls(symbols, process, sample,
                      user_frames || mode_of(sample) == PERFRIG_MODE_USER));
    else if (!user_frames && (sample->fields & for_unwinding) == for_unwinding)
        TRY(unwind(symbols, process, sample));
    *frames = symbols->frames.items;
    *count = symbols->frames.count;
    return NULL;
}
