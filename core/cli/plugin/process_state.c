#include "cli/plugin/process_state.h"

#include <fcntl.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

void process_state_observe(struct process_state *process_state)
{
    *process_state = (struct process_state){0};
    for (int number = 1; number < STANDARD_SIGNALS; number++) {
        struct sigaction action;

        if (!sigaction(number, NULL, &action))
            process_state->handlers[number] = action.sa_handler;
    }
    snprintf(process_state->locale, sizeof(process_state->locale), "%s", setlocale(LC_ALL, NULL));
    for (int fd = 0; fd < 64; fd++)
        if (fcntl(fd, F_GETFD) == 0)
            process_state->inherited |= UINT64_C(1) << fd;
}

struct perfrig_error *process_state_judge(const struct process_state *before, const char *step)
{
    struct process_state now;

    process_state_observe(&now);
    for (int number = 1; number < STANDARD_SIGNALS; number++)
        if (now.handlers[number] != before->handlers[number])
            return error_new(PERFRIG_CHECK_FAILED, "it changed the handling of SIG%s while %s",
                             sigabbrev_np(number), step);
    if (strcmp(now.locale, before->locale) != 0)
        return error_new(PERFRIG_CHECK_FAILED,
                         "it changed the locale while %s; use newlocale and uselocale", step);
    if (now.inherited & ~before->inherited)
        return error_new(PERFRIG_CHECK_FAILED,
                         "it opened a descriptor without O_CLOEXEC while %s, so workloads would "
                         "inherit it",
                         step);
    return NULL;
}
