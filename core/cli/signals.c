#include "cli/signals.h"

#include <stdatomic.h>

#include "lib/clock.h"

#define LAST_REQUEST 3
/* `timeout`, a closing terminal and a service manager each send several signals for one request. */
#define SAME_REQUEST_MS 100

volatile sig_atomic_t signals_stop;
static const struct control *listener;

static void on_stop(int number)
{
    static atomic_uint requests, requested_at_ms;
    unsigned now_ms = (unsigned)(clock_now_ns() / NS_PER_MS);

    if (!requests || now_ms - requested_at_ms >= SAME_REQUEST_MS) {
        requested_at_ms = now_ms;
        if (++requests == LAST_REQUEST)
            _exit(128 + number);
    }
    if (!signals_stop)
        signals_stop = number;
    if (listener)
        control_send(listener, PERFRIG_COMMAND_STOP, number);
}

static void on_user_signal(int number)
{
    control_send(listener, number == SIGUSR2 ? PERFRIG_COMMAND_SNAPSHOT : 0, number);
}

static void handle(int number, void (*handler)(int))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = listener ? SA_RESTART : 0};
    struct sigaction before = {0};

    /* nohup is obeyed. A run that a script put in the background must still be able to end. */
    sigaction(number, NULL, &before);
    if (before.sa_handler != SIG_IGN || (listener && number != SIGHUP))
        sigaction(number, &action, NULL);
}

void signals_catch(const struct control *control)
{
    listener = control;
    handle(SIGINT, on_stop);
    handle(SIGTERM, on_stop);
    handle(SIGHUP, on_stop);
    if (!control)
        return;
    handle(SIGQUIT, on_stop);
    handle(SIGUSR1, on_user_signal);
    handle(SIGUSR2, on_user_signal);
}
