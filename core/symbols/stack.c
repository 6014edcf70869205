/* Puts a sample's stack together: from its callchain, its branch stack, or by unwinding. */
#include <linux/perf_event.h>

#include "symbols/internal.h"
#include "symbols/symbols.h"

/* The most calls that any CPU keeps. A sample does not say whether its CPU keeps fewer. */
#define DEEPEST_BRANCH_STACK 32

static inline struct perfrig_error *
find_process(struct symbols *symbols, const struct perfrig_sample *sample, struct process **process)
{
    bool is_known = sample->fields & PERFRIG_FIELD_TID;
    struct thread *thread =
        tasks_get(&symbols->tasks, is_known ? sample->pid : -1, is_known ? sample->tid : -1);

    TRY_ALLOC(thread);
    *process = thread->process;
    symbols->sample_ns = sample->time_ns;
    return NULL;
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

    if (!(sample->fields & PERFRIG_FIELD_IP)) {
        if (!(sample->fields & PERFRIG_FIELD_CALLCHAIN) || sample->callchain_length < 2)
            return unknown_frame(symbols, 0, "the sample has no ip field", frame);
        mode = mode_of_marker(sample->callchain[0]);
        address = sample->callchain[1];
    }
    if (mode != PERFRIG_MODE_KERNEL && mode != PERFRIG_MODE_USER)
        return unknown_frame(symbols, address, "it was taken in a guest or hypervisor", frame);
    if (mode == PERFRIG_MODE_KERNEL)
        process = NULL;
    return lookup(symbols, process, stamp_of(symbols, process), address, false, frame);
}

struct perfrig_error *symbols_leaf(struct symbols *symbols, const struct perfrig_sample *sample,
                                   struct perfrig_frame *frame)
{
    struct process *process = NULL;
    const struct perfrig_frame *frames = frame;

    if (sample->wait) {
        TRY(symbols_stack(symbols, sample, &frames, &(size_t){0}));
        *frame = *frames;
        return NULL;
    }
    TRY(find_process(symbols, sample, &process));
    return find_leaf(symbols, process, sample, frame);
}

/* Adds the entries from *at up to the next marker, for which there is room, and leaves *at there.
 */
static inline struct perfrig_error *add_callers(struct symbols *symbols, struct process *process,
                                                const uint64_t **at, const uint64_t *end)
{
    struct perfrig_frame *frame = symbols->frames.items + symbols->frames.count;
    const uint64_t *entry = *at, stamp = stamp_of(symbols, process);

    for (; entry < end && *entry < PERFRIG_CALLCHAIN_MARKER_MIN; entry++)
        if (*entry)
            TRY(lookup(symbols, process, stamp, *entry, true, frame++));
    symbols->frames.count = frame - symbols->frames.items;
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
            TRY(lookup_frame(symbols, owner, entry, false));
        is_leaf = false;
        *has_user_frames |= owner != NULL;
        if (owner && !wants_callers)
            break;
        if (owner)
            ((const struct symbol *)symbols->frames.items[symbols->frames.count - 1].symbol)
                ->dso->chained_stacks++;
        TRY(add_callers(symbols, owner, &at, end));
    }
    return NULL;
}

/* The CPU has kept the calls that have not returned, innermost first. */
static struct perfrig_error *add_calls(struct symbols *symbols, struct process *process,
                                       const struct perfrig_sample *sample, bool has_callee)
{
    if (!has_callee)
        TRY(lookup_frame(symbols, process, sample->branches[0].to, false));
    for (size_t i = 0; i < sample->branch_count; i++)
        TRY(lookup_frame(symbols, process, sample->branches[i].from, false));
    return NULL;
}

static bool has_call_stack(const struct perfrig_sample *sample)
{
    return sample->branch_count &&
           (sample->event->attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* The kernel and the CPU do not say that they stopped early, so a full list counts as cut. */
static inline enum truncation truncation_of_list(struct run_facts *run,
                                                 const struct perfrig_sample *sample)
{
    size_t limit = sample->event->attr->sample_max_stack, depth = 0;
    /* With none in the attr, the limit was this host's or the default. */
    size_t other_limit = limit ?: USUAL_DEEPEST_CALLCHAIN;

    if (has_call_stack(sample))
        return sample->branch_count >= DEEPEST_BRANCH_STACK ? CUT_BY_BRANCH_STACK : STACK_IS_WHOLE;
    if (sample->callchain_length < run->shallowest_limit)
        return STACK_IS_WHOLE;
    limit = limit ?: run->deepest_callchain;
    for (size_t i = 0; i < sample->callchain_length; i++)
        depth += sample->callchain[i] < PERFRIG_CALLCHAIN_MARKER_MIN;
    if (depth != limit && depth != other_limit)
        return STACK_IS_WHOLE;
    run->cut_at[CUT_BY_DEPTH] = depth;
    return CUT_BY_DEPTH;
}

static struct perfrig_error *add_truncated_root(struct symbols *symbols)
{
    struct dso *dso = &symbols->truncated;

    if (!dso->whole)
        TRY(dso_named(symbols, dso, dso->path, &dso->whole));
    dso->whole->public.flags = PERFRIG_SYMBOL_TRUNCATED;
    TRY_ALLOC(
        VEC_PUSH(NULL, &symbols->frames, (struct perfrig_frame){.symbol = &dso->whole->public}));
    return NULL;
}

static struct perfrig_error *build_stack(struct symbols *symbols,
                                         const struct perfrig_sample *sample,
                                         enum truncation *truncation)
{
    const uint64_t for_unwinding = PERFRIG_FIELD_REGS_USER | PERFRIG_FIELD_STACK_USER;
    bool has_calls = has_call_stack(sample);
    bool has_user_frames = false;
    struct process *process = NULL;

    while (symbols->frames.capacity <= sample->callchain_length)
        TRY_ALLOC(vec_grow(NULL, &symbols->frames.items, symbols->frames.capacity,
                           &symbols->frames.capacity, sizeof(struct perfrig_frame)));
    TRY(find_process(symbols, sample, &process));
    TRY(find_leaf(symbols, process, sample, symbols->frames.items));
    symbols->frames.count = 1;
    *truncation = truncation_of_list(&symbols->run, sample);
    if (sample->fields & PERFRIG_FIELD_CALLCHAIN)
        TRY(add_callchain(symbols, process, sample, !has_calls, &has_user_frames));
    if (has_calls)
        return add_calls(symbols, process, sample,
                         has_user_frames || mode_of(sample) == PERFRIG_MODE_USER);
    if (!has_user_frames && (sample->fields & for_unwinding) == for_unwinding)
        return unwind(symbols, process, sample, truncation);
    return NULL;
}

struct perfrig_error *symbols_stack(struct symbols *symbols, const struct perfrig_sample *sample,
                                    const struct perfrig_frame **frames, size_t *count)
{
    enum truncation truncation = STACK_IS_WHOLE;

    symbols->frames.count = 0;
    if (!sample->wait || (sample->fields & (PERFRIG_FIELD_IP | PERFRIG_FIELD_CALLCHAIN)))
        TRY(build_stack(symbols, sample, &truncation));
    if (truncation)
        TRY(add_truncated_root(symbols));
    if (sample->wait)
        TRY(wait_reason_add(symbols, sample));
    if (sample->fields & PERFRIG_FIELD_STACK_USER) {
        void **slot = map_slot(&symbols->unwound, &sample, sizeof(sample));

        TRY_ALLOC(slot);
        *slot = &symbols->run.truncations[truncation];
    }
    *frames = symbols->frames.items;
    *count = symbols->frames.count;
    return NULL;
}

struct perfrig_error *symbols_quick_stack(struct symbols *symbols,
                                          const struct perfrig_sample *sample,
                                          const struct perfrig_frame **frames, size_t *count)
{
    /* The reason for a wait comes from the kernel's names. A live run has not begun to read them.
     */
    symbols->leaves_kernel_pending = !sample->wait && !symbols->run.is_live;

    struct perfrig_error *error = symbols_stack(symbols, sample, frames, count);
    symbols->leaves_kernel_pending = false;
    return error;
}

struct perfrig_error *symbols_settle(struct symbols *symbols, struct perfrig_frame *frame)
{
    return frame->symbol->flags & PERFRIG_SYMBOL_PENDING ? lookup_pending(symbols, frame) : NULL;
}

/* Unwinding is dear, so it is not done again for a sample whose stack a sink has asked for. */
static struct perfrig_error *count_truncation(struct symbols *symbols,
                                              const struct perfrig_sample *sample)
{
    uint64_t *counter = map_get(&symbols->unwound, &sample, sizeof(sample));
    enum truncation truncation = truncation_of_list(&symbols->run, sample);

    if (!counter && (sample->fields & PERFRIG_FIELD_STACK_USER))
        TRY(build_stack(symbols, sample, &truncation));
    ++*(counter ?: &symbols->run.truncations[truncation]);
    return NULL;
}

struct perfrig_error *symbols_end_batch(struct symbols *symbols,
                                        const struct perfrig_sample *const *samples, size_t count)
{
    size_t least = symbols->run.has_only_callchains ? symbols->run.shallowest_limit : 0;

    for (size_t i = 0; i < count; i++)
        if (samples[i]->callchain_length >= least)
            TRY(count_truncation(symbols, samples[i]));
    symbols->run.examined += count;
    map_free(&symbols->unwound);
    return NULL;
}
