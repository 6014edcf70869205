#include "stream/sideband.h"

#include <string.h>

#include "lib/map.h"

/* The member that points to a record's only text, or NULL. */
static const char **text_of(struct perfrig_record *record)
{
    switch (record->type) {
    case PERFRIG_RECORD_MMAP:
    case PERFRIG_RECORD_MMAP2:
        return &record->as.mapping.path;
    case PERFRIG_RECORD_COMM:
        return &record->as.comm.name;
    case PERFRIG_RECORD_KSYMBOL:
        return &record->as.ksymbol.name;
    case PERFRIG_RECORD_CGROUP:
        return &record->as.cgroup.path;
    default:
        return NULL;
    }
}

static bool is_about_task(const struct perfrig_record *record)
{
    return record->type == PERFRIG_RECORD_FORK || record->type == PERFRIG_RECORD_EXIT;
}

/* -1 for a record about the whole machine. */
static int32_t process_of(const struct perfrig_record *record)
{
    if (record->type == PERFRIG_RECORD_MMAP || record->type == PERFRIG_RECORD_MMAP2)
        return record->as.mapping.pid;
    if (record->type == PERFRIG_RECORD_COMM)
        return record->as.comm.pid;
    return is_about_task(record) ? record->as.task.pid : -1;
}

/* -1 for a record about a whole process. */
static int32_t thread_of(const struct perfrig_record *record)
{
    if (record->type == PERFRIG_RECORD_COMM)
        return record->as.comm.tid;
    return is_about_task(record) ? record->as.task.tid : -1;
}

typedef const struct perfrig_record **position;

/* `exits` leads from a task's id to its EXIT record. Records after that are another task's. */
static bool ends_after(const struct map *exits, int32_t task, position at)
{
    position exit = map_get(exits, &task, sizeof(task));

    return exit && exit >= at;
}

static bool is_obsolete(const struct map *exits, position at)
{
    return ends_after(exits, process_of(*at), at) || ends_after(exits, thread_of(*at), at);
}

static struct perfrig_error *set_exit(struct map *exits, int32_t task, position at)
{
    void **slot = map_slot(exits, &task, sizeof(task));

    TRY_ALLOC(slot);
    *slot = at;
    return NULL;
}

/*
 * Clears the records of tasks that ended in the older half: a ring may still hold samples of later
 * ones. A parent stays for the mappings that a child inherits, as long as that child does.
 */
static struct perfrig_error *clear_ended_tasks(struct sideband *sideband)
{
    CLEANUP(map_free) struct map exits = {0};

    for (size_t i = sideband->records.count; i-- > 0;) {
        position at = &sideband->records.items[i];
        const struct perfrig_record *record = *at;

        if (!is_about_task(record) || is_obsolete(&exits, at))
            continue;
        if (record->type == PERFRIG_RECORD_EXIT && i < SIDEBAND_LIMIT / 2)
            TRY(set_exit(&exits, record->as.task.tid, at));
        else if (record->type == PERFRIG_RECORD_FORK)
            TRY(set_exit(&exits, record->as.task.parent_pid, NULL));
    }
    VEC_FOREACH (at, &sideband->records)
        if (is_obsolete(&exits, at)) {
            free((void *)*at);
            *at = NULL;
        }
    return NULL;
}

static void close_gaps(struct sideband *sideband)
{
    size_t kept = 0;

    VEC_FOREACH (record, &sideband->records)
        if (*record)
            sideband->records.items[kept++] = *record;
    sideband->records.count = kept;
}

static struct perfrig_error *make_room(struct sideband *sideband, struct notices *notices)
{
    size_t goal = SIDEBAND_LIMIT - SIDEBAND_LIMIT / 8;
    struct perfrig_error *error = clear_ended_tasks(sideband);

    close_gaps(sideband);
    if (sideband->records.count <= goal)
        return error;
    notices_warn(notices,
                 "over %d mappings and task names: later dumps lack the oldest, so some of "
                 "their samples will have no symbols",
                 SIDEBAND_LIMIT);
    for (size_t i = 0; i < sideband->records.count - goal; i++) {
        free((void *)sideband->records.items[i]);
        sideband->records.items[i] = NULL;
    }
    close_gaps(sideband);
    return error;
}

struct perfrig_error *sideband_keep(struct sideband *sideband, const struct perfrig_record *record,
                                    struct notices *notices)
{
    struct perfrig_record plain = *record;
    const char **text = text_of(&plain);

    if (!text && !is_about_task(record))
        return NULL;
    if (sideband->records.count == SIDEBAND_LIMIT)
        TRY(make_room(sideband, notices));

    size_t text_size = text ? strlen(*text) + 1 : 0;
    struct perfrig_record *copy = malloc(sizeof(*copy) + text_size);
    if (!copy || !VEC_PUSH(NULL, &sideband->records, copy)) {
        free(copy);
        return error_no_memory();
    }
    if (text)
        *text = memcpy(copy + 1, *text, text_size);
    *copy = plain;
    return NULL;
}

void sideband_free(struct sideband *sideband)
{
    VEC_FOREACH (record, &sideband->records)
        free((void *)*record);
    VEC_FREE(&sideband->records);
}
