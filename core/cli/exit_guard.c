#include "cli/exit_guard.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <perfrig/status.h>

static pid_t guarded;

static void fail_if_guarded(void)
{
    if (getpid() != guarded)
        return;
    fputs("perfrig: a plugin ended the program before the results were written\n"
          "  `perfrig plugin test FILE.so` names the callback\n",
          stderr);
    syscall(SYS_exit_group, PERFRIG_SYSTEM_ERROR);
}

/* These two run no handlers, so they stand in for the C library's, in plugins too. */
void _exit(int status)
{
    if (status <= 128)
        fail_if_guarded();
    for (;;)
        syscall(SYS_exit_group, status);
}

void _Exit(int status)
{
    _exit(status);
}

void exit_guard_raise(void)
{
    guarded = getpid();
    atexit(fail_if_guarded);
    at_quick_exit(fail_if_guarded);
}

void exit_guard_lower(void)
{
    guarded = 0;
}
