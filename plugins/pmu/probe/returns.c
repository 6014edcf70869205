/*
 * Finds the instructions at which a function returns. The kernel's own return probe changes the
 * return address, which ends a program that throws through it, and misses calls nested over 64
 * deep.
 */
#include "binary.h"

#ifdef HAVE_CAPSTONE
#include <capstone.h>
#include <dwarf.h>
#include <elfutils/libdw.h>

#define X86_64_STACK_POINTER 7 /* in DWARF */
#define ARM64_STACK_POINTER 31

struct scan {
    const struct binary *binary;
    const struct function *function;
    struct exits *exits;
    bool is_x86;
    csh decoder;
    cs_insn *instruction;
    Dwarf_CFI *frames;
};

static void scan_close(struct scan *scan)
{
    if (scan->instruction)
        cs_free(scan->instruction, 1);
    if (scan->decoder)
        cs_close(&scan->decoder);
    dwarf_cfi_end(scan->frames);
}

static bool holds(struct code_range range, uint64_t address)
{
    return address - range.address < range.size;
}

/* A tail call needs the frame to be gone, so a jump with one is that of a switch. */
static bool has_frame(const struct scan *scan, uint64_t address)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Dwarf_Op *steps;
    size_t count;

    if (!scan->frames || dwarf_cfi_addrframe(scan->frames, address, &frame) ||
        dwarf_frame_cfa(frame, &steps, &count) || count != 1 || steps->atom != DW_OP_bregx)
        return false;
    return scan->is_x86 ? steps->number != X86_64_STACK_POINTER || steps->number2 > 8
                        : steps->number != ARM64_STACK_POINTER || steps->number2 > 0;
}

static bool find_target(const struct scan *scan, uint64_t *target)
{
    const cs_x86 *x86 = &scan->instruction->detail->x86;
    const cs_arm64 *arm = &scan->instruction->detail->arm64;

    if (scan->is_x86 ? !x86->op_count || x86->operands[0].type != X86_OP_IMM
                     : !arm->op_count || arm->operands[arm->op_count - 1].type != ARM64_OP_IMM)
        return false;
    *target =
        (uint64_t)(scan->is_x86 ? x86->operands[0].imm : arm->operands[arm->op_count - 1].imm);
    return true;
}

static struct perfrig_error *note_instruction(const struct scan *scan)
{
    const cs_insn *instruction = scan->instruction;
    const struct function *function = scan->function;
    bool is_call =
        !scan->is_x86 && (instruction->id == ARM64_INS_BL || instruction->id == ARM64_INS_BLR);
    uint64_t target;

    if (instruction->id == (scan->is_x86 ? X86_INS_RET : ARM64_INS_RET)) {
        TRY_ALLOC(scan->binary->host,
                  VEC_PUSH(scan->binary->arena, &scan->exits->returns, instruction->address));
    } else if (is_call || !cs_insn_group(scan->decoder, instruction, CS_GRP_JUMP)) {
        return NULL;
    } else if (!find_target(scan, &target)) {
        scan->exits->are_all &= has_frame(scan, instruction->address);
    } else {
        scan->exits->loops_to_entry |= target == function->main.address;
        scan->exits->are_all &= holds(function->main, target) || holds(function->cold, target);
    }
    return NULL;
}

static struct perfrig_error *scan_range(const struct scan *scan, struct code_range range)
{
    const uint8_t *code = (const uint8_t *)elf_rawfile(scan->binary->elf, NULL);
    size_t left = range.size;
    uint64_t offset;

    if (code && binary_offset(scan->binary, range.address, range.size, PF_X, &offset))
        for (code += offset;
             cs_disasm_iter(scan->decoder, &code, &left, &range.address, scan->instruction);)
            TRY(note_instruction(scan));
    scan->exits->are_all &= !left;
    return NULL;
}

struct perfrig_error *returns_find(const struct binary *binary, const struct function *function,
                                   struct exits *exits)
{
    CLEANUP(scan_close) struct scan scan = {.binary = binary, .function = function, .exits = exits};
    GElf_Ehdr header;

    if (!gelf_getehdr(binary->elf, &header) ||
        (header.e_machine != EM_X86_64 && header.e_machine != EM_AARCH64))
        return NULL;
    scan.is_x86 = header.e_machine == EM_X86_64;
    if (cs_open(scan.is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, scan.is_x86 ? CS_MODE_64 : CS_MODE_ARM,
                &scan.decoder) ||
        cs_option(scan.decoder, CS_OPT_DETAIL, CS_OPT_ON))
        return NULL;
    TRY_ALLOC(binary->host, scan.instruction = cs_malloc(scan.decoder));
    scan.frames = dwarf_getcfi_elf(binary->elf);
    exits->are_all = function->main.size > 0;
    return scan_range(&scan, function->main) ?: scan_range(&scan, function->cold);
}
#else
struct perfrig_error *returns_find(const struct binary *binary, const struct function *function,
                                   struct exits *exits)
{
    (void)binary, (void)function, (void)exits;
    return NULL;
}
#endif
