/* What a frame's file tells beyond its name: lines, inlined calls, bounds and instructions. */
#include "symbols/internal.h"
#include "symbols/symbols.h"

#define LARGEST_FUNCTION (16 << 20)

struct known_locations {
    struct pair_key key; /* the address, and the index of the symbol that holds it */
    const struct perfrig_location *locations;
    size_t count;
};

struct location_search {
    struct symbols *symbols;
    struct dso *dso;
    struct source_line next; /* where the function that comes next is */
    VEC(struct perfrig_location) found;
    struct perfrig_error *error;
};

static struct dso *dso_of(const struct perfrig_frame *frame)
{
    return ((const struct symbol *)frame->symbol)->dso;
}

static struct perfrig_error *load_lines(struct symbols *symbols, struct dso *dso)
{
    AUTO_CLOSE int fd = -1;

    if (!dso_has_lines(dso) || dso->tried_lines)
        return NULL;

    const struct found_file *found = &dso->files[!dso->files[0].has_lines];
    dso->tried_lines = true;
    TRY(search_again(found, &fd));

    int code = fd < 0 ? 0 : symbols->elf->open_lines(fd, &dso->lines);
    TRY(check_reading(code, found->path));
    if (code && symbols->notices)
        notices_warn(symbols->notices, "no lines or inlined functions in %s: %s", found->path,
                     code == ENOTSUP ? "its DWARF is compressed with zstd, and perfrig was built "
                                       "without libzstd-dev"
                                     : "its DWARF cannot be read");
    return NULL;
}

struct perfrig_error *symbols_source_line(struct symbols *symbols,
                                          const struct perfrig_frame *frame, const char **file,
                                          uint32_t *line)
{
    struct dso *dso = dso_of(frame);
    struct source_line found = {0};

    TRY(load_lines(symbols, dso));
    if (dso->lines && frame->symbol->name)
        TRY(check_reading(
            symbols->elf->find_line(dso->lines, frame->dso_address, &found, NULL, NULL),
            dso->path));
    *file = found.file;
    *line = found.line;
    return NULL;
}

static struct perfrig_error *add_location(struct location_search *search,
                                          const struct perfrig_symbol *symbol)
{
    struct perfrig_location location = {symbol, search->next.file, .line = search->next.line};
    LOCAL_BUFFER(path);

    if (location.file && *location.file != '/' && search->next.folder &&
        *search->next.folder == '/') {
        buffer_printf(&path, "%s/%s", search->next.folder, location.file);
        TRY_ALLOC(!path.failed && (location.file = shared_name(search->symbols, path.data)));
    }
    TRY_ALLOC(VEC_PUSH(NULL, &search->found, location));
    return NULL;
}

static bool take_call(void *context, const struct inlined_call *call)
{
    struct location_search *search = context;
    const struct perfrig_symbol *symbol = NULL;

    search->error = dso_inlined(search->symbols, search->dso, call->name ?: "[unknown]", &symbol)
                        ?: add_location(search, symbol);
    search->next.file = call->file;
    search->next.line = call->line;
    return !search->error;
}

static struct perfrig_error *search_locations(struct location_search *search,
                                              const struct perfrig_frame *frame,
                                              const struct known_locations **kept)
{
    struct symbols *symbols = search->symbols;
    struct dso *dso = search->dso;
    int code = 0;

    TRY(load_lines(symbols, dso));
    if (dso->lines && frame->symbol->name)
        code = symbols->elf->find_line(dso->lines, frame->dso_address, &search->next, take_call,
                                       search);
    TRY(search->error ?: check_reading(code, dso->path));
    TRY(add_location(search, frame->symbol));

    const struct perfrig_location *locations =
        arena_copy(&symbols->arena, search->found.items, search->found.count * sizeof(*locations));
    struct known_locations *known;
    symbols->locations.entry_size = sizeof(*known);
    TRY_ALLOC(locations && (*kept = known = pair_map_add(&symbols->locations, frame->dso_address,
                                                         frame->symbol->index)));
    known->locations = locations;
    known->count = search->found.count;
    return NULL;
}

struct perfrig_error *symbols_locations(struct symbols *symbols, const struct perfrig_frame *frame,
                                        const struct perfrig_location **locations, size_t *count)
{
    const struct known_locations *known =
        pair_map_find(&symbols->locations, frame->dso_address, frame->symbol->index);

    if (!known) {
        struct location_search search = {.symbols = symbols, .dso = dso_of(frame)};
        struct perfrig_error *error = search_locations(&search, frame, &known);

        VEC_FREE(&search.found);
        if (error || !known)
            return error;
    }
    *locations = known->locations;
    *count = known->count;
    return NULL;
}

struct perfrig_error *symbols_bounds(struct symbols *symbols, const struct perfrig_frame *frame,
                                     uint64_t *start, uint64_t *size)
{
    struct dso *dso = dso_of(frame);
    const struct table *table = dso->lent_table ?: &dso->table;

    if (!frame->symbol->name) {
        TRY(binary_load_bounds(symbols, dso));
        table = &dso->bounds;
    }

    const struct function *function = table_find(table, frame->dso_address, NULL);
    *start = function ? function->start : 0;
    *size = function ? function->size : 0;
    return NULL;
}

struct perfrig_error *symbols_code(struct symbols *symbols, const struct perfrig_frame *frame,
                                   const void **bytes, uint32_t *machine)
{
    const struct dso *dso = dso_of(frame);
    AUTO_CLOSE int fd = -1;
    uint64_t start, size;

    *bytes = NULL;
    TRY(symbols_bounds(symbols, frame, &start, &size));
    if (dso->facts && size && size <= LARGEST_FUNCTION)
        TRY(search_again(&dso->files[0], &fd));
    for (size_t i = 0; fd >= 0 && i < dso->facts->segment_count; i++) {
        const struct code_segment *segment = &dso->facts->segments[i];
        uint64_t within = start - segment->address;
        void *room;

        if (within >= segment->size || size > segment->size - within)
            continue;
        TRY_ALLOC(room = buffer_room(&symbols->code, size));

        ssize_t got = pread(fd, room, size, (off_t)(segment->offset + within));
        TRY(check_reading(got < 0 ? errno : 0, dso->path));
        *bytes = got == (ssize_t)size ? room : NULL;
        *machine = dso->facts->machine;
    }
    return NULL;
}
