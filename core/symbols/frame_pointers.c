/* Whether code keeps the frame pointers that the kernel follows. */
#include <dlfcn.h>
#include <stdio.h>

#include "symbols/internal.h"
#include "symbols/symbols.h"

#define FEWEST_STACKS 10

struct perfrig_error *frame_pointers_check(struct symbols *symbols)
{
    size_t all = 0;

    VEC_FOREACH (dso, &symbols->dsos)
        all += (*dso)->chained_stacks;
    VEC_FOREACH (item, &symbols->dsos) {
        struct dso *dso = *item;
        bool matters = dso->chained_stacks >= MAX(all / 4, FEWEST_STACKS);

        dso->chained_stacks = 0;
        if (!matters || !dso->facts || dso->facts->is_go)
            continue;
        TRY(binary_load_bounds(symbols, dso));
        if (dso->lacks_frame_pointers && symbols->notices)
            notices_warn(symbols->notices,
                         "%s was built without frame pointers, so callers of its functions are "
                         "missing or wrong; sample with callchain = auto or dwarf (perf record: "
                         "--call-graph dwarf), or build it with -fno-omit-frame-pointer",
                         dso->path);
    }
    return NULL;
}

static bool keeps_them(const struct elf_module *elf, const char *path, struct elf_facts *facts)
{
    struct stat status;
    AUTO_CLOSE int fd = open_regular_file(path, &status);
    bool lacks_them = true;

    if (fd < 0 || elf->facts(fd, facts))
        return false;
    /* On Arm, a function that calls none keeps its caller in a register, where only DWARF looks. */
    return facts->is_go || (facts->machine == EM_X86_64 &&
                            !elf->bounds(fd, NULL, NULL, &lacks_them) && !lacks_them);
}

struct perfrig_error *symbols_suit_frame_pointers(const char *program, bool *suit)
{
    struct symbols *symbols;
    struct elf_facts facts;
    Dl_info libc;

    TRY(symbols_open(NULL, &symbols));

    struct perfrig_error *error = binary_load_reader(symbols);
    /* Without the module, no copy of a stack can be unwound. Java's stacks outgrow any copy. */
    *suit = !symbols->elf || !strcmp(basename(program), "java");
    if (!*suit && keeps_them(symbols->elf, program, &facts))
        *suit = facts.is_go || !facts.is_dynamic ||
                (dladdr(stdin, &libc) && keeps_them(symbols->elf, libc.dli_fname, &facts));
    symbols_close(symbols);
    return error;
}
