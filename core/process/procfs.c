#include "process/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/clock.h"
#include "lib/file.h"

#define DEEPEST_TREE 4096

#define LISTING_TRIES 100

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

/* The kernel ends a listing early at a thread that is just ending. The folder's links tell. */
int procfs_list_threads(int pid, pid_list *tids)
{
    char folder[64];
    pid_list own = {0};
    struct stat status;
    int code, tries = LISTING_TRIES;

    snprintf(folder, sizeof(folder), "/proc/%d/task", pid);
    do {
        own.count = 0;
        code = stat(folder, &status) ? errno : procfs_list(folder, &own);
    } while (!code && own.count + 2 < status.st_nlink && --tries);
    VEC_FOREACH (tid, &own)
        if (!VEC_PUSH(NULL, tids, *tid))
            code = ENOMEM;
    VEC_FREE(&own);
    if (tids->count)
        qsort(tids->items, tids->count, sizeof(*tids->items), compare_pids);
    return code;
}

bool pid_list_has(const pid_list *sorted, int pid)
{
    return sorted->count && bsearch(&pid, sorted->items, sorted->count, sizeof(pid), compare_pids);
}

bool procfs_read(int pid, const char *name, struct buffer *text)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    return !file_read(path, SIZE_MAX, text) && text->length;
}

uint64_t procfs_number(const char *text, const char *key)
{
    const char *line = strstr(text, key);

    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

uint64_t procfs_tick_ns(void)
{
    return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

bool procfs_read_stat(int pid, struct procfs_stat *stat)
{
    LOCAL_BUFFER(text);
    uint64_t fields[34], tick_ns = procfs_tick_ns(); /* numbered as in proc(5) */
    /* "pid (name) S ppid ...", where the name may hold anything. */
    char *name_end = procfs_read(pid, "stat", &text) ? strrchr(text.data, ')') : NULL;

    if (!name_end || strlen(name_end) < 4)
        return false;

    char *cursor = name_end + 3;
    for (size_t i = 4; i < ARRAY_LENGTH(fields); i++)
        fields[i] = strtoull(cursor, &cursor, 10);
    *stat = (struct procfs_stat){
        .parent = (int)fields[4],
        .has_ended = name_end[2] == 'Z' && fields[20] <= 1,
        .ignores_children = fields[33] >> (SIGCHLD - 1) & 1,
        .start_ticks = fields[22],
        .minor_faults = fields[10],
        .user_ns = fields[14] * tick_ns,
        .system_ns = fields[15] * tick_ns,
        .children_minor_faults = fields[11],
        .children_user_ns = fields[16] * tick_ns,
        .children_system_ns = fields[17] * tick_ns,
    };
    return true;
}

uint64_t procfs_cpu_ns(int pid)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
        return 0;
    return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

uint64_t procfs_interrupted_ns(void)
{
    char line[256] = "", *cursor = line + strlen("cpu");
    AUTO_CLOSE int fd = open("/proc/stat", O_RDONLY | O_CLOEXEC);
    uint64_t ticks = 0;

    if (fd < 0 || read(fd, line, sizeof(line) - 1) < 0)
        return 0;
    /* cpu user nice system idle iowait irq softirq steal */
    for (int column = 1; column <= 8; column++) {
        uint64_t number = strtoull(cursor, &cursor, 10);

        ticks += column >= 6 ? number : 0;
    }
    return ticks * procfs_tick_ns();
}

bool procfs_descends_from(int pid, int ancestor)
{
    struct procfs_stat stat;

    for (int step = 0, at = pid, gone = 0; step < DEEPEST_TREE && at > 1; step++) {
        if (procfs_read_stat(at, &stat)) {
            if (stat.parent == ancestor)
                return true;
            at = stat.parent;
        } else if (at == pid || at == gone) {
            break;
        } else {
            /* A parent has just gone, so its children have another. */
            gone = at;
            at = pid;
        }
    }
    return false;
}

struct relation {
    int parent; /* 0 if it is gone */
    bool has_ended;
};

/* As procfs_descends_from, but from what was read once: the workload runs on while we look. */
static bool descends_from(const pid_list *all, const struct relation *relations, size_t index,
                          int ancestor)
{
    int pid = all->items[index];

    for (int depth = 0; depth < DEEPEST_TREE && relations[index].parent > 1; depth++) {
        int parent = relations[index].parent;
        const int *found = bsearch(&parent, all->items, all->count, sizeof(parent), compare_pids);

        if (parent == ancestor)
            return true;
        if (!found || !relations[found - all->items].parent)
            return procfs_descends_from(pid, ancestor);
        index = (size_t)(found - all->items);
    }
    return false;
}

int procfs_list_descendants(int ancestor, bool only_running, pid_list *pids)
{
    pid_list all = {0};
    int code = procfs_list("/proc", &all);
    AUTO_FREE struct relation *relations = calloc(all.count + 1, sizeof(*relations));
    struct procfs_stat stat;

    for (size_t i = 0; relations && i < all.count; i++)
        if (procfs_read_stat(all.items[i], &stat))
            relations[i] = (struct relation){stat.parent ?: 1, stat.has_ended};
    for (size_t i = 0; relations && i < all.count; i++)
        if (!(only_running && relations[i].has_ended) &&
            descends_from(&all, relations, i, ancestor) && !VEC_PUSH(NULL, pids, all.items[i]))
            code = ENOMEM;
    VEC_FREE(&all);
    return relations ? code : ENOMEM;
}

void procfs_signal_descendants(int signal)
{
    pid_list pids = {0};

    procfs_list_descendants(getpid(), false, &pids);
    VEC_FOREACH (pid, &pids)
        kill(*pid, signal);
    VEC_FREE(&pids);
}
