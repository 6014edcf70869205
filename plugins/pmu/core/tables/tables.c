#include "tables.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "common/try.h"

#define INSTALLED_FOLDER "tables"
#define COMPILER_MODULE "table-compiler.module"

struct loaded_table {
    struct table table;
    const char *arch_folder;
    struct buffer compiled; /* or else */
    void *mapping;
    size_t size;
};

/* NULL without memory. */
static const char *beside_plugin(struct tables *tables, const char *name)
{
    static const char anchor;
    Dl_info info;
    const char *slash = dladdr(&anchor, &info) ? strrchr(info.dli_fname, '/') : NULL;

    return arena_printf(&tables->arena, "%.*s/%s", slash ? (int)(slash - info.dli_fname) : 0,
                        slash ? info.dli_fname : "", name);
}

static struct perfrig_error *read_mapfile(struct tables *tables, const char *root,
                                          const char *between, const char *arch, const char **kept)
{
    const struct perfrig_host *host = tables->host;
    const char *folder = *kept = arena_printf(&tables->arena, "%s%s%s", root, between, arch);
    int code = folder ? mapfile_read(&tables->arena, folder, &tables->mappings) : ENOMEM;

    TRY_ALLOC(host, code != ENOMEM);
    if (code && code != ENOENT && code != ENOTDIR)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot read %s/" MAPFILE ": %s",
                           folder, strerror(code));
    return NULL;
}

static struct perfrig_error *read_mapfiles(struct tables *tables, const char *root,
                                           const char *between)
{
    TRY(read_mapfile(tables, root, between, "/x86", &tables->x86_folder));
    return read_mapfile(tables, root, between, "/arm64", &tables->arm_folder);
}

/* Any folder will do, from the top of the kernel's source down to that of an architecture. */
static struct perfrig_error *open_given(struct tables *tables, const char *root)
{
    static const char *const ways[] = {"", "/arch", "/pmu-events/arch", "/perf/pmu-events/arch",
                                       "/tools/perf/pmu-events/arch"};
    const struct perfrig_host *host = tables->host;
    const char *module = beside_plugin(tables, COMPILER_MODULE), *home = getenv("HOME");

    if (home && starts_with(root, "~/"))
        root = arena_printf(&tables->arena, "%s%s", home, root + 1);
    TRY_ALLOC(host, module && root);
    TRY(read_mapfile(tables, root, "", "", &tables->x86_folder));
    tables->arm_folder = tables->x86_folder;
    for (size_t i = 0; !tables->mappings.count && i < ARRAY_LENGTH(ways); i++)
        TRY(read_mapfiles(tables, root, ways[i]));
    if (!tables->mappings.count)
        return host->error(
            host, PERFRIG_BAD_INPUT, "name the kernel's source, or its tools/perf/pmu-events/arch",
            "tables: %s %s", root,
            access(root, F_OK) ? "does not exist" : "has no " MAPFILE " that names a CPU");
    if (!(tables->compiler = dlopen(module, RTLD_NOW | RTLD_LOCAL)))
        return host->error(host, PERFRIG_SYSTEM_ERROR, NULL, "cannot load a part of perfrig: %s",
                           dlerror());
    return NULL;
}

struct perfrig_error *tables_open(struct tables *tables)
{
    const char *given = tables->host->option(tables->host, "tables"), *installed;

    if (tables->is_open)
        return NULL;
    tables->mappings.count = 0;
    if (given) {
        TRY(open_given(tables, given));
    } else {
        TRY_ALLOC(tables->host, installed = beside_plugin(tables, INSTALLED_FOLDER));
        TRY(read_mapfiles(tables, installed, ""));
    }
    tables->is_open = true;
    return NULL;
}

void tables_close(struct tables *tables)
{
    VEC_FOREACH (loaded, &tables->loaded) {
        buffer_free(&(*loaded)->compiled);
        if ((*loaded)->mapping)
            munmap((*loaded)->mapping, (*loaded)->size);
    }
    if (tables->compiler)
        dlclose(tables->compiler);
    arena_free(&tables->arena);
}

static struct perfrig_error *set_damage(struct tables *tables, struct table *table,
                                        const char *path, const char *cause)
{
    TRY_ALLOC(tables->host,
              table->damage = arena_printf(&tables->arena, "cannot read %s: %s", path, cause));
    return NULL;
}

static struct perfrig_error *map_table(struct tables *tables, struct loaded_table *loaded)
{
    const char *path = mapfile_table_path(&tables->arena, loaded->arch_folder, loaded->table.name);
    struct stat status;

    TRY_ALLOC(tables->host, path);

    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    void *bytes = fd < 0 || fstat(fd, &status)
                      ? MAP_FAILED
                      : mmap(NULL, (size_t)MAX(status.st_size, 1), PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return set_damage(tables, &loaded->table, path, strerror(errno));
    loaded->mapping = bytes;
    loaded->size = (size_t)MAX(status.st_size, 1);
    if (table_init(&loaded->table, bytes, (size_t)status.st_size))
        return NULL;
    return set_damage(tables, &loaded->table, path, "it is cut short, or of another perfrig");
}

static struct perfrig_error *compile_table(struct tables *tables, struct loaded_table *loaded)
{
    __typeof__(perfrig_compile_table) *compile = dlsym(tables->compiler, "perfrig_compile_table");

    if (compile)
        compile(loaded->arch_folder, loaded->table.name, &loaded->compiled);
    TRY_ALLOC(tables->host,
              !loaded->compiled.failed && table_init(&loaded->table, buffer_text(&loaded->compiled),
                                                     loaded->compiled.length));
    return NULL;
}

struct perfrig_error *tables_load(struct tables *tables, const struct mapping *mapping,
                                  const struct table **table)
{
    struct table_row row;

    VEC_FOREACH (known, &tables->loaded) {
        *table = &(*known)->table;
        if ((*known)->arch_folder == mapping->arch_folder && !strcmp((*table)->name, mapping->name))
            return NULL;
    }

    struct loaded_table *loaded = ARENA_NEW(&tables->arena, struct loaded_table);
    TRY_ALLOC(tables->host, loaded && VEC_PUSH(&tables->arena, &tables->loaded, loaded));
    loaded->table.name = mapping->name;
    loaded->arch_folder = mapping->arch_folder;
    *table = &loaded->table;
    TRY(tables->compiler ? compile_table(tables, loaded) : map_table(tables, loaded));
    TABLE_FOREACH (row, *table, ROW_DAMAGE, NULL)
        return set_damage(tables, &loaded->table, row.name, row.problem);
    return NULL;
}

struct perfrig_error *tables_for_cpu(struct tables *tables, const char *id,
                                     const struct table **table)
{
    TRY(tables_open(tables));

    errno = 0;
    const struct mapping *mapping = mapfile_find(&tables->mappings, id);
    *table = NULL;
    TRY_ALLOC(tables->host, errno != ENOMEM);
    return mapping ? tables_load(tables, mapping, table) : NULL;
}

struct perfrig_error *tables_mapfile_for(struct tables *tables, const char *id, const char **path,
                                         bool *names_tables)
{
    const char *folder = strchr(id, '-') ? tables->x86_folder : tables->arm_folder;

    TRY_ALLOC(tables->host, *path = arena_printf(&tables->arena, "%s/" MAPFILE, folder));
    *names_tables = false;
    VEC_FOREACH (mapping, &tables->mappings) {
        if (*names_tables || mapping->arch_folder != folder || !*mapping->name)
            continue;

        const char *table = tables->compiler
                                ? arena_printf(&tables->arena, "%s/%s", folder, mapping->name)
                                : mapfile_table_path(&tables->arena, folder, mapping->name);
        TRY_ALLOC(tables->host, table);
        *names_tables = !access(table, F_OK);
    }
    return NULL;
}

struct perfrig_error *tables_for_system(struct tables *tables, const struct table **table)
{
    TRY(tables_open(tables));
    *table = NULL;
    VEC_FOREACH (mapping, &tables->mappings)
        if (starts_with(mapping->cpus, "0x"))
            return tables_load(
                tables,
                &(struct mapping){.name = SYSTEM_TABLE, .arch_folder = mapping->arch_folder},
                table);
    return NULL;
}
