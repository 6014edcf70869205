/* Source lines, from DWARF. */
#include <elfutils/libdw.h>

#include "symbols/modules/elf.h"

/* Code of one compilation unit. Not every compiler writes .debug_aranges, so this is our own. */
struct unit_range {
    uint64_t start;
    uint64_t end;
    Dwarf_Die unit;
};

struct lines {
    Elf *elf;
    Dwarf *dwarf;
    struct unit_range *ranges;
    size_t range_count;
    size_t capacity;
};

static bool add_range(struct lines *lines, const struct unit_range *range)
{
    if (lines->range_count == lines->capacity) {
        size_t capacity = MAX(lines->capacity * 2, 64);
        struct unit_range *grown = reallocarray(lines->ranges, capacity, sizeof(*grown));

        if (!grown)
            return false;
        lines->ranges = grown;
        lines->capacity = capacity;
    }
    lines->ranges[lines->range_count++] = *range;
    return true;
}

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static int index_units(struct lines *lines)
{
    struct unit_range range;
    Dwarf_Addr base;

    for (Dwarf_CU *unit = NULL;
         !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &range.unit, NULL);)
        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
            /* Code that the linker dropped is left at address 0. */
            if (range.start && range.end > range.start && !add_range(lines, &range))
                return ENOMEM;
    if (!lines->range_count)
        return elf_failure();
    qsort(lines->ranges, lines->range_count, sizeof(range), by_start);
    return 0;
}

/* libdw reads past the end of a damaged section of strings. It has decompressed them by now. */
static bool strings_are_whole(Elf *elf)
{
    static const char *const names[] = {".debug_str", ".debug_line_str"};

    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        GElf_Shdr header;
        const Elf_Data *data = elf_getdata(elf_named_section(elf, names[i], &header), NULL);

        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

int lines_open(int fd, struct lines **opened)
{
    struct lines *lines = calloc(1, sizeof(*lines));

    if (!lines)
        return ENOMEM;
    if ((lines->elf = elf_open(fd)))
        lines->dwarf = dwarf_begin_elf(lines->elf, DWARF_C_READ, NULL);

    int code = lines->dwarf && strings_are_whole(lines->elf) ? index_units(lines) : elf_failure();
    if (code) {
        lines_close(lines);
        return code;
    }
    elf_cntl(lines->elf, ELF_C_FDDONE);
    *opened = lines;
    return 0;
}

static int by_containment(const void *key, const void *item)
{
    const struct unit_range *range = item;
    uint64_t address = *(const uint64_t *)key;

    return (address >= range->end) - (address < range->start);
}

const char *lines_find(struct lines *lines, uint64_t address, uint32_t *line)
{
    struct unit_range *range =
        bsearch(&address, lines->ranges, lines->range_count, sizeof(*range), by_containment);
    Dwarf_Line *found = range ? dwarf_getsrc_die(&range->unit, address) : NULL;
    int number;

    if (!found || dwarf_lineno(found, &number) || number <= 0)
        return NULL;
    *line = (uint32_t)number;
    return dwarf_linesrc(found, NULL, NULL);
}

void lines_close(struct lines *lines)
{
    dwarf_end(lines->dwarf);
    elf_end(lines->elf);
    free(lines->ranges);
    free(lines);
}
