/* Inlined calls. dwarf_getscopes walks a whole unit for each address; this walks it once. */
#include <dwarf.h>

#include "symbols/modules/dwarf.h"

#define DEEPEST_NESTING 1000
#define NO_SCOPE UINT32_MAX

/* Replaces *parent by the new scope, if the entry has code. */
static bool add_scope(struct scopes *scopes, Dwarf_Die *die, uint32_t *parent)
{
    struct scope scope = {*die, *parent,
                          *parent == NO_SCOPE ? 0 : scopes->all.items[*parent].depth + 1};
    struct scope_range range = {.scope = scopes->all.count};
    size_t before = scopes->ranges.count;
    Dwarf_Addr base;

    *parent = NO_SCOPE;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;)
        /* Code that the linker dropped is left at address 0. */
        if (range.start && range.end > range.start && !VEC_PUSH(NULL, &scopes->ranges, range))
            return false;
    if (scopes->ranges.count == before)
        return true;
    *parent = (uint32_t)range.scope;
    return VEC_PUSH(NULL, &scopes->all, scope);
}

static bool add_children(struct scopes *scopes, Dwarf_Die *owner, uint32_t parent, unsigned nesting)
{
    Dwarf_Die die;

    if (nesting > DEEPEST_NESTING || dwarf_child(owner, &die))
        return true;
    do {
        uint32_t scope = parent;

        switch (dwarf_tag(&die)) {
        case DW_TAG_subprogram:
            scope = NO_SCOPE;
            if (dwarf_hasattr(&die, DW_AT_declaration))
                continue;
            if (!add_scope(scopes, &die, &scope))
                return false;
            break;
        case DW_TAG_inlined_subroutine:
            if (parent != NO_SCOPE && !add_scope(scopes, &die, &scope))
                return false;
            break;
        /* Functions are defined in all of these: a lambda's in a class within a function. */
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
            break;
        default:
            continue;
        }
        if (!add_children(scopes, &die, scope, nesting + 1))
            return false;
    } while (!dwarf_siblingof(&die, &die));
    return true;
}

/* Of those that start together, a parent comes first. */
static int by_start(const void *left, const void *right)
{
    const struct scope_range *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->scope > b->scope) - (a->scope < b->scope);
}

static const struct scope *find_innermost(const struct scopes *scopes, uint64_t address)
{
    const struct scope *innermost = NULL;
    size_t low = 0, high = scopes->ranges.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (scopes->ranges.items[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    while (low--) {
        const struct scope_range *range = &scopes->ranges.items[low];
        const struct scope *scope = &scopes->all.items[range->scope];

        if (address >= range->end)
            continue;
        if (!innermost || scope->depth > innermost->depth)
            innermost = scope;
        if (!scope->depth)
            break;
    }
    return innermost;
}

static struct inlined_call describe_call(Dwarf_Die die)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    struct inlined_call call = {0};
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    Dwarf_Die unit;

    for (size_t i = 0; !call.name && i < ARRAY_LENGTH(names); i++)
        call.name = dwarf_formstring(dwarf_attr_integrate(&die, names[i], &attribute));
    if (!dwarf_formudata(dwarf_attr(&die, DW_AT_call_file, &attribute), &file) &&
        !dwarf_formudata(dwarf_attr(&die, DW_AT_call_line, &attribute), &line) && line &&
        !dwarf_getsrcfiles(dwarf_diecu(&die, &unit, NULL, NULL), &files, NULL)) {
        call.file = dwarf_filesrc(files, file, NULL, NULL);
        call.line = (uint32_t)line;
    }
    return call;
}

static bool read_scopes(struct scopes *scopes, Dwarf_Die *unit)
{
    Dwarf_Die split = {0};
    uint8_t type = 0;

    /* With -gsplit-dwarf, the entries are in a .dwo file, which libdw finds. */
    dwarf_cu_info(unit->cu, NULL, &type, NULL, &split, NULL, NULL, NULL);
    if (!add_children(scopes, type == DW_UT_skeleton && split.addr ? &split : unit, NO_SCOPE, 0)) {
        scopes_free(scopes);
        return false;
    }
    if (scopes->ranges.count)
        qsort(scopes->ranges.items, scopes->ranges.count, sizeof(struct scope_range), by_start);
    return scopes->is_read = true;
}

bool scopes_visit_calls(struct scopes *scopes, Dwarf_Die *unit, uint64_t address,
                        inlined_call_fn visit, void *context)
{
    if (!scopes->is_read && !read_scopes(scopes, unit))
        return false;
    for (const struct scope *scope = find_innermost(scopes, address); scope && scope->depth;
         scope = &scopes->all.items[scope->parent]) {
        struct inlined_call call = describe_call(scope->die);

        if (!visit(context, &call))
            return false;
    }
    return true;
}

void scopes_free(struct scopes *scopes)
{
    VEC_FREE(&scopes->all);
    VEC_FREE(&scopes->ranges);
}
