/* Processes, as /proc shows them. */
#ifndef CORE_PROCESS_PROCFS_H
#define CORE_PROCESS_PROCFS_H

#include "lib/vec.h"

typedef VEC(int) pid_list;

/* Appends, on the heap and in order, the numbers in a folder such as /proc. Returns 0 or an errno.
 */
int procfs_list(const char *folder, pid_list *pids);
int procfs_list_threads(int pid, pid_list *tids);
bool pid_list_has(const pid_list *sorted, int pid);

bool procfs_descends_from(int pid, int ancestor);
/* Sends the signal to every descendant of this process. */
void procfs_signal_descendants(int signal);

#endif
