/* Tells any thread whether another has ended. An id could not: it lingers, and is used again. */
#ifndef CORE_API_THREAD_LIFE_H
#define CORE_API_THREAD_LIFE_H

#include <stdbool.h>

struct thread_life;

/* That of the calling thread, until it is released. NULL without memory. */
struct thread_life *thread_life_hold(void);
bool thread_life_has_ended(const struct thread_life *life);
/* Takes NULL too. */
void thread_life_release(struct thread_life *life);

#endif
