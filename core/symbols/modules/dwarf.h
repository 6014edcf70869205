/* What the files that read DWARF share. */
#ifndef CORE_SYMBOLS_MODULES_DWARF_H
#define CORE_SYMBOLS_MODULES_DWARF_H

#include <elfutils/libdw.h>

#include "lib/vec.h"
#include "symbols/modules/elf.h"

struct dwarf_file {
    Elf *elf;
    Dwarf *dwarf;
    void *inflated[16];
    size_t inflated_count;
};

/* With only the sections .debug_KIND; the kinds end in NULL. Close it even after a failure. */
int dwarf_file_open(struct dwarf_file *file, int fd, const char *const *kinds);
void dwarf_file_close(struct dwarf_file *file);

/* A function with code of its own, or a call that was inlined into its parent. */
struct scope {
    Dwarf_Die die;
    uint32_t parent;
    uint32_t depth; /* 0 for a function */
};

struct scope_range {
    uint64_t start;
    uint64_t end;
    size_t scope;
};

/* A namespace, type or function, whose name qualifies those of the entries within it. */
struct owner {
    Dwarf_Die die;
    const void *last; /* the address of the last of those entries */
    uint32_t parent;
};

/* Those of one compilation unit. A zeroed one has not been read. */
struct scopes {
    VEC(struct scope) all;
    VEC(struct scope_range) ranges;
    VEC(struct owner) owners; /* in the order of their entries */
    bool is_read;
};

/* Visits the calls that were inlined at the address, innermost first. False without memory. */
bool scopes_visit_calls(struct scopes *scopes, Dwarf_Die *unit, uint64_t address,
                        inlined_call_fn visit, void *context);
void scopes_free(struct scopes *scopes);

#endif
