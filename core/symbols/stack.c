/* Puts a sample's stack together: from its callchain, its branch stack, or by unwinding. */
#include <linux/perf_event.h>

#include "symbols/internal.h"

#define USUAL_FIELDS (PERFRIG_FIELD_IP | PERFRIG_FIELD_CALLCHAIN)
#define OTHER_SOURCES (PERFRIG_FIELD_BRANCH_STACK | PERFRIG_FIELD_STACK_USER)

static inline struct perfrig_error *
find_process(struct symbols *symbols, const struct perfrig_sample *sample, struct process **process)
{
    bool is_known = sample->fields & PERFRIG_FIELD_TID;
    struct thread *thread =
        tasks_get(&symbols->tasks, is_known ? sample->pid : -1, is_known ? sample->tid : -1);

    TRY_ALLOC(thread);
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

static inline struct perfrig_error *find_leaf(struct symbols *symbols, struct process *process,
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
    struct process *process = NULL;

    TRY(find_process(symbols, sample, &process));
    return find_leaf(symbols, process, sample, frame);
}

/* Adds the entries from *at up to the next marker, and leaves *at there. */
static inline struct perfrig_error *add_callers(struct symbols *symbols, struct process *process,
                                                const uint64_t **at, const uint64_t *end)
{
    const uint64_t *entry = *at;

    for (; entry < end && *entry < PERFRIG_CALLCHAIN_MARKER_MIN; entry++)
        if (*entry)
            TRY(add_frame(symbols, process, *entry, true));
    *at = entry;
    return NULL;
}

/* Without wants_callers, it adds only the first of the frames in user space. */
static struct perfrig_error *add_callchain(struct symbols *symbols, struct process *process,
                                           const struct perfrig_sample *sample, bool wants_callers,
                                           bool *has_user_frames)
{
    const uint64_t *at = sample->callchain, *end = at + sample->callchain_length;
    uint32_t mode = mode_of(sample);
    bool is_leaf = true;

    while (at < end) {
        uint64_t entry = *at++;

        if (entry >= PERFRIG_CALLCHAIN_MARKER_MIN) {
            mode = mode_of_marker(entry);
            continue;
        }
        if (mode != PERFRIG_MODE_USER && mode != PERFRIG_MODE_KERNEL)
            continue;

        struct process *owner = mode == PERFRIG_MODE_USER ? process : NULL;
        /* The chain's first entry is the leaf again, though less precise than the ip. */
        if (entry && (!is_leaf || (mode != mode_of(sample) && (sample->fields & PERFRIG_FIELD_IP))))
            TRY(add_frame(symbols, owner, entry, false));
        is_leaf = false;
        *has_user_frames |= owner != NULL;
        if (owner && !wants_callers)
            break;
        TRY(add_callers(symbols, owner, &at, end));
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

/*
 * The usual sample has a callchain that starts at its ip, and whose addresses have all been met
 * before. This is the short way for those, and it gives false for any other.
 */
static inline bool recall_stack(struct symbols *symbols, const struct process *process,
                                const struct perfrig_sample *sample)
{
    const uint64_t *at = sample->callchain, *end = at + sample->callchain_length;
    struct perfrig_frame *frame = symbols->frames.items;
    uint64_t stamp = 0, is_return = 0;

    if ((sample->fields & (USUAL_FIELDS | OTHER_SOURCES)) != USUAL_FIELDS || end - at < 2 ||
        sample->callchain_length > symbols->frames.capacity || at[1] != sample->ip ||
        mode_of_marker(at[0]) != mode_of(sample) || mode_of(sample) == PERFRIG_MODE_UNKNOWN)
        return false;
    for (; at < end; at++) {
        if (*at - 1 >= PERFRIG_CALLCHAIN_MARKER_MIN - 1) {
            if (mode_of_marker(*at) == PERFRIG_MODE_UNKNOWN)
                return false;
            stamp = stamp_of(symbols, *at == (uint64_t)PERF_CONTEXT_USER ? process : NULL);
            is_return = 0;
            continue;
        }

        const struct place *place = place_for(symbols, stamp, *at - is_return);
        if (place->address != *at - is_return || place->stamp != stamp)
            return false;
        *frame++ = (struct perfrig_frame){place->symbol, *at, place->dso_address};
        is_return = 1;
    }
    symbols->frames.count = frame - symbols->frames.items;
    return true;
}

static __attribute__((noinline)) struct perfrig_error *
build_stack(struct symbols *symbols, struct process *process, const struct perfrig_sample *sample)
{
    const uint64_t for_unwinding = PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_STACK_USER;
    bool has_calls = (sample->fields & PERFRIG_FIELD_BRANCH_STACK) && sample->branch_count &&
                     (sample->event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
    bool has_user_frames = false;
    struct perfrig_frame leaf;

    /* Room for the whole chain, markers too, as recall_stack wants it. */
    while (symbols->frames.capacity <= sample->callchain_length)
        TRY_ALLOC(vec_grow(NULL, &symbols->frames.items, symbols->frames.capacity,
                           &symbols->frames.capacity, sizeof(leaf)));
    TRY(find_leaf(symbols, process, sample, &leaf));
    symbols->frames.items[0] = leaf;
    symbols->frames.count = 1;
    if (sample->fields & PERFRIG_FIELD_CALLCHAIN)
        TRY(add_callchain(symbols, process, sample, !has_calls, &has_user_frames));
    if (has_calls)
        return add_calls(symbols, process, sample,
                         has_user_frames || mode_of(sample) == PERFRIG_MODE_USER);
    if (!has_user_frames && (sample->fields & for_unwinding) == for_unwinding)
        return unwind(symbols, process, sample);
    return NULL;
}

struct perfrig_error *symbols_stack(struct symbols *symbols, const struct perfrig_sample *sample,
                                    const struct perfrig_frame **frames, size_t *count,
                                    int *is_settled)
{
    struct process *process = NULL;

    TRY(find_process(symbols, sample, &process));
    if (is_settled)
        *is_settled = true;
    if (!recall_stack(symbols, process, sample)) {
        symbols->is_settled = is_settled;

        struct perfrig_error *error = build_stack(symbols, process, sample);
        symbols->is_settled = NULL;
        TRY(error);
    }
    *frames = symbols->frames.items;
    *count = symbols->frames.count;
    return NULL;
}
