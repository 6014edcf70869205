/* Pairs each system call's return with its entry. */
#ifndef CORE_STREAM_THREADS_SYSCALLS_H
#define CORE_STREAM_THREADS_SYSCALLS_H

#include <perfrig/results.h>

#include "base/error.h"
#include "stream/threads/wait_sources.h"

struct syscalls;

bool syscalls_are_in(const struct perfrig_recording *recording);
/* *syscalls stays NULL if the recording has none. Both arguments outlive it. */
struct perfrig_error *syscalls_open(const struct perfrig_recording *recording, const char *arch,
                                    struct syscalls **syscalls);
void syscalls_close(struct syscalls *syscalls);

/* In time order. Sets the `call` of those that end one, until the next batch. */
struct perfrig_error *syscalls_take_samples(struct syscalls *syscalls,
                                            const struct perfrig_sample *const *samples,
                                            size_t count);
struct perfrig_error *syscalls_take_record(struct syscalls *syscalls,
                                           const struct perfrig_record *record);
/* Gives the run its totals, unless some were lost. They last until close. */
struct perfrig_error *syscalls_fill_run(struct syscalls *syscalls, struct perfrig_run *run);

#endif
