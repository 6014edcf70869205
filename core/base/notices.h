/* What the user is told while work goes on. Any thread may add to it. */
#ifndef CORE_BASE_NOTICES_H
#define CORE_BASE_NOTICES_H

#include <pthread.h>

#include "base/error.h"
#include "lib/vec.h"

struct notices {
    /* Gets each new warning (status PERFRIG_OK) and each failure. May be NULL. */
    void (*show)(void *context, const struct perfrig_error *notice);
    void *context;
    pthread_mutex_t lock;
    struct arena arena;
    string_list texts;          /* all of them, without repeats, for the results */
    enum perfrig_status status; /* the highest of the failures */
};

#define NOTICES_INIT                                                                               \
    {                                                                                              \
        .lock = PTHREAD_MUTEX_INITIALIZER                                                          \
    }

void notices_warn(struct notices *notices, const char *format, ...) PRINTF(2, 3);
/* Takes an error that sets the exit status but does not end the work. NULL is ignored. */
void notices_fail(struct notices *notices, struct perfrig_error *error);
enum perfrig_status notices_status(struct notices *notices);
void notices_free(struct notices *notices);

#endif
