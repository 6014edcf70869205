/* Loads what is needed of a binary and its debug file: functions, frame rules, source lines. */
#include <errno.h>

#include "base/install.h"
#include "symbols/internal.h"

struct perfrig_error *binary_load_reader(struct symbols *symbols)
{
    const void *table = NULL;

    if (symbols->elf || symbols->elf_failure)
        return NULL;

    struct perfrig_error *error = install_load_module("elf", "libdw-dev", &table);
    symbols->elf = table;
    if (!error || error->status != PERFRIG_UNAVAILABLE)
        return error;
    symbols->elf_failure = arena_strdup(&symbols->arena, error->cause);
    error_free(error);
    TRY_ALLOC(symbols->elf_failure);
    return NULL;
}

/* Of several names for one function, the one that its callers most likely wrote. */
static uint64_t rank_of(const struct elf_function *function)
{
    uint64_t underscores = MIN(strspn(function->name, "_"), UINT8_MAX);

    return (function->size_is_limit ? 0 : RANK_SIZED) | (uint64_t)!function->is_weak << 41 |
           (uint64_t)function->is_global << 40 | (UINT8_MAX - underscores) << 32 |
           (uint32_t)strlen(function->name);
}

static bool add_function(void *table, const struct elf_function *function)
{
    return table_add(table, function->start, function->size, function->name, rank_of(function));
}

struct perfrig_error *binary_read_functions(struct symbols *symbols, struct dso *dso, int fd)
{
    int code = symbols->elf->functions(fd, add_function, &dso->table);

    TRY(check_reading(code, dso->path));
    if (code)
        dso->failure = "the file is damaged";
    return NULL;
}

/* One mapping of a file may come with its build id, and another with its inode. */
static struct perfrig_error *find_same(struct symbols *symbols, struct dso *dso)
{
    const struct stat *status = &dso->files[0].status;
    struct {
        uint64_t path, device, inode, changed_ns;
        struct build_id build_id;
    } key = {.path = (uintptr_t)dso->path, .build_id = dso->facts->build_id};

    if (!key.build_id.length) {
        key.device = status->st_dev;
        key.inode = status->st_ino;
        key.changed_ns = timespec_ns(status->st_ctim);
    }

    void **slot = map_slot(&symbols->dsos_by_file, &key, sizeof(key));
    TRY_ALLOC(slot);
    if (!(dso->same_as = *slot))
        *slot = dso;
    return NULL;
}

static struct perfrig_error *load(struct symbols *symbols, struct dso *dso, int32_t pid,
                                  const struct region *region)
{
    AUTO_CLOSE int fd = -1;
    AUTO_CLOSE int debug_fd = -1;
    struct elf_facts debug;

    TRY(search_binary(symbols, dso, pid, region, &fd));
    if (fd >= 0)
        TRY(find_same(symbols, dso));
    if (fd < 0 || dso->same_as)
        return NULL;
    if (!dso->facts->has_symtab || !dso->facts->has_lines)
        TRY(search_debug_file(symbols, dso, pid, &debug_fd, &debug));
    if (!dso->facts->has_symtab && debug_fd >= 0 && debug.has_symtab) {
        TRY(binary_read_functions(symbols, dso, debug_fd));
        dso->facts->has_symtab = true;
    }
    TRY(binary_read_functions(symbols, dso, fd));
    /* Now, since the file may be within reach only while this process lives. */
    if (symbols->run.needs_frames) {
        dso->tried_frames[0] = true;
        TRY(check_reading(symbols->elf->open_frames(fd, false, &dso->frames[0]), dso->path));
    }
    return NULL;
}

struct perfrig_error *binary_load(struct symbols *symbols, struct dso *dso, int32_t pid,
                                  const struct region *region)
{
    struct perfrig_error *error = binary_load_reader(symbols);

    if (symbols->elf)
        error = load(symbols, dso, pid, region);
    else
        dso->failure = symbols->elf_failure;
    if (error)
        dso->failure = "reading it failed";
    table_settle(&dso->table);
    return error;
}

struct perfrig_error *binary_load_bounds(struct symbols *symbols, struct dso *dso)
{
    AUTO_CLOSE int fd = -1;

    if (!dso->facts || dso->tried_bounds)
        return NULL;
    dso->tried_bounds = true;
    TRY(search_again(&dso->files[0], &fd));

    int code =
        fd < 0 ? 0
               : symbols->elf->bounds(fd, add_function, &dso->bounds, &dso->lacks_frame_pointers);
    table_sort(&dso->bounds);
    return check_reading(code, dso->path);
}

bool binary_address(const struct dso *dso, uint64_t offset, uint64_t *address)
{
    for (size_t i = 0; i < dso->facts->segment_count; i++) {
        const struct code_segment *segment = &dso->facts->segments[i];

        if (offset - segment->offset < segment->size) {
            *address = offset - segment->offset + segment->address;
            return true;
        }
    }
    return false;
}

static struct perfrig_error *load_frames(struct symbols *symbols, struct dso *dso, bool debug_frame)
{
    const struct found_file *file = &dso->files[debug_frame && !dso->files[0].has_debug_frame];
    AUTO_CLOSE int fd = -1;

    dso->tried_frames[debug_frame] = true;
    if (!debug_frame || file->has_debug_frame)
        TRY(search_again(file, &fd));
    if (fd < 0)
        return NULL;
    return check_reading(symbols->elf->open_frames(fd, debug_frame, &dso->frames[debug_frame]),
                         file->path);
}

struct perfrig_error *binary_unwind(struct symbols *symbols, struct dso *dso, uint64_t address,
                                    struct unwind_state *state, enum unwind_step *step)
{
    *step = UNWIND_NO_RULE;
    for (size_t i = 0; dso->facts && *step == UNWIND_NO_RULE && i < ARRAY_LENGTH(dso->frames);
         i++) {
        if (!dso->tried_frames[i])
            TRY(load_frames(symbols, dso, i));
        if (dso->frames[i])
            *step = symbols->elf->step(dso->frames[i], address, state);
    }
    TRY_ALLOC(*step != UNWIND_NO_MEMORY);
    return NULL;
}
