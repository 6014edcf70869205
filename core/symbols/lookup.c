/* From an address to its function, or to the reason why that is unknown. */
#include "symbols/internal.h"

/* A signal handler returns to the start of one of these, with no call before it to look up. */
static struct function *trampoline_after(const struct table *table, uint64_t address)
{
    static const char *const names[] = {"__restore_rt", "__kernel_rt_sigreturn",
                                        "__kernel_sigreturn"};
    struct function *function = table_find(table, address + 1, NULL);

    for (size_t i = 0; function && i < ARRAY_LENGTH(names); i++)
        if (!strcmp(table_name(table, function), names[i]))
            return function;
    return NULL;
}

static struct perfrig_error *name_in_table(struct symbols *symbols, struct dso *dso,
                                           struct place *place)
{
    const struct table *table = dso->lent_table ? dso->lent_table : &dso->table;
    struct function *function = table_find(table, place->dso_address, NULL);

    if (!function)
        function = trampoline_after(table, place->dso_address);
    if (!function || !*table_name(table, function))
        return dso_unnamed(symbols, dso,
                           dso->facts && !dso->facts->has_symtab
                               ? "the file is stripped, and no debug file was found"
                               : "no symbol covers the address",
                           &place->symbol);
    if (!function->symbol)
        TRY(dso_named(symbols, dso, table_name(table, function), &function->symbol));
    place->symbol = &function->symbol->public;
    return NULL;
}

static struct perfrig_error *in_kernel(struct symbols *symbols, struct dso *dso,
                                       struct place *place)
{
    if (!dso->was_searched) {
        dso->was_searched = true;
        TRY(kernel_load(symbols, dso));
    }
    if (dso->failure)
        return dso_unnamed(symbols, dso, dso->failure, &place->symbol);
    place->dso_address += dso->shift;
    return name_in_table(symbols, dso, place);
}

static struct perfrig_error *in_kernel_function(struct symbols *symbols, struct dso *dso,
                                                struct place *place)
{
    if (!dso->whole)
        TRY(dso_named(symbols, dso, dso->path, &dso->whole));
    place->symbol = &dso->whole->public;
    return NULL;
}

static struct perfrig_error *load_file(struct symbols *symbols, struct process *process,
                                       struct region *region)
{
    struct dso *dso = region->dso;
    /* A file that is out of reach through one process may not be through the next. */
    bool may_retry = symbols->run.is_live && !region->was_searched;

    if (dso->facts || (dso->was_searched && !may_retry))
        return NULL;
    dso->was_searched = region->was_searched = true;
    TRY(binary_load(symbols, dso, process->link.id, region));
    TRY_ALLOC(dso->facts || !may_retry || space_map(&process->space, region));
    return NULL;
}

static struct perfrig_error *in_file(struct symbols *symbols, const struct region *region,
                                     struct place *place)
{
    struct dso *dso = region->dso;
    const char *doubt = dso->facts ? search_doubt(&symbols->run, dso, region) : NULL;

    if (doubt && !dso->overwritten)
        TRY_ALLOC(dso->overwritten =
                      arena_copy(&symbols->arena,
                                 &(struct dso){.path = dso->path, .failure = doubt}, sizeof(*dso)));
    dso = doubt ? dso->overwritten : dso->same_as ?: dso;
    /* Old kernels gave the vdso's address as its offset. */
    place->dso_address += (dso->kind == DSO_VDSO ? 0 : region->offset) - region->start;
    if (dso->failure)
        return dso_unnamed(symbols, dso, dso->failure, &place->symbol);
    if (!binary_address(dso, place->dso_address, &place->dso_address))
        return dso_unnamed(symbols, dso, "the file has no code there", &place->symbol);
    return name_in_table(symbols, dso, place);
}

/* Compilers that may not write and execute the same page map a memfd twice. */
static struct perfrig_error *in_process(struct symbols *symbols, struct process *process,
                                        struct region *region, struct place *place,
                                        bool *may_change)
{
    const struct dso *dso = region->dso;

    if (dso->kind != DSO_ANONYMOUS)
        TRY(load_file(symbols, process, region));
    if (dso->kind == DSO_ANONYMOUS ||
        (!dso->facts && !dso->identity.build_id.length && is_memfd(dso->path)))
        return jit_find(symbols, process, place->address, &place->symbol, may_change);
    return in_file(symbols, region, place);
}

struct perfrig_error *lookup_anew(struct symbols *symbols, struct process *process,
                                  uint64_t address, struct place *place)
{
    struct space *space = process ? &process->space : &symbols->kernel;
    const struct region *found = space_find(space, address);
    struct region region = found ? *found : (struct region){0};
    bool may_change = false;

    *place = (struct place){.address = address, .dso_address = address};
    if (!found)
        TRY(dso_unnamed(symbols, process ? &symbols->nowhere : &symbols->kernel_nowhere,
                        "the recording has no mapping for the address", &place->symbol));
    else if (region.dso->kind == DSO_KERNEL_FUNCTION)
        TRY(in_kernel_function(symbols, region.dso, place));
    else if (!process && symbols->leaves_kernel_pending && !region.dso->was_searched)
        return dso_pending(symbols, region.dso, &place->symbol);
    else if (!process)
        TRY(in_kernel(symbols, region.dso, place));
    else
        TRY(in_process(symbols, process, &region, place, &may_change));
    if (!may_change)
        place->stamp = space->stamp;
    return NULL;
}

struct perfrig_error *lookup_pending(struct symbols *symbols, struct perfrig_frame *frame)
{
    struct place place = {.dso_address = frame->dso_address};

    if (!frame->symbol->is_kernel)
        return jit_settle(symbols, frame);
    TRY(in_kernel(symbols, ((const struct symbol *)frame->symbol)->dso, &place));
    *frame = (struct perfrig_frame){place.symbol, frame->address, place.dso_address};
    return NULL;
}

struct perfrig_error *lookup_frame(struct symbols *symbols, struct process *process,
                                   uint64_t address, bool is_return)
{
    struct perfrig_frame frame;

    TRY(lookup(symbols, process, stamp_of(symbols, process), address, is_return, &frame));
    TRY_ALLOC(VEC_PUSH(NULL, &symbols->frames, frame));
    return NULL;
}
