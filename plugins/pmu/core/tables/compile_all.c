/* compile-tables SOURCE OUTPUT: compiles every table of the kernel's pmu-events/arch folder. */
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "form.h"
#include "lib/file.h"
#include "mapfile.h"

static struct arena arena;

static const char *join(const char *folder, const char *name)
{
    const char *path = arena_printf(&arena, "%s/%s", folder, name);

    if (!path)
        errx(1, "out of memory");
    return path;
}

static void save(const char *path, const struct buffer *contents)
{
    FILE *file = path && !contents->failed ? fopen(path, "we") : NULL;

    if (!file || fwrite(buffer_text(contents), 1, contents->length, file) != contents->length ||
        fclose(file))
        err(1, "cannot write %s", path ?: "a table");
}

static void compile(const char *source, const char *output, const char *name)
{
    LOCAL_BUFFER(table);
    const char *path = mapfile_table_path(&arena, output, name);

    if (path && !access(path, F_OK))
        return;
    perfrig_compile_table(source, name, &table);
    save(path, &table);
}

static void compile_arch(const char *source, const char *output)
{
    LOCAL_BUFFER(mapfile);
    mapping_list mappings = {0};

    errno = mapfile_read(&arena, source, &mappings)
                ?: file_read(join(source, MAPFILE), SIZE_MAX, &mapfile);
    if (errno)
        err(1, "cannot read %s", join(source, MAPFILE));
    if (mkdir(output, 0777))
        err(1, "cannot make %s", output);
    VEC_FOREACH (mapping, &mappings)
        compile(source, output, mapping->name);
    compile(source, output, SYSTEM_TABLE);
    save(join(output, MAPFILE), &mapfile);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: compile-tables SOURCE OUTPUT");
    file_remove_tree(argv[2]);
    if (mkdir(argv[2], 0777))
        err(1, "cannot make %s", argv[2]);
    compile_arch(join(argv[1], "x86"), join(argv[2], "x86"));
    compile_arch(join(argv[1], "arm64"), join(argv[2], "arm64"));
    arena_free(&arena);
    return 0;
}
