#include "stream/threads/syscalls.h"

#include "lib/buffer.h"
#include "lib/pair_map.h"
#include "lib/vec.h"
#include "stream/threads/syscall_names.h"

#define HIGHEST_ERRNO 4095

struct caller {
    struct pair_key key; /* its tid */
    int64_t number;
    uint64_t entry_ns; /* 0 outside a call */
    bool is_32_bit;    /* so that its numbers are another table's; kept by a main thread */
};

struct total {
    struct pair_key key; /* the number, and whether it is of a 32-bit process */
    struct perfrig_syscall public;
    bool starts_task;
};

struct syscalls {
    struct arena arena;
    const char *arch;
    struct source *sources;
    struct pair_map callers;
    struct pair_map totals;
    struct buffer calls;
    uint64_t loss_ns; /* of the last; 0 if there was none */
    bool has_32_bit;
    const struct total **sorted;
};

bool syscalls_are_in(const struct perfrig_recording *recording)
{
    const unsigned both = 1U << SOURCE_ENTRY | 1U << SOURCE_RETURN;

    return (sources_of(recording) & both) == both;
}

struct perfrig_error *syscalls_open(const struct perfrig_recording *recording, const char *arch,
                                    struct syscalls **opened)
{
    struct syscalls *syscalls;

    if (!syscalls_are_in(recording))
        return NULL;
    TRY_ALLOC(*opened = syscalls = malloc(sizeof(*syscalls)));
    *syscalls = (struct syscalls){
        .arch = arch, .callers = PAIR_MAP_OF(struct caller), .totals = PAIR_MAP_OF(struct total)};
    TRY_ALLOC(syscalls->sources =
                  ARENA_ARRAY(&syscalls->arena, struct source, recording->event_count));
    for (size_t i = 0; i < recording->event_count; i++) {
        syscalls->sources[i] = source_of(recording, recording->events[i]);
        /* A flight recorder keeps only the newest. */
        syscalls->loss_ns |= !!(recording->events[i]->attr->flags & PERFRIG_ATTR_WRITE_BACKWARD);
    }
    return NULL;
}

void syscalls_close(struct syscalls *syscalls)
{
    if (!syscalls)
        return;
    pair_map_free(&syscalls->callers);
    pair_map_free(&syscalls->totals);
    buffer_free(&syscalls->calls);
    arena_free(&syscalls->arena);
    free(syscalls->sorted);
    free(syscalls);
}

static bool is_32_bit(const struct syscalls *syscalls, int32_t pid)
{
    const struct caller *main =
        syscalls->has_32_bit ? pair_map_find(&syscalls->callers, (uint32_t)pid, 0) : NULL;

    return main && main->is_32_bit;
}

/* NULL without memory. */
static struct total *total_of(struct syscalls *syscalls, int64_t number, bool is_foreign)
{
    struct total *total = pair_map_find(&syscalls->totals, (uint64_t)number, is_foreign);
    size_t length = 0;

    if (total)
        return total;

    const char *name = is_foreign ? NULL : syscall_name(syscalls->arch, number, &length);
    name = name ? arena_strndup(&syscalls->arena, name, length)
                : arena_printf(&syscalls->arena, "syscall%s_%lld", is_foreign ? "32" : "",
                               (long long)number);
    if (!name || !(total = pair_map_add(&syscalls->totals, (uint64_t)number, is_foreign)))
        return NULL;
    total->public.name = name;
    total->starts_task = strstr(name, "clone") || strstr(name, "fork");
    return total;
}

static struct perfrig_error *take_return(struct syscalls *syscalls, const struct source *source,
                                         struct caller *caller, struct perfrig_sample *sample,
                                         struct perfrig_call *call)
{
    int64_t number, result;

    if (!source_read(source, 0, sample, &number) || !source_read(source, 1, sample, &result))
        return NULL;

    /* A return from a signal handler has no number left. */
    bool is_paired = caller->entry_ns && (number < 0 || number == caller->number);
    bool is_timed =
        is_paired && caller->entry_ns > syscalls->loss_ns && caller->entry_ns <= sample->time_ns;
    struct total *total =
        total_of(syscalls, is_paired ? caller->number : number, is_32_bit(syscalls, sample->pid));

    TRY_ALLOC(total);
    *call = (struct perfrig_call){
        total->public.name, result, is_timed ? sample->time_ns - caller->entry_ns : 0,
        result < 0 && result >= -HIGHEST_ERRNO ? (uint32_t)-result : 0, is_timed};
    caller->entry_ns = 0;
    /* A new task returns from the call that its parent made. */
    if (!is_paired && (number < 0 || (total->starts_task && !result)))
        return NULL;
    total->public.calls++;
    total->public.errors += call->error != 0;
    total->public.total_ns += call->duration_ns;
    sample->call = call;
    return NULL;
}

struct perfrig_error *syscalls_take_samples(struct syscalls *syscalls,
                                            const struct perfrig_sample *const *samples,
                                            size_t count)
{
    struct perfrig_call *calls = (void *)buffer_room(&syscalls->calls, count * sizeof(*calls));

    TRY_ALLOC(calls);
    for (size_t i = 0; i < count; i++) {
        const struct source *source = &syscalls->sources[samples[i]->event->index];
        struct caller *caller;

        if (source->kind != SOURCE_ENTRY && source->kind != SOURCE_RETURN)
            continue;
        TRY_ALLOC(caller = pair_map_get(&syscalls->callers, (uint32_t)samples[i]->tid, 0));
        if (source->kind == SOURCE_RETURN)
            TRY(take_return(syscalls, source, caller, (struct perfrig_sample *)samples[i],
                            &calls[i]));
        else if (source_read(source, 0, samples[i], &caller->number))
            caller->entry_ns = samples[i]->time_ns;
    }
    return NULL;
}

struct perfrig_error *syscalls_take_record(struct syscalls *syscalls,
                                           const struct perfrig_record *record)
{
    const struct perfrig_mapping *mapping = &record->as.mapping;
    struct caller *caller;

    if (record->type == PERFRIG_RECORD_LOST && record->as.lost.count) {
        syscalls->loss_ns = MAX(syscalls->loss_ns, record->time_ns ?: 1);
    } else if (record->type == PERFRIG_RECORD_FORK) {
        bool inherits = is_32_bit(syscalls, record->as.task.parent_pid);

        TRY_ALLOC(caller = pair_map_get(&syscalls->callers, (uint32_t)record->as.task.tid, 0));
        *caller = (struct caller){caller->key, .is_32_bit = inherits};
    } else if ((record->type == PERFRIG_RECORD_MMAP2 || record->type == PERFRIG_RECORD_MMAP) &&
               !strcmp(mapping->path, "[vdso]")) {
        TRY_ALLOC(caller = pair_map_get(&syscalls->callers, (uint32_t)mapping->pid, 0));
        syscalls->has_32_bit |= caller->is_32_bit = mapping->start <= UINT32_MAX;
    }
    return NULL;
}

static int longest_first(const void *left, const void *right)
{
    const struct total *a = *(void *const *)left, *b = *(void *const *)right;

    return compare_numbers(b->public.total_ns, a->public.total_ns)
               ?: strcmp(a->public.name, b->public.name);
}

struct perfrig_error *syscalls_fill_run(struct syscalls *syscalls, struct perfrig_run *run)
{
    VEC(const struct perfrig_syscall *) list = {0};

    if (syscalls->loss_ns)
        return NULL;
    TRY_ALLOC(syscalls->sorted = pair_map_sorted(&syscalls->totals, longest_first));
    for (size_t i = 0; i < syscalls->totals.count; i++)
        if (syscalls->sorted[i]->public.calls)
            TRY_ALLOC(VEC_PUSH(&syscalls->arena, &list, &syscalls->sorted[i]->public));
    run->syscalls = list.items;
    run->syscall_count = list.count;
    return NULL;
}
