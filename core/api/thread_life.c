#include "api/thread_life.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct thread_life {
    atomic_size_t holders; /* the thread is one */
    atomic_bool has_ended;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_key_t key;
static bool has_key;

static void end_life(void *life)
{
    ((struct thread_life *)life)->has_ended = true;
    thread_life_release(life);
}

static void make_key(void)
{
    has_key = !pthread_key_create(&key, end_life);
}

/* Threads may end after the library is unloaded. */
__attribute__((destructor)) static void delete_key(void)
{
    if (!has_key)
        return;
    thread_life_release(pthread_getspecific(key));
    pthread_key_delete(key);
    has_key = false;
}

struct thread_life *thread_life_hold(void)
{
    if (pthread_once(&once, make_key) || !has_key)
        return NULL;

    struct thread_life *life = pthread_getspecific(key);
    if (!life) {
        life = calloc(1, sizeof(*life));
        if (!life || pthread_setspecific(key, life)) {
            free(life);
            return NULL;
        }
        life->holders = 1;
    }
    life->holders++;
    return life;
}

bool thread_life_has_ended(const struct thread_life *life)
{
    return life->has_ended;
}

void thread_life_release(struct thread_life *life)
{
    if (life && !--life->holders)
        free(life);
}
