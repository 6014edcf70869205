#include "process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "lib/file.h"

#define DEEPEST_TREE 4096

static int compare_pids(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

int procfs_list(const char *folder, pid_list *pids)
{
    DIR *entries = opendir(folder);
    int code = 0;

    if (!entries)
        return errno;
    while (!code) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            code = errno;
            break;
        }
        if (entry->d_name[0] >= '0' && entry->d_name[0] <= '9' &&
            !VEC_PUSH(NULL, pids, (int)strtol(entry->d_name, NULL, 10)))
            code = ENOMEM;
    }
    closedir(entries);
    if (pids->count)
        qsort(pids->items, pids->count, sizeof(*pids->items), compare_pids);
    return code;
}

int procfs_list_threads(int pid, pid_list *tids)
{
    char folder[64];

    snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
    return procfs_list(folder, tids);
}

bool pid_list_has(const pid_list *sorted, int pid)
{
    return sorted->count && bsearch(&pid, sorted->items, sorted->count, sizeof(pid), compare_pids);
}

/* 0 if the process is gone. */
static int parent_of(int pid)
{
    LOCAL_BUFFER(status);
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/stat", pid);
    if (file_read(path, 4096, &status))
        return 0;
    /* "pid (name) S ppid", where the name may hold anything. */
    const char *name_end = strrchr(status.data, ')');
    return name_end && strlen(name_end) > 4 ? (int)strtol(name_end + 4, NULL, 10) : 0;
}

bool procfs_descends_from(int pid, int ancestor)
{
    for (int depth = 0; depth < DEEPEST_TREE && (pid = parent_of(pid)) > 1; depth++)
        if (pid == ancestor)
            return true;
    return false;
}

void procfs_signal_descendants(int signal)
{
    pid_list pids = {0};
    int self = getpid();

    procfs_list("/proc", &pids);
    VEC_FOREACH (pid, &pids)
        if (procfs_descends_from(*pid, self))
            kill(*pid, signal);
    VEC_FREE(&pids);
}
