/* Names for generated code, from the perf-PID.map files that JIT compilers write. */
#include <errno.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "symbols/internal.h"

#define JIT_MAP_LIMIT ((size_t)1 << 30)
/* A growing map is read again at most so often that this takes one part in so many of the time. */
#define REREAD_SHARE 20
/* The scheduler's clock starts earlier in a boot than the others. */
#define MOST_HEAD_START_NS (60 * NS_PER_S)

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

static int open_map(const struct symbols *symbols, int32_t pid, struct stat *status,
                    bool *is_trusted)
{
    char path[PATH_MAX];
    int fd = -1;

    if (symbols->symfs) {
        snprintf(path, sizeof(path), "%s/tmp/perf-%d.map", symbols->symfs, pid);
        fd = open_regular_file(path, status);
    }
    *is_trusted = fd >= 0;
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

/* Process ids are used again, in a container at every start. File times may be a second out. */
static const char *objection(const struct run_facts *run, const struct process *process,
                             const struct stat *status, bool is_trusted)
{
    uint64_t changed_ns = timespec_ns(status->st_mtim),
             written_ns = run->written_unix_ns ?: UINT64_MAX - NS_PER_S;
    uint64_t began_ns =
        run->epoch_unix_ns + process->began_ns - most_drift_ns(run, process->began_ns);

    if (!process->began_in_run)
        return NULL;
    /* The clocks are related as they are here and now, which a reboot makes wrong. */
    if (!process->began_ns || !run->is_this_host || began_ns > written_ns)
        began_ns = 0;
    else if (!run->is_clock_exact)
        began_ns -= MOST_HEAD_START_NS;
    if (changed_ns + NS_PER_S < MAX(began_ns, run->start_unix_ns))
        return "its perf-PID.map was left by an earlier process";
    if (!is_trusted && changed_ns > written_ns + NS_PER_S)
        return "its perf-PID.map has been written since the recording (symfs=/ trusts it)";
    return NULL;
}

static struct perfrig_error *read_map(const struct symbols *symbols, struct process *process)
{
    LOCAL_BUFFER(text);
    const struct run_facts *run = &symbols->run;
    struct jit_map *map = &process->jit;
    struct stat status;
    bool is_trusted;
    AUTO_CLOSE int fd = open_map(symbols, process->link.id, &status, &is_trusted);

    if (fd < 0) {
        if (!map->file_size)
            map->reason = "it is generated code, and there is no /tmp/perf-PID.map";
        return NULL;
    }
    if ((uint64_t)status.st_size == map->file_size)
        return NULL;
    if ((map->reason = objection(run, process, &status, is_trusted)))
        return NULL;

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
