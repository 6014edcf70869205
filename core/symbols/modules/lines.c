/* Source lines, from DWARF. */
#include <dwarf.h>
#include <setjmp.h>

#include "symbols/modules/dwarf.h"

struct unit {
    Dwarf_Die die;
    struct scopes scopes;
};

/* Code of one compilation unit. Not every compiler writes .debug_aranges, so this is our own. */
struct unit_range {
    uint64_t start;
    uint64_t end;
    size_t unit;
};

struct lines {
    struct dwarf_file file;
    VEC(struct unit) units;
    VEC(struct unit_range) ranges;
    bool is_broken; /* libdw was left halfway through something */
};

/* Without memory, libdw calls a function that must not return. Its own exits. */
static __thread jmp_buf no_memory;

static __attribute__((noreturn)) void give_up(void)
{
    longjmp(no_memory, 1);
}

static int by_start(const void *left, const void *right)
{
    const struct unit_range *a = left, *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

static int index_units(struct lines *lines)
{
    struct unit unit = {0};
    Dwarf_Addr base;

    for (Dwarf_CU *next = NULL;
         !dwarf_get_units(lines->file.dwarf, next, &next, NULL, NULL, &unit.die, NULL);) {
        struct unit_range range = {.unit = lines->units.count};

        if (!VEC_PUSH(NULL, &lines->units, unit))
            return ENOMEM;
        for (ptrdiff_t at = 0;
             (at = dwarf_ranges(&unit.die, at, &base, &range.start, &range.end)) > 0;)
            /* Code that the linker dropped is left at address 0. */
            if (range.start && range.end > range.start && !VEC_PUSH(NULL, &lines->ranges, range))
                return ENOMEM;
    }
    if (lines->ranges.count)
        qsort(lines->ranges.items, lines->ranges.count, sizeof(struct unit_range), by_start);
    return elf_trouble();
}

static int read_units(struct lines *lines, int fd)
{
    static const char *const kinds[] = {"info",        "abbrev", "line",   "line_str", "str",
                                        "str_offsets", "addr",   "ranges", "rnglists", NULL};
    int code = dwarf_file_open(&lines->file, fd, kinds);

    if (code)
        return code;
    dwarf_new_oom_handler(lines->file.dwarf, give_up);
    if (setjmp(no_memory))
        return ENOMEM;
    return index_units(lines);
}

int lines_open(int fd, struct lines **opened)
{
    struct lines *lines = calloc(1, sizeof(*lines));
    int code = lines ? read_units(lines, fd) : ENOMEM;

    if (code) {
        lines_close(lines);
        return code;
    }
    elf_cntl(lines->file.elf, ELF_C_FDDONE);
    *opened = lines;
    return 0;
}

static int by_containment(const void *key, const void *item)
{
    const struct unit_range *range = item;
    uint64_t address = *(const uint64_t *)key;

    return (address >= range->end) - (address < range->start);
}

static int find_in_unit(struct unit *unit, uint64_t address, struct source_line *found,
                        inlined_call_fn visit, void *context)
{
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
    Dwarf_Attribute attribute;
    int number;

    found->folder = dwarf_formstring(dwarf_attr(&unit->die, DW_AT_comp_dir, &attribute));
    if (line && !dwarf_lineno(line, &number) && number > 0) {
        found->line = (uint32_t)number;
        found->file = dwarf_linesrc(line, NULL, NULL);
    }
    if (visit && !scopes_visit_calls(&unit->scopes, &unit->die, address, visit, context))
        return ENOMEM;
    return elf_trouble();
}

int lines_find(struct lines *lines, uint64_t address, struct source_line *found,
               inlined_call_fn visit, void *context)
{
    *found = (struct source_line){0};
    errno = 0;
    if (lines->is_broken || setjmp(no_memory)) {
        lines->is_broken = true;
        return ENOMEM;
    }
    if (!lines->ranges.count)
        return 0;

    const struct unit_range *range =
        bsearch(&address, lines->ranges.items, lines->ranges.count, sizeof(*range), by_containment);
    return range ? find_in_unit(&lines->units.items[range->unit], address, found, visit, context)
                 : 0;
}

void lines_close(struct lines *lines)
{
    if (!lines)
        return;
    dwarf_file_close(&lines->file);
    VEC_FOREACH (unit, &lines->units)
        scopes_free(&unit->scopes);
    VEC_FREE(&lines->units);
    VEC_FREE(&lines->ranges);
    free(lines);
}
