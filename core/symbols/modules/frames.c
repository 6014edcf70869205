/*
 * Unwinds one frame by the file's call frame information. libdw parses it; the rule for each
 * address is kept, since a profile meets the same return addresses again and again.
 */
#include <dwarf.h>

#include "symbols/modules/dwarf.h"

#define RULE_CACHE_BITS 14
#define MOST_OPERATIONS 192
#define MOST_OPERANDS 16
/* In a plain rule, the operations that give the CFA, and those that load one register. */
#define CFA_LENGTH 2
#define LOAD_LENGTH 4

/* Beside DWARF's operations: the end of an expression, and what becomes of its result. */
enum {
    OP_SET_CFA = 0x100,
    OP_SET_REGISTER, /* its number is the operand */
    OP_FORGET_REGISTER,
};

struct operation {
    uint32_t code;
    uint32_t reg;
    uint64_t number;
};

/* A program that turns a frame's registers into its caller's. Empty where the file has none. */
struct rule {
    uint64_t address;
    uint16_t length;
    uint8_t return_register;
    bool is_signal_frame;
    bool is_plain; /* see apply_plain */
    struct operation operations[];
};

struct frames {
    struct dwarf_file file; /* for .eh_frame, without its `dwarf` */
    Dwarf_CFI *cfi;
    uint64_t preserved; /* the registers that a function leaves as it found them */
    struct rule *rules[1 << RULE_CACHE_BITS];
};

static uint64_t preserved_registers(Elf *elf)
{
    GElf_Ehdr file;

    switch (gelf_getehdr(elf, &file) ? file.e_machine : EM_NONE) {
    case EM_X86_64:
        return 0xf048; /* rbx, rbp, r12-r15 */
    case EM_386:
        return 0xe8; /* ebx, ebp, esi, edi */
    case EM_AARCH64:
        return 0x7ff80000; /* x19-x30 */
    default:
        return 0;
    }
}

/* Where sections have names but none is this one, libdw reads the whole file, and leaks. */
static bool has_eh_frame(Elf *elf)
{
    GElf_Shdr header;

    return !elf_nextscn(elf, NULL) || elf_named_section(elf, ".eh_frame", &header);
}

int frames_open(int fd, bool debug_frame, struct frames **opened)
{
    struct frames *frames = calloc(1, sizeof(*frames));

    if (!frames)
        return ENOMEM;

    struct dwarf_file *file = &frames->file;
    if (debug_frame && !dwarf_file_open(file, fd, (const char *[]){"frame", NULL}))
        frames->cfi = dwarf_getcfi(file->dwarf);
    else if (!debug_frame && (file->elf = elf_open(fd)) && has_eh_frame(file->elf))
        frames->cfi = dwarf_getcfi_elf(file->elf);
    if (!frames->cfi || elf_trouble()) {
        int code = elf_failure();

        frames_close(frames);
        return code;
    }
    frames->preserved = preserved_registers(file->elf);
    elf_cntl(file->elf, ELF_C_FDDONE);
    *opened = frames;
    return 0;
}

void frames_close(struct frames *frames)
{
    for (size_t i = 0; i < ARRAY_LENGTH(frames->rules); i++)
        free(frames->rules[i]);
    if (frames->cfi && !frames->file.dwarf)
        dwarf_cfi_end(frames->cfi);
    dwarf_file_close(&frames->file);
    free(frames);
}

struct program {
    struct operation operations[MOST_OPERATIONS];
    size_t length; /* past MOST_OPERATIONS if it did not fit */
};

static void emit(struct program *program, uint32_t code, uint64_t reg, uint64_t number)
{
    if (program->length < MOST_OPERATIONS)
        program->operations[program->length] =
            (struct operation){code, MIN(reg, UNWIND_REGISTERS), number};
    program->length++;
}

/* Returns whether the expression gives a value, rather than the address of one. */
static bool emit_expression(struct program *program, const Dwarf_Op *ops, size_t count)
{
    bool is_value = false;

    for (const Dwarf_Op *op = ops; op != ops + count; op++) {
        is_value |= op->atom == DW_OP_stack_value || op->atom == DW_OP_regx;
        if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
            emit(program, DW_OP_bregx, op->atom - DW_OP_breg0, op->number);
        else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
            emit(program, DW_OP_bregx, op->number, op->atom == DW_OP_bregx ? op->number2 : 0);
        else if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
            emit(program, DW_OP_constu, 0, op->atom - DW_OP_lit0);
        else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
            emit(program, DW_OP_constu, 0, op->number);
        else if (op->atom != DW_OP_stack_value)
            emit(program, op->atom, 0, op->number);
    }
    return is_value;
}

/* Registers that the program does not set keep their values. */
static void emit_register(struct program *program, Dwarf_Frame *frame, int reg, bool is_preserved)
{
    Dwarf_Op storage[3], *ops;
    size_t count;

    if (dwarf_frame_register(frame, reg, storage, &ops, &count) || !count) {
        /* libdw's defaults do not follow every ABI, so "undefined" is believed only of others. */
        if (!is_preserved)
            emit(program, OP_FORGET_REGISTER, reg, 0);
        return;
    }
    if (!emit_expression(program, ops, count))
        emit(program, DW_OP_deref, 0, 0);
    emit(program, OP_SET_REGISTER, reg, 0);
}

static bool is_plain(const struct operation *operations, size_t length)
{
    static const uint32_t start[] = {DW_OP_bregx, OP_SET_CFA};
    static const uint32_t load[LOAD_LENGTH] = {DW_OP_call_frame_cfa, DW_OP_plus_uconst, DW_OP_deref,
                                               OP_SET_REGISTER};

    for (size_t i = 0; i < length; i++)
        if (operations[i].code !=
            (i < CFA_LENGTH ? start[i] : load[(i - CFA_LENGTH) % LOAD_LENGTH]))
            return false;
    return length >= CFA_LENGTH;
}

static struct rule *compile(const struct frames *frames, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    struct program program = {.length = 0};
    bool is_signal_frame = false;
    int return_register = -1;
    Dwarf_Op *ops;
    size_t count;

    errno = 0;
    if (!dwarf_cfi_addrframe(frames->cfi, address, &frame))
        return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    if (return_register >= 0 && return_register < UNWIND_REGISTERS &&
        !dwarf_frame_cfa(frame, &ops, &count)) {
        emit_expression(&program, ops, count);
        emit(&program, OP_SET_CFA, 0, 0);
        for (int reg = 0; reg < UNWIND_REGISTERS; reg++)
            if (reg == return_register || is_signal_frame || (frames->preserved >> reg & 1))
                emit_register(&program, frame, reg, frames->preserved >> reg & 1);
    }

    size_t length = program.length <= MOST_OPERATIONS ? program.length : 0;
    size_t size = length * sizeof(struct operation);
    struct rule *rule = errno == ENOMEM ? NULL : malloc(sizeof(*rule) + size);
    if (rule) {
        *rule = (struct rule){address, length, return_register, is_signal_frame,
                              is_plain(program.operations, length)};
        memcpy(rule->operations, program.operations, size);
    }
    return rule;
}

struct evaluation {
    const struct unwind_state *callee;
    uint64_t cfa;
    uint64_t address; /* the last one read */
    uint64_t operands[MOST_OPERANDS];
    size_t depth;
    bool failed;       /* the present expression has no value */
    bool is_past_copy; /* something lay beyond the copy of the stack */
};

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth < MOST_OPERANDS)
        evaluation->operands[evaluation->depth++] = value;
    else
        evaluation->failed = true;
}

static uint64_t pop(struct evaluation *evaluation)
{
    evaluation->failed |= !evaluation->depth;
    return evaluation->depth ? evaluation->operands[--evaluation->depth] : 0;
}

static uint64_t combine(struct evaluation *evaluation, uint32_t code)
{
    uint64_t right = pop(evaluation), left = pop(evaluation);

    switch (code) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return right < 64 ? left << right : 0;
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        evaluation->failed = true;
        return 0;
    }
}

/* It knows the operations that compilers, linkers and C libraries put in frame descriptions. */
static void operate(struct evaluation *evaluation, const struct operation *operation)
{
    const struct unwind_state *callee = evaluation->callee;
    uint64_t value = 0;

    switch (operation->code) {
    case DW_OP_bregx:
        if (callee->known >> operation->reg & 1)
            value = callee->registers[operation->reg] + operation->number;
        else
            evaluation->failed = true;
        break;
    case DW_OP_call_frame_cfa:
        value = evaluation->cfa;
        break;
    case DW_OP_constu:
        value = operation->number;
        break;
    case DW_OP_plus_uconst:
        value = pop(evaluation) + operation->number;
        break;
    case DW_OP_deref:
        evaluation->address = pop(evaluation);
        if (!evaluation->failed && !unwind_read(callee, evaluation->address, &value)) {
            evaluation->failed = true;
            evaluation->is_past_copy |= evaluation->address >= callee->stack_address;
        }
        break;
    default:
        value = combine(evaluation, operation->code);
    }
    push(evaluation, value);
}

static enum unwind_step apply(const struct rule *rule, uint64_t preserved,
                              struct unwind_state *state)
{
    struct unwind_state callee = *state;
    struct evaluation evaluation = {.callee = &callee};

    state->known &= preserved;
    for (const struct operation *op = rule->operations; op != rule->operations + rule->length;
         op++) {
        if (op->code < OP_SET_CFA) {
            operate(&evaluation, op);
            continue;
        }

        uint64_t value = pop(&evaluation);
        unsigned reg = op->code == OP_SET_CFA ? state->stack_pointer : op->reg;
        bool is_needed =
            op->code == OP_SET_CFA || (op->code == OP_SET_REGISTER && reg == rule->return_register);
        /* An epilogue has restored a register whose slot is now below the stack's copy. */
        bool is_restored = evaluation.address < callee.stack_address && (preserved >> reg & 1);
        if (evaluation.failed && is_needed && !is_restored)
            return evaluation.is_past_copy ? UNWIND_PAST_COPY : UNWIND_FAILED;
        if (op->code == OP_SET_CFA)
            evaluation.cfa = value;
        if (!evaluation.failed) {
            state->registers[reg] = value;
            state->known |= UINT64_C(1) << reg;
        } else if (!is_restored) {
            state->known &= ~(UINT64_C(1) << reg);
        }
        evaluation.address = UINT64_MAX;
        evaluation.depth = 0;
        evaluation.failed = false;
    }
    return UNWIND_DONE;
}

/*
 * Nearly every rule adds to a register for the CFA, and loads the others from beside it. False,
 * with nothing changed, if any of that is not to be had.
 */
static bool apply_plain(const struct rule *rule, uint64_t preserved, struct unwind_state *state)
{
    const struct operation *base = rule->operations, *loads = base + CFA_LENGTH;
    size_t count = (rule->length - CFA_LENGTH) / LOAD_LENGTH;
    uint64_t values[UNWIND_REGISTERS];

    if (!(state->known >> base->reg & 1))
        return false;

    uint64_t cfa = state->registers[base->reg] + base->number;
    for (size_t i = 0; i < count; i++)
        if (!unwind_read(state, cfa + loads[i * LOAD_LENGTH + 1].number, &values[i]))
            return false;
    state->known = (state->known & preserved) | UINT64_C(1) << state->stack_pointer;
    state->registers[state->stack_pointer] = cfa;
    for (size_t i = 0; i < count; i++) {
        unsigned reg = loads[i * LOAD_LENGTH + 3].reg;

        state->registers[reg] = values[i];
        state->known |= UINT64_C(1) << reg;
    }
    return true;
}

static enum unwind_step follow(const struct rule *rule, uint64_t preserved,
                               struct unwind_state *state)
{
    enum unwind_step step = rule->is_plain && apply_plain(rule, preserved, state)
                                ? UNWIND_DONE
                                : apply(rule, preserved, state);

    if (step != UNWIND_DONE)
        return step;
    state->pc = state->registers[rule->return_register];
    state->was_interrupted = rule->is_signal_frame;
    return state->known >> rule->return_register & 1 ? UNWIND_DONE : UNWIND_END;
}

enum unwind_step frames_step(struct frames *frames, uint64_t address, struct unwind_state *state)
{
    struct rule **rule =
        &frames->rules[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RULE_CACHE_BITS)];

    if (!*rule || (*rule)->address != address) {
        free(*rule);
        if (!(*rule = compile(frames, address)))
            return UNWIND_NO_MEMORY;
    }
    return (*rule)->length ? follow(*rule, frames->preserved, state) : UNWIND_NO_RULE;
}
