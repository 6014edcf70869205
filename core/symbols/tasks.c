#include "symbols/tasks.h"

#include <string.h>

static struct task_link **bucket_of(const struct task_index *index, int32_t id)
{
    return &index->buckets[(uint32_t)id & (index->bucket_count - 1)];
}

static void *index_find(const struct task_index *index, int32_t id)
{
    struct task_link *link = index->count ? *bucket_of(index, id) : NULL;

    while (link && link->id != id)
        link = link->next;
    return link;
}

static void index_insert(struct task_index *index, struct task_link *link)
{
    struct task_link **bucket = bucket_of(index, link->id);

    link->next = *bucket;
    *bucket = link;
    index->count++;
}

static bool index_grow(struct task_index *index)
{
    struct task_index grown = {.bucket_count = MAX(index->bucket_count * 2, 64)};

    if (!(grown.buckets = calloc(grown.bucket_count, sizeof(*grown.buckets))))
        return false;
    for (size_t i = 0; i < index->bucket_count; i++)
        for (struct task_link *link = index->buckets[i], *next; link; link = next) {
            next = link->next;
            index_insert(&grown, link);
        }
    free(index->buckets);
    *index = grown;
    return true;
}

/* A zeroed struct that starts with its link. */
static void *index_add(struct task_index *index, int32_t id, size_t size)
{
    if (index->count == index->bucket_count && !index_grow(index))
        return NULL;

    struct task_link *link = calloc(1, size);
    if (link) {
        link->id = id;
        index_insert(index, link);
    }
    return link;
}

static void index_remove(struct task_index *index, struct task_link *link)
{
    for (struct task_link **place = bucket_of(index, link->id); *place; place = &(*place)->next)
        if (*place == link) {
            *place = link->next;
            index->count--;
            return;
        }
}

void process_empty(struct process *process)
{
    space_free(&process->space);
    table_free(&process->jit.table);
    jitdump_free(&process->jit.dump);
    process->runtime = NULL;
    process->jit = (struct jit_map){0};
}

static void forget(struct tasks *tasks, struct thread *thread)
{
    struct process *process = thread->process;

    if (process && !--process->thread_count) {
        index_remove(&tasks->processes, &process->link);
        process_empty(process);
        free(process);
    }
    tasks->latest = NULL;
    if (thread->grave)
        *thread->grave = NULL;
    index_remove(&tasks->threads, &thread->link);
    free(thread->name);
    free(thread);
}

static struct thread *tasks_find(const struct tasks *tasks, int32_t tid)
{
    return index_find(&tasks->threads, tid);
}

/* Takes the place of any thread with that id. */
static struct thread *add_thread(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = tasks_find(tasks, tid);

    if (thread)
        forget(tasks, thread);
    if (!(thread = index_add(&tasks->threads, tid, sizeof(*thread))))
        return NULL;
    if (!(thread->process = index_find(&tasks->processes, pid)) &&
        !(thread->process = index_add(&tasks->processes, pid, sizeof(struct process)))) {
        forget(tasks, thread);
        return NULL;
    }
    thread->process->thread_count++;
    return thread;
}

struct thread *tasks_get_other(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = tasks_find(tasks, tid);

    if (!thread || thread->process->link.id != pid)
        thread = add_thread(tasks, pid, tid);
    return tasks->latest = thread;
}

struct thread *tasks_start(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct thread *thread = add_thread(tasks, pid, tid);

    if (thread && pid == tid)
        process_empty(thread->process);
    return thread;
}

bool thread_rename(struct thread *thread, const char *name)
{
    char *copy = strdup(name);

    if (!copy)
        return false;
    free(thread->name);
    thread->name = copy;
    thread->shared_name = NULL;
    return true;
}

void tasks_exit(struct tasks *tasks, int32_t tid)
{
    struct thread *thread = tasks_find(tasks, tid);

    if (!thread || thread->grave)
        return;

    struct thread **grave = &tasks->dead[tasks->deaths++ % DEAD_THREADS_KEPT];
    if (*grave)
        forget(tasks, *grave);
    *grave = thread;
    thread->grave = grave;
}

void tasks_free(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->threads.bucket_count; i++)
        while (tasks->threads.buckets[i])
            forget(tasks, (struct thread *)tasks->threads.buckets[i]);
    free(tasks->threads.buckets);
    free(tasks->processes.buckets);
    tasks->threads = tasks->processes = (struct task_index){0};
}
