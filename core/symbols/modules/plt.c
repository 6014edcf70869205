/*
 * Names PLT entries. Linkers order them differently, so each entry's instructions are read for
 * the GOT slot that it jumps through, and that slot's relocation gives the name.
 */
#include <endian.h>
#include <inttypes.h>
#include <stdio.h>

#include "symbols/modules/elf.h"

struct slot {
    uint64_t address;
    const char *name; /* NULL where a resolver picks the function */
    uint64_t resolver;
};

struct plt {
    Elf *elf;
    uint16_t machine;
    struct slot *slots;
    size_t slot_count;
    const struct function_sink *sink;
};

static int by_address(const void *left, const void *right)
{
    const struct slot *a = left, *b = right;

    return (a->address > b->address) - (a->address < b->address);
}

static int read_slots(struct plt *plt, const char *section_name)
{
    GElf_Shdr header, table;
    GElf_Rela relocation;
    GElf_Sym symbol;
    Elf_Data *data = elf_getdata(elf_named_section(plt->elf, section_name, &header), NULL);
    Elf_Data *symbols = elf_getdata(elf_named_section(plt->elf, ".dynsym", &table), NULL);

    if (!data)
        return 0;

    size_t room = plt->slot_count + data->d_size / sizeof(Elf32_Rela) + 1;
    struct slot *slots = reallocarray(plt->slots, room, sizeof(*slots));
    if (!slots)
        return ENOMEM;
    plt->slots = slots;
    for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
        size_t type = GELF_R_TYPE(relocation.r_info), index = GELF_R_SYM(relocation.r_info);
        struct slot slot = {.address = relocation.r_offset, .resolver = relocation.r_addend};

        if (index && gelf_getsym(symbols, index, &symbol))
            slot.name = elf_strptr(plt->elf, table.sh_link, symbol.st_name);
        if (slot.name || type == R_X86_64_IRELATIVE || type == R_AARCH64_IRELATIVE)
            slots[plt->slot_count++] = slot;
    }
    return 0;
}

static uint32_t word_at(const uint8_t *code)
{
    uint32_t word;

    memcpy(&word, code, sizeof(word));
    return le32toh(word);
}

/* [endbr64] [bnd, or mold's mov $INDEX, %r11d] jmp *SLOT(%rip) */
static uint64_t x86_64_slot(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = size >= 16 && word_at(code) == 0xfa1e0ff3 ? 4 : 0;

    at += size >= 16 && code[at] == 0x41 && code[at + 1] == 0xbb ? 6 : code[at] == 0xf2;
    if (code[at] != 0xff || code[at + 1] != 0x25)
        return 0;
    return address + at + 6 + (uint64_t)(int32_t)word_at(code + at + 2);
}

/* adrp x16, PAGE; ldr x17, [x16, OFFSET] */
static uint64_t arm64_slot(const uint8_t *code, uint64_t address)
{
    uint32_t adrp = word_at(code), ldr = word_at(code + 4);

    if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
        return 0;

    uint32_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);
    int64_t distance = (int64_t)(int32_t)(pages << 11) * 2;
    return (address & ~UINT64_C(0xfff)) + (uint64_t)distance + (ldr >> 10 & 0xfff) * 8;
}

static int add_entry(const struct plt *plt, uint64_t slot_address, uint64_t start, uint64_t size)
{
    struct slot key = {.address = slot_address};
    const struct slot *slot = bsearch(&key, plt->slots, plt->slot_count, sizeof(key), by_address);
    char *name;

    if (!slot)
        return 0;
    if ((slot->name ? asprintf(&name, "%s@plt", slot->name)
                    : asprintf(&name, "*ABS*+0x%" PRIx64 "@plt", slot->resolver)) < 0)
        return ENOMEM;

    struct elf_function function = {.name = name, .start = start, .size = size};
    bool added = plt->sink->add(plt->sink->context, &function);
    free(name);
    return added ? 0 : ENOMEM;
}

static int list_section(const struct plt *plt, const char *name)
{
    GElf_Shdr header;
    Elf_Data *data = elf_getdata(elf_named_section(plt->elf, name, &header), NULL);
    bool is_arm = plt->machine == EM_AARCH64;
    int failure = 0;

    if (!data || !data->d_buf)
        return 0;

    /* mold does not give the size. A second jump at byte 8 shows it, as does there being no more.
     */
    bool is_short =
        !is_arm && (header.sh_entsize == 8 || data->d_size == 8 ||
                    (!header.sh_entsize && data->d_size >= 16 && !strcmp(name, ".plt.got") &&
                     x86_64_slot((const uint8_t *)data->d_buf + 8, 8, 0)));
    size_t size = is_short ? 8 : 16;
    /* Arm's entries have several lengths, so any instruction may start one. */
    for (size_t at = 0; !failure && at + size <= data->d_size; at += is_arm ? 4 : size) {
        const uint8_t *code = (const uint8_t *)data->d_buf + at;
        uint64_t start = header.sh_addr + at;

        failure = add_entry(plt, is_arm ? arm64_slot(code, start) : x86_64_slot(code, size, start),
                            start, size);
    }
    return failure;
}

int plt_list(Elf *elf, const struct function_sink *sink)
{
    static const char *const sections[] = {".plt", ".plt.sec", ".plt.got"};
    GElf_Ehdr file;
    GElf_Shdr header;

    if (!gelf_getehdr(elf, &file) || (file.e_machine != EM_X86_64 && file.e_machine != EM_AARCH64))
        return 0;

    struct plt plt = {.elf = elf, .machine = file.e_machine, .sink = sink};
    int code = read_slots(&plt, ".rela.plt");
    if (!code && elf_named_section(elf, ".plt.got", &header))
        code = read_slots(&plt, ".rela.dyn");
    if (plt.slot_count)
        qsort(plt.slots, plt.slot_count, sizeof(*plt.slots), by_address);
    for (size_t i = 0; !code && plt.slot_count && i < ARRAY_LENGTH(sections); i++)
        code = list_section(&plt, sections[i]);
    free(plt.slots);
    return code;
}
