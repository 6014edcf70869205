#include "machine_state.h"

#include <fnmatch.h>

#include "common/try.h"
#include "members.h"

#define X86_FIRST_XMM 32
#define BRANCH_TYPE_EXTENDED 15

enum architecture architecture_named(const char *name)
{
    static const struct {
        const char *pattern;
        enum architecture architecture;
    } names[] = {
        {"x86*", ARCHITECTURE_X86},         {"i?86", ARCHITECTURE_X86},
        {"aarch64*", ARCHITECTURE_ARM64},   {"arm64", ARCHITECTURE_ARM64},
        {"arm*", ARCHITECTURE_ARM},         {"ppc*", ARCHITECTURE_POWERPC},
        {"powerpc*", ARCHITECTURE_POWERPC},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        if (!fnmatch(names[i].pattern, name, 0))
            return names[i].architecture;
    return ARCHITECTURE_OTHER;
}

static void add_register_name(struct buffer *text, enum architecture architecture, unsigned index)
{
    /* By the bits of the kernel's masks. The rest are numbered. */
    static const char *const names[][64] = {
        [ARCHITECTURE_X86] = {"ax", "bx",    "cx",  "dx",  "si",  "di",  "bp",  "sp",
                              "ip", "flags", "cs",  "ss",  "ds",  "es",  "fs",  "gs",
                              "r8", "r9",    "r10", "r11", "r12", "r13", "r14", "r15"},
        [ARCHITECTURE_ARM] = {[11] = "fp", "ip", "sp", "lr", "pc"},
        [ARCHITECTURE_ARM64] = {[30] = "lr", "sp", "pc", [46] = "vg"},
        [ARCHITECTURE_POWERPC] = {[32] = "nip",
                                  "msr",
                                  "orig_r3",
                                  "ctr",
                                  "link",
                                  "xer",
                                  "ccr",
                                  "softe",
                                  "trap",
                                  "dar",
                                  "dsisr",
                                  "sier",
                                  "mmcra"},
    };

    if (names[architecture][index]) {
        buffer_puts(text, names[architecture][index]);
    } else if (architecture == ARCHITECTURE_X86 && index >= X86_FIRST_XMM) {
        add_number(text, "xmm", (index - X86_FIRST_XMM) / 2);
        buffer_puts(text, index % 2 ? "_high" : "_low");
    } else {
        add_number(text, architecture == ARCHITECTURE_ARM64 ? "x" : "r", index);
    }
}

void add_registers(struct buffer *text, const char *key, enum architecture architecture,
                   const struct perfrig_registers *registers)
{
    const uint64_t *value = registers->values;

    if (!registers->abi)
        return;
    buffer_puts(text, key);
    add_number(text, "{\"abi\":", registers->abi == 1 ? 32 : 64);
    for (uint64_t mask = registers->mask; mask; mask &= mask - 1) {
        buffer_puts(text, ",\"");
        add_register_name(text, architecture, (unsigned)__builtin_ctzll(mask));
        add_address(text, "\":", *value++);
    }
    buffer_putc(text, '}');
}

static void add_word(struct buffer *text, const char *key, const char *word)
{
    if (word)
        add_string(text, key, word);
}

static void add_branch_flags(struct buffer *text, uint64_t flags)
{
    static const char *const types[16] = {
        NULL,     "cond",      "uncond",   "ind",  "call", "ind_call", "ret",   "syscall",
        "sysret", "cond_call", "cond_ret", "eret", "irq",  "serror",   "no_tx",
    };
    static const char *const extended_types[16] = {
        "fault_algn", "fault_data", "fault_inst", "arch_1", "arch_2", "arch_3", "arch_4", "arch_5",
    };
    static const char *const speculations[4] = {NULL, "wrong_path", "not_speculative",
                                                "correct_path"};
    static const char *const privileges[8] = {NULL, "user", "kernel", "hypervisor"};
    uint64_t type = flags >> 20 & 15;

    /* With neither of these two bits, the hardware did not say. */
    if (flags & 3)
        buffer_puts(text, flags & 1 ? KEY("mispredicted") "true" : KEY("mispredicted") "false");
    if (flags & 4)
        buffer_puts(text, KEY("in_transaction") "true");
    if (flags & 8)
        buffer_puts(text, KEY("abort") "true");
    add_number(text, KEY("cycles"), flags >> 4 & 0xffff);
    add_word(text, KEY("type"),
             type == BRANCH_TYPE_EXTENDED ? extended_types[flags >> 26 & 15] : types[type]);
    add_word(text, KEY("speculation"), speculations[flags >> 24 & 3]);
    add_word(text, KEY("privilege"), privileges[flags >> 30 & 7]);
}

void add_branches(struct buffer *text, const struct perfrig_sample *sample)
{
    buffer_puts(text, KEY("branches") "[");
    for (size_t i = 0; i < sample->branch_count; i++) {
        if (i)
            buffer_putc(text, ',');
        add_address(text, "{\"from\":", sample->branches[i].from);
        add_address(text, KEY("to"), sample->branches[i].to);
        add_branch_flags(text, sample->branches[i].flags);
        if (sample->branch_counters)
            add_address(text, KEY("counters"), sample->branch_counters[i]);
        buffer_putc(text, '}');
    }
    buffer_putc(text, ']');
    if (sample->flags & PERFRIG_SAMPLE_HAS_HW_INDEX)
        add_signed(text, KEY("branch_hw_index"), (int64_t)sample->branch_hw_index);
}
