/* Names for generated code, from the perf-PID.map files that JIT compilers write. */
#include <errno.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "symbols/internal.h"

#define JIT_MAP_LIMIT ((size_t)1 << 30)
/* A growing map is read again at most so often that this takes one part in so many of the time. */
#define REREAD_SHARE 20

/* The id that a living process has in its own namespace, which is the one in the file's name. */
static long inner_pid(int32_t pid)
{
    LOCAL_BUFFER(status);
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/status", pid);
    char *ids = file_read(path, SIZE_MAX, &status) ? NULL : strstr(status.data, "\nNStgid:\t");
    if (!ids)
        return pid;
    *strchrnul(ids + 1, '\n') = '\0';
    return strtol(strrchr(ids, '\t'), NULL, 10);
}

static int open_map(const struct symbols *symbols, int32_t pid, struct stat *status)
{
    char path[PATH_MAX];
    int fd = -1;

    if (symbols->symfs) {
        snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", symbols->symfs, pid);
        fd = open_regular_file(path, status);
    }
    if (fd < 0 && symbols->run.is_live) {
        snprintf(path, sizeof(path), "/proc/%d/root/tmp/perf-%ld.map", pid, inner_pid(pid));
        fd = open_regular_file(path, status);
    }
    if (fd < 0 && symbols->run.is_this_host) {
        snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
        fd = open_regular_file(path, status);
    }
    return fd;
}

/* Lines are "START SIZE NAME". A last one with no end is still being written. */
static bool parse_map(char *text, size_t length, bool may_grow, struct table *table)
{
    for (char *line = text, *end; line < text + length; line = end + 1) {
        end = strchrnul(line, '\n');
        if (!*end && may_grow)
            break;
        *end = '\0';
        line[strcspn(line, "\r")] = '\0';

        uint64_t start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);
        if (size && *line == ' ' && line[1] && !table_add(table, start, size, line + 1, 0))
            return false;
    }
    table_sort(table);
    return true;
}

static struct perfrig_error *read_map(const struct symbols *symbols, struct process *process)
{
    LOCAL_BUFFER(text);
    const struct run_facts *run = &symbols->run;
    struct jit_map *map = &process->jit;
    struct stat status;
    AUTO_CLOSE int fd = open_map(symbols, process->link.id, &status);

    if (fd < 0) {
        if (!map->file_size)
            map->reason = "it is generated code, and there is no /tmp/perf-PID.map";
        return NULL;
    }
    if ((uint64_t)status.st_size == map->file_size)
        return NULL;
    /* File times are coarse, hence the extra second. */
    if (process->began_in_run && (uint64_t)status.st_mtime + 1 < run->start_unix_ns / NS_PER_S) {
        map->reason = "its perf-PID.map was left by an earlier process";
        return NULL;
    }

    int code =
        (uint64_t)status.st_size > JIT_MAP_LIMIT ? EFBIG : file_read_fd(fd, JIT_MAP_LIMIT, &text);
    table_free(&map->table);
    map->file_size = status.st_size;
    map->reason = code ? "its perf-PID.map cannot be read, or is over 1 GiB" : NULL;
    if (code == ENOMEM ||
        (!code && !parse_map(text.data, text.length, run->is_live, &map->table))) {
        map->reason = "out of memory";
        return error_no_memory();
    }
    return check_reading(code, "a perf-PID.map");
}

static struct perfrig_error *refresh(const struct symbols *symbols, struct process *process)
{
    struct jit_map *map = &process->jit;
    uint64_t start = clock_now_ns();

    if (start < map->next_read_ns)
        return NULL;
    TRY(read_map(symbols, process));

    uint64_t end = clock_now_ns();
    map->next_read_ns = symbols->run.is_live ? end + (end - start) * REREAD_SHARE : UINT64_MAX;
    return NULL;
}

struct perfrig_error *jit_find(struct symbols *symbols, struct process *process, uint64_t address,
                               const struct perfrig_symbol **symbol, const char **reason)
{
    const struct table *table = &process->jit.table;

    TRY(refresh(symbols, process));
    if ((*reason = process->jit.reason))
        return NULL;

    const struct function *function = table_find(table, address, NULL);
    if (!function) {
        *reason = "its perf-PID.map has no entry for the address";
        return NULL;
    }
    /* The entries have no times, so there is no telling which was there when. */
    const char *name = table_name(table, function);
    while ((function = table_find(table, address, function)))
        if (strcmp(name, table_name(table, function)) != 0) {
            *reason = "its perf-PID.map gives the address to several functions";
            return NULL;
        }

    struct symbol **slot = (struct symbol **)map_slot(&symbols->jit_symbols, name, strlen(name));
    TRY_ALLOC(slot);
    if (!*slot)
        TRY(dso_named(symbols, &symbols->jit, name, slot));
    *symbol = &(*slot)->public;
    return NULL;
}
