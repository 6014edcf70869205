/* Walks the copy of a user stack that a sample carries. */
#include "symbols/internal.h"

/* More than the largest copy can hold: only rules that go round in a circle get here. */
#define DEEPEST_STACK 16384
/* The first instructions of a program often have no rule, and never a caller. */
#define ENTRY_CODE_BYTES 128

struct architecture {
    unsigned word_size;
    unsigned stack_pointer; /* DWARF's numbers */
    unsigned frame_pointer;
    unsigned pc;        /* perf's number */
    uint64_t code_mask; /* takes a signature off a return address */
    unsigned count;
    uint8_t perf_numbers[UNWIND_REGISTERS]; /* by DWARF's */
};

static const struct architecture x86_64 = {
    8, 7, 6, 8, UINT64_MAX, 17, {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
};
static const struct architecture x86_32 = {4, 4, 5, 8, UINT32_MAX, 9, {0, 2, 3, 1, 7, 6, 4, 5, 8}};
static const struct architecture arm64 = {
    8,
    31,
    29,
    32,
    (UINT64_C(1) << 48) - 1,
    32,
    {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
     16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31},
};

static const struct architecture *architecture_of(const char *arch, uint64_t abi)
{
    if (__BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__)
        return NULL;
    if (strstr(arch, "86"))
        return abi == 2 ? &x86_64 : &x86_32;
    return abi == 2 && (!strcmp(arch, "aarch64") || !strcmp(arch, "arm64")) ? &arm64 : NULL;
}

static bool get_register(const struct perfrig_registers *registers, unsigned number,
                         uint64_t *value)
{
    uint64_t bit = UINT64_C(1) << number;

    if (registers->mask & bit)
        *value = registers->values[__builtin_popcountll(registers->mask & (bit - 1))];
    return registers->mask & bit;
}

static bool begin(const struct architecture *cpu, const struct perfrig_sample *sample,
                  struct unwind_state *state)
{
    *state = (struct unwind_state){
        .was_interrupted = true,
        .stack_pointer = cpu->stack_pointer,
        .word_size = cpu->word_size,
        .stack = sample->stack_user,
        .stack_size = sample->stack_user_valid,
    };
    for (unsigned i = 0; i < cpu->count; i++)
        if (get_register(&sample->regs_user, cpu->perf_numbers[i], &state->registers[i]))
            state->known |= UINT64_C(1) << i;
    state->stack_address = state->registers[cpu->stack_pointer];
    return get_register(&sample->regs_user, cpu->pc, &state->pc) &&
           (state->known >> cpu->stack_pointer & 1);
}

/* Generated code comes with no rules, but compilers that want to be profiled link their frames. */
static enum unwind_step follow_frame_pointer(const struct architecture *cpu,
                                             struct unwind_state *state)
{
    uint64_t frame = state->registers[cpu->frame_pointer];

    if (!(state->known >> cpu->frame_pointer & 1))
        return UNWIND_FAILED;
    if (!frame)
        return UNWIND_END;
    if (!unwind_read(state, frame, &state->registers[cpu->frame_pointer]) ||
        !unwind_read(state, frame + cpu->word_size, &state->pc))
        return frame >= state->stack_address ? UNWIND_PAST_COPY : UNWIND_FAILED;
    state->registers[cpu->stack_pointer] = frame + 2 * cpu->word_size;
    state->known = UINT64_C(1) << cpu->frame_pointer | UINT64_C(1) << cpu->stack_pointer;
    state->was_interrupted = false;
    return UNWIND_DONE;
}

/* From the last of the frames to its caller. */
static struct perfrig_error *step_out(struct symbols *symbols, const struct architecture *cpu,
                                      struct unwind_state *state, enum unwind_step *step)
{
    const struct perfrig_frame *frame = &symbols->frames.items[symbols->frames.count - 1];
    struct dso *dso = ((const struct symbol *)frame->symbol)->dso;
    uint64_t callee_stack = state->registers[cpu->stack_pointer];
    bool may_be_frameless = state->was_interrupted;

    if (dso == &symbols->jit)
        *step = follow_frame_pointer(cpu, state);
    else
        TRY(binary_unwind(symbols, dso, frame->dso_address, state, step));
    state->pc &= cpu->code_mask;
    if (*step == UNWIND_DONE && !state->pc)
        *step = UNWIND_END;
    if (*step == UNWIND_DONE && !state->was_interrupted &&
        state->registers[cpu->stack_pointer] < callee_stack + !may_be_frameless)
        *step = UNWIND_END;
    /* A root in no mapping shows by itself that the way was lost, as it is during an exec. */
    if (*step == UNWIND_NO_RULE &&
        (dso == &symbols->nowhere ||
         (dso->facts && frame->dso_address - dso->facts->entry < ENTRY_CODE_BYTES)))
        *step = UNWIND_END;
    return NULL;
}

struct perfrig_error *unwind(struct symbols *symbols, struct process *process,
                             const struct perfrig_sample *sample, enum truncation *truncation)
{
    const struct architecture *cpu = architecture_of(symbols->run.arch, sample->regs_user.abi);
    /* In user mode, the registers are those of the leaf, which is there already. */
    bool is_leaf = (sample->misc & PERFRIG_MISC_MODE_MASK) != PERFRIG_MODE_KERNEL;
    struct unwind_state state;

    /* The kernel's own threads have no registers in user space. */
    if (!sample->regs_user.abi)
        return NULL;

    enum unwind_step step = cpu && begin(cpu, sample, &state) ? UNWIND_DONE : UNWIND_FAILED;
    for (; step == UNWIND_DONE && symbols->frames.count < DEEPEST_STACK; is_leaf = false) {
        TRY(lookup_frame(symbols, process, state.pc, !state.was_interrupted));
        TRY(step_out(symbols, cpu, &state, &step));
        symbols->frames.count -= is_leaf;
    }
    if (step == UNWIND_PAST_COPY && sample->stack_user_valid < sample->stack_user_size) {
        *truncation = CUT_BY_ABSENT_PAGE;
    } else if (step == UNWIND_PAST_COPY) {
        *truncation = CUT_BY_COPY;
        symbols->run.cut_at[CUT_BY_COPY] = sample->event->attr->sample_stack_user;
    } else if (step == UNWIND_NO_RULE && symbols->frames.count &&
               ((const struct symbol *)symbols->frames.items[symbols->frames.count - 1].symbol)
                   ->dso->failure) {
        *truncation = CUT_BY_NO_FILE;
    } else if (step != UNWIND_END) {
        *truncation = CUT_BY_NO_RULE;
    }
    return NULL;
}
