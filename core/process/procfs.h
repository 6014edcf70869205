/* Processes, as /proc shows them. */
#ifndef CORE_PROCESS_PROCFS_H
#define CORE_PROCESS_PROCFS_H

#include "lib/buffer.h"
#include "lib/vec.h"

typedef VEC(int) pid_list;

/* Appends, on the heap and in order, the numbers in a folder such as /proc. Returns 0 or an errno.
 */
int procfs_list(const char *folder, pid_list *pids);
int procfs_list_threads(int pid, pid_list *tids);
bool pid_list_has(const pid_list *sorted, int pid);

/* Reads a small file of a process. False if that is gone. */
bool procfs_read(int pid, const char *name, struct buffer *text);
/* The number that follows the key in such a text; 0 if there is none. */
uint64_t procfs_number(const char *text, const char *key);

/* Its times are rounded down to whole ticks. `children` are those that it has waited for. */
struct procfs_stat {
    int parent;
    bool has_ended;
    bool ignores_children;
    uint64_t start_ticks;
    uint64_t minor_faults;
    uint64_t user_ns;
    uint64_t system_ns;
    uint64_t children_minor_faults;
    uint64_t children_user_ns;
    uint64_t children_system_ns;
};

bool procfs_read_stat(int pid, struct procfs_stat *stat);
uint64_t procfs_tick_ns(void);
/* The exact sum of a process's own two times. */
uint64_t procfs_cpu_ns(int pid);
/* The time that interrupts and the hypervisor have taken from all CPUs. */
uint64_t procfs_interrupted_ns(void);

/* Fills an empty list. Those that have ended, and wait to be reaped, are not running. */
int procfs_list_descendants(int ancestor, bool only_running, pid_list *pids);
bool procfs_descends_from(int pid, int ancestor);
/* Sends the signal to every descendant of this process. */
void procfs_signal_descendants(int signal);

#endif
