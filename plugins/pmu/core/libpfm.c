#include "libpfm.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#define ENCODE_INACTIVE "LIBPFM_ENCODE_INACTIVE"
#define FIND(name) (pfm->name = (__typeof__(pfm->name))dlsym(library, "pfm_" #name))

static bool initialize(const struct libpfm *pfm, bool for_other_cpus)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);
    /* The environment is its only switch for this, and is read only here. */
    bool is_set = for_other_cpus && !getenv(ENCODE_INACTIVE) && !setenv(ENCODE_INACTIVE, "1", 1);
    int result = pfm->initialize();
    if (is_set)
        unsetenv(ENCODE_INACTIVE);
    pthread_mutex_unlock(&lock);
    return result == PFM_SUCCESS;
}

/* Its state is the whole process's, so it is never terminated or unloaded. */
bool libpfm_load(struct libpfm *pfm, bool for_other_cpus)
{
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);

    return library && FIND(initialize) && FIND(strerror) && FIND(get_pmu_info) &&
           FIND(get_event_next) && FIND(get_event_info) && FIND(get_event_attr_info) &&
           FIND(get_os_event_encoding) && initialize(pfm, for_other_cpus);
}
