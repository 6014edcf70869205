/* Keeps the picture of a run up to date, record by record. */
#include "symbols/symbols.h"

#include <errno.h>
#include <sys/utsname.h>

#include "base/install.h"
#include "lib/file.h"
#include "symbols/internal.h"

/* In the misc of a FORK that a recorder made up for a task that was already running. */
#define MISC_FORK_EXEC (1 << 13)
#define KSYMBOL_UNREGISTER 1
#define MAX_STACK_SETTING "/proc/sys/kernel/perf_event_max_stack"

struct perfrig_error *symbols_open(struct notices *notices, struct symbols **symbols)
{
    TRY_ALLOC(*symbols = calloc(1, sizeof(**symbols)));
    (*symbols)->jit = (struct dso){.path = "[jit]", .kind = DSO_ANONYMOUS};
    (*symbols)->kernel_nowhere.kind = DSO_KERNEL;
    (*symbols)->truncated.path = "[truncated]";
    (*symbols)->notices = notices;
    (*symbols)->off_cpu.path = "[off CPU]";
    (*symbols)->vdso_fd = -1;
    (*symbols)->run.arch = "";
    return NULL;
}

static void forget_run(struct symbols *symbols)
{
    tasks_free(&symbols->tasks);
    jit_forget_pending(symbols);
    space_free(&symbols->kernel);
    map_free(&symbols->run.build_ids);
    arena_free(&symbols->run.arena);
    symbols->run = (struct run_facts){.arch = ""};
}

void symbols_close(struct symbols *symbols)
{
    if (!symbols)
        return;
    forget_run(symbols);
    VEC_FOREACH (dso, &symbols->dsos)
        dso_free(symbols, *dso);
    VEC_FREE(&symbols->dsos);
    dso_free(symbols, &symbols->jit);
    pair_map_free(&symbols->locations);
    buffer_free(&symbols->code);
    VEC_FREE(&symbols->frames);
    map_free(&symbols->dsos_by_key);
    map_free(&symbols->dsos_by_file);
    map_free(&symbols->names);
    map_free(&symbols->jit_symbols);
    map_free(&symbols->unwound);
    kallsyms_close(symbols->kernel_list);
    close_fd(&symbols->vdso_fd);
    arena_free(&symbols->arena);
    free(symbols);
}

static struct perfrig_error *set_path(struct symbols *symbols, const char *name, const char *path,
                                      bool is_folder, const char **setting)
{
    struct stat status;

    if (!path)
        return NULL;
    if (*setting && strcmp(*setting, path) != 0)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s is %s here, but %s in another sink",
                                      name, path, *setting),
                            "set it once: all sinks of a job share their symbols");
    if (stat(path, &status) || access(path, is_folder ? X_OK : R_OK))
        return error_errno(PERFRIG_BAD_INPUT, errno, "%s: cannot use %s", name, path);
    if (S_ISDIR(status.st_mode) != is_folder)
        return error_new(PERFRIG_BAD_INPUT, "%s: %s is not a %s", name, path,
                         is_folder ? "folder" : "file");
    TRY_ALLOC(*setting = arena_strdup(&symbols->arena, path));
    return NULL;
}

struct perfrig_error *symbols_configure(struct symbols *symbols, const char *symfs,
                                        const char *kallsyms, bool uses_debuginfod)
{
    const char *servers = getenv("DEBUGINFOD_URLS");
    const void *module = symbols->debuginfod;

    if (uses_debuginfod && (!servers || !*servers))
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "debuginfod: no server is named"),
                            "set DEBUGINFOD_URLS to that of your distribution");
    if (uses_debuginfod && !module)
        TRY(install_load_module("debuginfod", "libdebuginfod-dev", &module));
    symbols->debuginfod = module;
    TRY(set_path(symbols, "symfs", symfs, true, &symbols->symfs));
    return set_path(symbols, "kallsyms", kallsyms, false, &symbols->kallsyms);
}

static struct perfrig_error *list_build_id(struct run_facts *run,
                                           const struct perfrig_build_id *listed)
{
    struct build_id id = {.length = MIN(listed->length, BUILD_ID_SIZE)};
    void **slot = map_slot(&run->build_ids, listed->path, strlen(listed->path));

    TRY_ALLOC(slot);
    memcpy(id.bytes, listed->bytes, id.length);
    if (!*slot)
        TRY_ALLOC(*slot = arena_copy(&run->arena, &id, sizeof(id)));
    /* Two files had this path, as in containers, and the list does not say which was where. */
    if (!build_id_equal(*slot, &id))
        *(struct build_id *)*slot = (struct build_id){0};
    return NULL;
}

static bool may_sample_kernel(const struct perfrig_recording *recording)
{
    for (size_t i = 0; recording && i < recording->event_count; i++)
        if (!(recording->events[i]->attr->flags & PERFRIG_ATTR_EXCLUDE_KERNEL))
            return true;
    return false;
}

/* As things are now: after a reboot or a suspend, that makes the recording seem later than it was.
 */
static void relate_clocks(struct run_facts *run, const struct perfrig_attr *attr)
{
    struct timespec now;

    run->is_clock_exact = attr->flags & PERFRIG_ATTR_USE_CLOCKID;
    run->is_clock_monotonic = run->is_clock_exact && attr->clockid == CLOCK_MONOTONIC;
    /* The scheduler's clock, which perf uses by default, cannot be read. This one is close. */
    if (!clock_gettime(run->is_clock_exact ? attr->clockid : CLOCK_MONOTONIC_RAW, &now))
        run->epoch_unix_ns = clock_read_ns(CLOCK_REALTIME) - timespec_ns(now);
}

static struct perfrig_error *learn_stack_sources(struct run_facts *run,
                                                 const struct perfrig_recording *recording)
{
    LOCAL_BUFFER(text);

    if (run->is_this_host)
        TRY(check_reading(file_read(MAX_STACK_SETTING, 32, &text), MAX_STACK_SETTING));
    run->deepest_callchain = strtoul(buffer_text(&text), NULL, 10) ?: USUAL_DEEPEST_CALLCHAIN;
    run->shallowest_limit = MIN(run->deepest_callchain, USUAL_DEEPEST_CALLCHAIN);
    run->has_only_callchains = true;
    for (size_t i = 0; i < recording->event_count; i++) {
        const struct perfrig_attr *attr = recording->events[i]->attr;

        if (attr->sample_max_stack)
            run->shallowest_limit = MIN(run->shallowest_limit, attr->sample_max_stack);
        run->needs_frames |= !!(attr->sample_type & PERFRIG_FIELD_STACK_USER);
        run->has_only_callchains &=
            !(attr->sample_type & (PERFRIG_FIELD_STACK_USER | PERFRIG_FIELD_BRANCH_STACK));
    }
    return NULL;
}

struct perfrig_error *symbols_begin_run(struct symbols *symbols,
                                        const struct perfrig_recording *recording,
                                        const struct perfrig_origin *origin)
{
    struct run_facts *run = &symbols->run;
    struct utsname here = {0};

    forget_run(symbols);
    if (uname(&here))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot identify this machine");
    run->is_live = origin->is_live;
    run->is_this_host = run->is_live || !strcmp(origin->hostname, here.nodename);
    run->is_this_release = run->is_live || !strcmp(origin->kernel, here.release);
    run->start_unix_ns = origin->start_unix_ns;
    run->written_unix_ns = recording ? recording->written_unix_ns : 0;
    TRY_ALLOC(run->arch = arena_strdup(&run->arena, *origin->arch ? origin->arch : here.machine));
    for (size_t i = 0; recording && i < recording->build_id_count; i++)
        TRY(list_build_id(run, recording->build_ids[i]));
    if (recording && recording->event_count) {
        relate_clocks(run, recording->events[0]->attr);
        TRY(learn_stack_sources(run, recording));
    }
    /* Reading the kernel's names takes as long as a large report. In a live run it would be
     * measured. */
    return !run->is_live && may_sample_kernel(recording) ? kernel_prepare(symbols) : NULL;
}

static uint64_t time_of(const struct perfrig_record *record)
{
    return record->fields & PERFRIG_FIELD_TIME ? record->time_ns : 0;
}

static void begin_process(struct process *process, const struct perfrig_record *record)
{
    process->began_in_run = true;
    process->began_ns = time_of(record);
}

static struct perfrig_error *take_mapping(struct symbols *symbols,
                                          const struct perfrig_record *record)
{
    const struct perfrig_mapping *mapping = &record->as.mapping;
    uint32_t mode = record->misc & PERFRIG_MISC_MODE_MASK;
    bool is_kernel = mode == PERFRIG_MODE_KERNEL || mapping->pid == -1;
    struct region region = {.start = mapping->start, .offset = mapping->file_offset};
    struct space *space = &symbols->kernel;

    if (mode > PERFRIG_MODE_USER)
        return NULL;
    region.time_ns = time_of(record);
    if (!region.time_ns && symbols->run.is_live)
        region.time_ns = clock_now_ns();
    if (__builtin_add_overflow(mapping->start, mapping->length, &region.end))
        region.end = UINT64_MAX;
    if (!is_kernel) {
        struct thread *thread = tasks_get(&symbols->tasks, mapping->pid, mapping->tid);

        TRY_ALLOC(thread);
        space = &thread->process->space;
        TRY(jit_note_mapping(symbols, thread->process, mapping->path));
    }
    if (is_kernel || !(record->misc & PERFRIG_MISC_MMAP_DATA))
        TRY(dso_for_mapping(symbols, mapping, is_kernel, &region.dso));
    TRY_ALLOC(space_map(space, &region));
    return NULL;
}

static struct perfrig_error *take_comm(struct symbols *symbols, const struct perfrig_record *record)
{
    bool is_exec = record->misc & PERFRIG_MISC_COMM_EXEC;
    struct thread *thread = (is_exec ? tasks_start : tasks_get)(
        &symbols->tasks, record->as.comm.pid, record->as.comm.tid);

    TRY_ALLOC(thread && thread_rename(thread, record->as.comm.name));
    if (is_exec)
        begin_process(thread->process, record);
    return NULL;
}

static struct perfrig_error *take_fork(struct symbols *symbols, const struct perfrig_record *record)
{
    const __typeof__(record->as.task) *task = &record->as.task;
    bool was_running = record->misc & MISC_FORK_EXEC;
    struct thread *child =
        (was_running ? tasks_get : tasks_start)(&symbols->tasks, task->pid, task->tid);

    TRY_ALLOC(child);
    if (task->tid == task->parent_tid || was_running)
        return NULL;

    struct thread *parent = tasks_get(&symbols->tasks, task->parent_pid, task->parent_tid);
    TRY_ALLOC(parent && (!parent->name || thread_rename(child, parent->name)));
    if (task->pid == task->tid && parent->process != child->process) {
        begin_process(child->process, record);
        child->process->runtime = parent->process->runtime;
        space_copy(&child->process->space, &parent->process->space);
    }
    return NULL;
}

static struct perfrig_error *take_ksymbol(struct symbols *symbols,
                                          const struct perfrig_record *record)
{
    const __typeof__(record->as.ksymbol) *function = &record->as.ksymbol;
    struct region region = {.start = function->address,
                            .end = function->address + function->length};

    if (!(function->flags & KSYMBOL_UNREGISTER))
        TRY(dso_for_kernel_function(symbols, function->name, &region.dso));
    TRY_ALLOC(space_map(&symbols->kernel, &region));
    return NULL;
}

struct perfrig_error *symbols_take_record(struct symbols *symbols,
                                          const struct perfrig_record *record)
{
    switch (record->type) {
    case PERFRIG_RECORD_MMAP:
    case PERFRIG_RECORD_MMAP2:
        return take_mapping(symbols, record);
    case PERFRIG_RECORD_COMM:
        return take_comm(symbols, record);
    case PERFRIG_RECORD_FORK:
        return take_fork(symbols, record);
    case PERFRIG_RECORD_KSYMBOL:
        return take_ksymbol(symbols, record);
    case PERFRIG_RECORD_EXIT:
        tasks_exit(&symbols->tasks, record->as.task.tid);
        return NULL;
    default:
        return NULL;
    }
}

const char *symbols_comm(struct symbols *symbols, const struct perfrig_sample *sample)
{
    if (!(sample->fields & PERFRIG_FIELD_TID))
        return NULL;

    struct thread *thread = tasks_get(&symbols->tasks, sample->pid, sample->tid);
    if (!thread || !thread->name)
        return sample->tid == 0 ? "swapper" : NULL;
    if (!thread->shared_name)
        thread->shared_name = shared_name(symbols, thread->name);
    return thread->shared_name;
}

struct perfrig_error *symbols_running_kernel(struct perfrig_build_id *id)
{
    struct build_id running = {0};

    TRY(kernel_running_build_id(&running));
    *id = (struct perfrig_build_id){.path = KERNEL_NAME, .length = running.length};
    memcpy(id->bytes, running.bytes, sizeof(id->bytes));
    return NULL;
}
