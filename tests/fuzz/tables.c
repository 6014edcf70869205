/*
 * The vendors' tables. NUL bytes part the input into a CPU's JSON file, the architecture's, that of
 * a chip's other units, and the mapfile. The whole is also read as a compiled table.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "lib/file.h"
#include "plugins/pmu/core/tables/mapfile.h"
#include "plugins/pmu/core/tables/table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char folder[] = "/tmp/perfrig-fuzz-XXXXXX";

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void remove_folder(void)
{
    file_remove_tree(folder);
}

static int open_folder(void)
{
    static int fd = -1;

    if (fd < 0) {
        require(mkdtemp(folder) && !atexit(remove_folder));
        fd = open(folder, O_DIRECTORY | O_CLOEXEC);
        require(!mkdirat(fd, "cpu", 0700) && !mkdirat(fd, "cpu/sys", 0700));
    }
    return fd;
}

static void write_files(const char *text, const char *end)
{
    static const char *const names[] = {"cpu/a.json", "common.json", "cpu/sys/a.json", MAPFILE};

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        AUTO_CLOSE int fd = openat(open_folder(), names[i], O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        size_t length = strnlen(text, (size_t)(end - text));

        /* After O_TRUNC, some file systems write the file to disk when it is closed. */
        require(!file_write_all(fd, text, length) && !ftruncate(fd, (off_t)length));
        text += length + (text + length < end);
    }
}

static bool is_found(const struct table *table, const struct table_row *wanted)
{
    struct table_row row;

    TABLE_FOREACH (row, table, wanted->kind, wanted->name)
        if (row.name == wanted->name)
            return true;
    return false;
}

/* Gives the number of rows. In a table that was just compiled, each is whole and can be found. */
static size_t read_rows(const struct table *table, bool is_sound)
{
    static const char *const kinds[] = {ROW_DAMAGE, ROW_EVENT, ROW_METRIC};
    struct table_row row;
    size_t count = 0;
    const char *unit;

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        TABLE_FOREACH (row, table, kinds[i], NULL) {
            bool is_usable = *row.body && strcmp(row.kind, ROW_DAMAGE) != 0;

            require(table_scale(&row, &unit) > 0);
            require(is_found(table, &row) || !is_sound);
            require(!is_sound || (*row.name && (is_usable || *row.problem) &&
                                  strcmp(row.problem, "its row is damaged") != 0));
            count++;
        }
    return count;
}

static void compile(const char *name)
{
    LOCAL_BUFFER(bytes);
    struct table table;
    size_t lines = 0;

    perfrig_compile_table(folder, name, &bytes);
    require(!bytes.failed && table_init(&table, bytes.data, bytes.length));
    for (const char *byte = table.rows; byte < table.end; byte++)
        lines += *byte == '\n';
    require(read_rows(&table, true) == lines);
}

/* The C library takes exponential time and memory over nested repeats. */
static bool is_cheap_pattern(const char *pattern)
{
    size_t repeats = 0;

    for (const char *c = pattern; *c; c++)
        repeats += strchr("+*?", *c) != NULL;
    return repeats < 4 && !strpbrk(pattern, "{\\^$");
}

static void read_mapfile(void)
{
    CLEANUP(arena_free) struct arena arena = {0};
    mapping_list mappings = {0};

    require(!mapfile_read(&arena, folder, &mappings));
    VEC_FOREACH (mapping, &mappings) {
        const char *path = mapfile_table_path(&arena, folder, mapping->name);

        require(path && strrchr(path, '/') == path + strlen(folder));
        if (!is_cheap_pattern(mapping->cpus))
            return;
    }
    mapfile_find(&mappings, "GenuineIntel-6-55-4");
    mapfile_find(&mappings, "0x410fd401");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *text = (const char *)data;
    struct table table;

    if (table_init(&table, text, size))
        read_rows(&table, false);
    write_files(text, text + size);
    compile("cpu");
    compile(SYSTEM_TABLE);
    read_mapfile();
    return 0;
}
