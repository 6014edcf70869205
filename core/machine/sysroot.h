/* Files and folders under the sysroot, for the other files of this folder. */
#ifndef CORE_MACHINE_SYSROOT_H
#define CORE_MACHINE_SYSROOT_H

#include <limits.h>
#include <pthread.h>

#include "lib/map.h"
#include "machine/machine.h"

struct machine {
    const char *root;     /* "" for the running machine */
    pthread_mutex_t lock; /* recursive: plugins may ask from several threads */
    struct arena arena;
    struct map texts; /* each distinct text once, so that reading a file again costs no memory */
    struct map pmus;
    const struct cpuset *online;
    const struct perfrig_cpu *const *cpus;
    size_t cpu_count;
    const struct perfrig_cpu_model *model;
};

static inline void machine_unlock(struct machine **machine)
{
    pthread_mutex_unlock(&(*machine)->lock);
}

/* Holds the lock until the calling function returns. */
#define MACHINE_LOCK(self)                                                                         \
    __attribute__((unused)) CLEANUP(machine_unlock) struct machine *locked =                       \
        (pthread_mutex_lock(&(self)->lock), (self))

/* The path under the sysroot; false, with errno set, if that is too long. */
bool machine_path(const struct machine *machine, const char *path, char full[static PATH_MAX]);
/* machine_read_file, with the path as a format. */
struct perfrig_error *machine_readf(struct machine *machine, const char **text, const char *format,
                                    ...) PRINTF(3, 4);
/* Leaves *number alone if the file is absent or holds no decimal number. */
struct perfrig_error *machine_read_number(struct machine *machine, long *number, const char *format,
                                          ...) PRINTF(3, 4);

#endif
