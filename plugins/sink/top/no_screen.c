/* Stands in for screen.c in a build without ncurses. */
#include "screen.h"

struct perfrig_error *screen_open(struct top *top, struct screen **screen)
{
    (void)screen;
    return top->host->error(top->host, PERFRIG_UNAVAILABLE,
                            "install libncurses-dev and build it again",
                            "this perfrig was built without ncurses");
}

void screen_wait(const struct screen *screen, const sigset_t *mask)
{
    (void)screen, (void)mask;
}

struct perfrig_error *screen_close(struct screen *screen)
{
    (void)screen;
    return NULL;
}
