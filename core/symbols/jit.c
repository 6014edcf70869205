/* Names for generated code, from the perf-PID.map and jit-PID.dump files that JIT compilers write.
 */
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "symbols/internal.h"

#define JIT_MAP_LIMIT ((size_t)1 << 30)
/* A growing map is read again at most so often that this takes one part in so many of the time. */
#define REREAD_SHARE 20
/* The scheduler's clock starts earlier in a boot than the others. */
#define MOST_HEAD_START_NS (60 * NS_PER_S)

#define NO_MAP "it is generated code, and there is no /tmp/perf-PID.map"
#define FOR_NODE NO_MAP "; start node with --perf-basic-prof"
#define FOR_PYTHON NO_MAP "; start Python 3.12 or later with -X perf"

struct runtime {
    const char *file; /* how the name of its program or library starts */
    const char *reason;
    bool writes_map_at_exit;
};

static const struct runtime runtimes[] = {
    {"libjvm.so",
     NO_MAP "; start java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
            "-XX:+PreserveFramePointer",
     true},
    {"node", FOR_NODE, false},
    {"libnode.so", FOR_NODE, false},
    {"python3", FOR_PYTHON, false},
    {"libpython3", FOR_PYTHON, false},
    {"libcoreclr.so", NO_MAP "; set DOTNET_PerfMapEnabled=1", false},
};

/* Stands for a process's generated code until the run's end, when the process may be forgotten. */
struct pending {
    struct symbol symbol;
    struct process process;
};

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
            map->reason = process->runtime ? process->runtime->reason : NO_MAP;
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

static struct perfrig_error *read_dump(const struct symbols *symbols, struct process *process)
{
    struct jit_map *map = &process->jit;
    LOCAL_BUFFER(path);
    struct stat status;
    int fd = -1;

    for (int place = 0; fd < 0 && place < 3; place++) {
        buffer_clear(&path);
        if (place == 0 && symbols->symfs)
            buffer_printf(&path, "%s/%s", symbols->symfs, map->dump_path);
        if (place == 1 && symbols->run.is_live)
            buffer_printf(&path, "/proc/%d/root%s", process->link.id, map->dump_path);
        if (place == 2 && symbols->run.is_this_host)
            buffer_puts(&path, map->dump_path);
        TRY_ALLOC(!path.failed);
        fd = open_regular_file(buffer_text(&path), &status);
        /* Like a map, it may be that of a later process with the same id. */
        if (fd >= 0 && objection(&symbols->run, process, &status, place == 0))
            close_fd(&fd);
    }
    if (fd < 0)
        return NULL;

    FILE *file = fdopen(fd, "r");
    int code = file ? jitdump_read(&map->dump, file, (uint64_t)status.st_size) : ENOMEM;
    if (file)
        fclose(file);
    else
        close(fd);
    return check_reading(code, map->dump_path);
}

static struct perfrig_error *refresh(const struct symbols *symbols, struct process *process)
{
    struct jit_map *map = &process->jit;
    uint64_t start = clock_now_ns();

    if (start < map->next_read_ns)
        return NULL;
    if (map->dump_path)
        TRY(read_dump(symbols, process));
    TRY(read_map(symbols, process));

    uint64_t end = clock_now_ns();
    map->next_read_ns = symbols->run.is_live ? end + (end - start) * REREAD_SHARE : UINT64_MAX;
    return NULL;
}

/*
 * The name at an address, or NULL. Code comes and goes there, so with several it takes times to
 * choose: the latest before time_ns, unless that is 0.
 */
static const char *find_name(const struct table *table, uint64_t address, uint64_t time_ns,
                             bool *has_several)
{
    const struct function *first = table_find(table, address, NULL), *latest = NULL;

    for (const struct function *each = first; each; each = table_find(table, address, each)) {
        *has_several |= strcmp(table_name(table, first), table_name(table, each)) != 0;
        if (time_ns && each->rank <= time_ns && (!latest || each->rank >= latest->rank))
            latest = each;
    }
    if (*has_several)
        first = latest;
    return first ? table_name(table, first) : NULL;
}

static struct perfrig_error *find_or_explain(struct symbols *symbols, struct process *process,
                                             uint64_t address, const struct perfrig_symbol **symbol,
                                             bool *has_several)
{
    const struct jit_map *map = &process->jit;
    const char *reason;

    TRY(refresh(symbols, process));

    bool has_times = map->dump.has_monotonic_times && symbols->run.is_clock_monotonic;
    const char *name =
        find_name(&map->dump.table, address, has_times ? symbols->sample_ns : 0, has_several);
    if (*has_several)
        reason = "its jitdump gives the address to several functions (perf record needs -k mono)";
    else if (map->dump.offset && !map->file_size)
        reason = "its jitdump has no entry for the address";
    else
        reason = map->reason;
    if (!name && !reason) {
        name = find_name(&map->table, address, 0, has_several);
        reason = *has_several ? "its perf-PID.map gives the address to several functions"
                              : "its perf-PID.map has no entry for the address";
    }
    if (!name)
        return dso_unnamed(symbols, &symbols->jit, reason, symbol);

    struct symbol **slot = (struct symbol **)map_slot(&symbols->jit_symbols, name, strlen(name));
    TRY_ALLOC(slot);
    if (!*slot)
        TRY(dso_named(symbols, &symbols->jit, name, slot));
    *symbol = &(*slot)->public;
    return NULL;
}

static struct perfrig_error *add_pending(struct symbols *symbols, struct process *process,
                                         const struct perfrig_symbol *unnamed)
{
    struct pending *pending = ARENA_NEW(&symbols->arena, struct pending);

    TRY_ALLOC(pending && VEC_PUSH(NULL, &symbols->pending, pending));
    pending->symbol = *(const struct symbol *)unnamed;
    pending->symbol.public.index = symbols->symbol_count++;
    pending->symbol.public.flags = PERFRIG_SYMBOL_PENDING;
    pending->process = (struct process){.link.id = process->link.id,
                                        .began_in_run = process->began_in_run,
                                        .began_ns = process->began_ns,
                                        .runtime = process->runtime};
    process->jit.pending = pending;
    return NULL;
}

struct perfrig_error *jit_find(struct symbols *symbols, struct process *process, uint64_t address,
                               const struct perfrig_symbol **symbol, bool *may_change)
{
    TRY(find_or_explain(symbols, process, address, symbol, may_change));
    /* A living process may yet add to its map. */
    *may_change |= symbols->run.is_live;
    if ((*symbol)->name || !symbols->run.is_live || !process->runtime ||
        !process->runtime->writes_map_at_exit)
        return NULL;
    if (!process->jit.pending)
        TRY(add_pending(symbols, process, *symbol));
    *symbol = &process->jit.pending->symbol.public;
    return NULL;
}

struct perfrig_error *jit_settle(struct symbols *symbols, struct perfrig_frame *frame)
{
    return find_or_explain(symbols, &((struct pending *)frame->symbol)->process, frame->dso_address,
                           &frame->symbol, &(bool){false});
}

void jit_forget_pending(struct symbols *symbols)
{
    VEC_FOREACH (pending, &symbols->pending) {
        process_empty(&(*pending)->process);
        (*pending)->symbol.public.flags = 0;
    }
    VEC_FREE(&symbols->pending);
}

struct perfrig_error *jit_note_mapping(struct symbols *symbols, struct process *process,
                                       const char *path)
{
    const char *name = basename(path);

    for (size_t i = 0; i < ARRAY_LENGTH(runtimes); i++)
        if (starts_with(name, runtimes[i].file))
            process->runtime = &runtimes[i];
    /* A compiler maps its dump only so that recordings hold the path. */
    if (*name == 'j' && !fnmatch("jit-*.dump", name, 0)) {
        TRY_ALLOC(process->jit.dump_path = shared_name(symbols, path));
        process->jit.next_read_ns = 0;
    }
    return NULL;
}
