/* Marks 2 ms of spinning as the region "short", five times, and 20 ms as "long". */
#include <time.h>

#include <perfrig/region.h>

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static void marked_spin(const char *name, long milliseconds)
{
    perfrig_region_begin(name);
    for (long end = now_ns() + milliseconds * 1000000; now_ns() < end;)
        for (volatile int round = 0; round < 100; round++)
            ;
    perfrig_region_end(name);
}

int main(void)
{
    marked_spin("start-up", 0);
    for (int call = 0; call < 5; call++)
        marked_spin("short", 2);
    marked_spin("long", 20);
    return 0;
}
