/* Asks DWARF whether the compiler has copied a function into its callers. */
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "binary.h"

struct search {
    const char *name;
    uint64_t address;
    bool is_inlined;
};

static int note_copy(Dwarf_Die *copy, void *search)
{
    (void)copy;
    ((struct search *)search)->is_inlined = true;
    return DWARF_CB_ABORT;
}

static int check_address(Dwarf_Die *function, void *context)
{
    struct search *search = context;
    Dwarf_Attribute attribute;
    Dwarf_Die origin;

    if (dwarf_haspc(function, search->address) != 1)
        return DWARF_CB_OK;
    if (dwarf_attr(function, DW_AT_abstract_origin, &attribute) &&
        dwarf_formref_die(&attribute, &origin))
        dwarf_func_inline_instances(&origin, note_copy, search);
    return DWARF_CB_ABORT;
}

static int check_name(Dwarf_Die *function, void *context)
{
    struct search *search = context;

    if (strcmp(dwarf_diename(function) ?: "", search->name) != 0 ||
        !dwarf_hasattr(function, DW_AT_inline))
        return DWARF_CB_OK;
    search->is_inlined = true;
    return DWARF_CB_ABORT;
}

static bool search_units(const struct binary *binary, struct search search)
{
    Dwarf *dwarf = dwarf_begin_elf(binary->debug ?: binary->elf, DWARF_C_READ, NULL);
    Dwarf_CU *unit = NULL;
    Dwarf_Die root;

    while (dwarf && !search.is_inlined &&
           !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &root, NULL))
        if (search.name || dwarf_haspc(&root, search.address) == 1)
            dwarf_getfuncs(&root, search.name ? check_name : check_address, &search, 0);
    dwarf_end(dwarf);
    return search.is_inlined;
}

bool inlined_at(const struct binary *binary, uint64_t address)
{
    return search_units(binary, (struct search){.address = address});
}

bool inlined_by_name(const struct binary *binary, const char *name)
{
    const char *colon = strrchr(name, ':');

    /* DWARF names a method without its class. */
    return search_units(binary, (struct search){.name = colon ? colon + 1 : name});
}
