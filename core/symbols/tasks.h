/* The threads and processes of a run, as they are now. Zeroed, there are none. */
#ifndef CORE_SYMBOLS_TASKS_H
#define CORE_SYMBOLS_TASKS_H

#include "symbols/jitdump.h"
#include "symbols/space.h"

/* The kernel still samples a thread after its EXIT record, so this many are remembered. */
#define DEAD_THREADS_KEPT 2048

struct task_link {
    struct task_link *next;
    int32_t id;
};

/* By id. Not a map of lib/, since that cannot forget a key, and tasks come and go without end. */
struct task_index {
    struct task_link **buckets;
    size_t bucket_count;
    size_t count;
};

/* What a process has written to its perf-PID.map, or to its jit-PID.dump. */
struct jit_map {
    struct table table;
    const char *reason; /* why it is not used; else NULL */
    uint64_t file_size;
    uint64_t next_read_ns;
    const char *dump_path; /* NULL unless it has mapped one */
    struct jitdump dump;
    struct pending *pending; /* or NULL */
};

struct process {
    struct task_link link;
    size_t thread_count;
    bool began_in_run;
    uint64_t began_ns; /* then on the samples' clock; 0 if unknown */
    struct space space;
    const struct runtime *runtime; /* the JIT compiler that it has loaded, or NULL */
    struct jit_map jit;
};

struct thread {
    struct task_link link;
    struct process *process;
    char *name;              /* or NULL */
    const char *shared_name; /* the same, once a sink has asked for it */
    struct thread **grave;   /* its place among the dead, or NULL */
};

struct tasks {
    struct task_index threads;
    struct task_index processes;
    struct thread *dead[DEAD_THREADS_KEPT];
    size_t deaths;
    struct thread *latest; /* the last that was asked for, or NULL */
};

/* These give NULL or false without memory. tasks_get adds a thread that is not known. */
struct thread *tasks_get_other(struct tasks *tasks, int32_t pid, int32_t tid);
static inline struct thread *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct thread *latest = tasks->latest;

    return latest && latest->link.id == tid && latest->process->link.id == pid
               ? latest
               : tasks_get_other(tasks, pid, tid);
}
/* A new thread, in place of any that had its id; if that is the pid, in a new process. */
struct thread *tasks_start(struct tasks *tasks, int32_t pid, int32_t tid);
bool thread_rename(struct thread *thread, const char *name);
void tasks_exit(struct tasks *tasks, int32_t tid);
/* Takes away its mappings, as exec does. */
void process_empty(struct process *process);
void tasks_free(struct tasks *tasks);

#endif
