/* Inlined calls. dwarf_getscopes walks a whole unit for each address; this walks it once. */
#include <dwarf.h>

#include "lib/buffer.h"
#include "symbols/modules/dwarf.h"

#define DEEPEST_NESTING 1000
#define NO_SCOPE UINT32_MAX
#define MOST_QUALIFIERS 32

struct walk {
    struct scopes *scopes;
    const void *last; /* the address of the latest entry */
    uint32_t owner;
    unsigned nesting;
};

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

static bool add_children(struct walk *walk, Dwarf_Die *of, uint32_t parent);

static bool add_owner(struct walk *walk, Dwarf_Die *die, uint32_t parent)
{
    struct scopes *scopes = walk->scopes;
    uint32_t outer = walk->owner, index = (uint32_t)scopes->owners.count;

    walk->owner = index;
    if (!VEC_PUSH(NULL, &scopes->owners, (struct owner){*die, .parent = outer}) ||
        !add_children(walk, die, parent))
        return false;
    scopes->owners.items[index].last = walk->last;
    walk->owner = outer;
    return true;
}

static bool add_children(struct walk *walk, Dwarf_Die *of, uint32_t parent)
{
    struct scopes *scopes = walk->scopes;
    Dwarf_Die die;

    if (walk->nesting > DEEPEST_NESTING || dwarf_child(of, &die))
        return true;
    walk->nesting++;
    do {
        uint32_t scope = parent;
        bool is_owner = true;

        walk->last = die.addr;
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
            is_owner = false;
            break;
        /* Functions are defined in all of these: a lambda's in a class within a function. */
        case DW_TAG_namespace:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
        case DW_TAG_enumeration_type:
            break;
        case DW_TAG_module:
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block:
            is_owner = false;
            break;
        default:
            continue;
        }
        if (!(is_owner ? add_owner : add_children)(walk, &die, scope))
            return false;
    } while (!dwarf_siblingof(&die, &die));
    walk->nesting--;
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

/* That of the entry's declaration, which may stand far from its code. NULL if it has none. */
static struct owner *find_owner(const struct scopes *scopes, Dwarf_Die die)
{
    struct owner *owners = scopes->owners.items;
    Dwarf_Attribute attribute;
    size_t low = 0, high = scopes->owners.count;

    for (int i = 0; i < MOST_QUALIFIERS; i++)
        if (!dwarf_formref_die(dwarf_attr(&die, DW_AT_abstract_origin, &attribute)
                                   ?: dwarf_attr(&die, DW_AT_specification, &attribute),
                               &die))
            break;
    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if ((uintptr_t)owners[middle].die.addr >= (uintptr_t)die.addr)
            high = middle;
        else
            low = middle + 1;
    }
    for (uint32_t at = low ? (uint32_t)low - 1 : NO_SCOPE; at != NO_SCOPE; at = owners[at].parent)
        if ((uintptr_t)die.addr <= (uintptr_t)owners[at].last)
            return &owners[at];
    return NULL;
}

static const char *linkage_name(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
                                ?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));
}

/* A function that only its own file can call has no linkage name, which would say where it is. */
static void add_qualifiers(const struct scopes *scopes, Dwarf_Die *die, unsigned most,
                           struct buffer *name)
{
    struct owner *owner = most ? find_owner(scopes, *die) : NULL;

    if (!owner)
        return;

    bool is_namespace = dwarf_tag(&owner->die) == DW_TAG_namespace;
    /* It is `extern "C"`, so that its symbol has no qualifier either. */
    if (is_namespace && dwarf_hasattr_integrate(die, DW_AT_external) && !linkage_name(die))
        return;
    add_qualifiers(scopes, &owner->die, most - 1, name);
    buffer_printf(name, "%s::",
                  dwarf_diename(&owner->die)
                      ?: is_namespace ? "(anonymous namespace)"
                                      : "{unnamed type}");
}

static struct inlined_call describe_call(const struct scopes *scopes, Dwarf_Die die,
                                         struct buffer *name)
{
    struct inlined_call call = {.name = linkage_name(&die)};
    Dwarf_Attribute attribute;
    Dwarf_Word file, line;
    Dwarf_Files *files;
    Dwarf_Die unit;

    if (!call.name && dwarf_diename(&die)) {
        add_qualifiers(scopes, &die, MOST_QUALIFIERS, name);
        buffer_puts(name, dwarf_diename(&die));
        call.name = buffer_text(name);
    }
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
    if (!add_children(&(struct walk){scopes, .owner = NO_SCOPE},
                      type == DW_UT_skeleton && split.addr ? &split : unit, NO_SCOPE)) {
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
        LOCAL_BUFFER(name);
        struct inlined_call call = describe_call(scopes, scope->die, &name);

        if (name.failed || !visit(context, &call))
            return false;
    }
    return true;
}

void scopes_free(struct scopes *scopes)
{
    VEC_FREE(&scopes->all);
    VEC_FREE(&scopes->ranges);
    VEC_FREE(&scopes->owners);
}
