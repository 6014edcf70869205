/* The process that stands between perfrig and its children. */
#ifndef CORE_PROCESS_SUPERVISOR_H
#define CORE_PROCESS_SUPERVISOR_H

#include <signal.h>

#include "process/launch.h"
#include "process/usage.h"

/* The exit status, as shells have it. */
#define COULD_NOT_START 127

/*
 * It adopts their orphans, so it knows when all have ended and can end them all, even when perfrig
 * itself is killed. It times them without waiting for perfrig's loop. And it stays small, since a
 * child's peak memory starts from that of the process that forked it.
 *
 * The messages for one child: START, answered by STARTED; on the gate perhaps GATE_EMPTY, answered
 * likewise, and GATE_GO; FINISH, answered by FINISHED. EXITED comes by itself in
 * between, with the child not yet reaped, so its pid stays its own until FINISH.
 */
enum supervisor_verb {
    SUPERVISOR_START,
    SUPERVISOR_FINISH, /* with a signal, after ending every descendant */
    SUPERVISOR_STARTED,
    SUPERVISOR_EXITED,
    SUPERVISOR_FINISHED,
};

enum gate_word {
    GATE_GO,
    GATE_EMPTY, /* its output files */
};

struct supervisor_message {
    enum supervisor_verb verb;
    int number;                  /* a signal, or the child's pid */
    const struct launch *launch; /* as it was when the supervisor was forked */
};

/* In memory that all three share. */
struct child_report {
    int code; /* why it could not start, or 0 */
    enum launch_step step;
    uint64_t start_ns;
    uint64_t end_ns;
    int wait_status;
    int input_code; /* why its input was cut short, or 0 */
    bool was_suspended;
    bool others_run; /* when it was finished */
    bool all_ended;  /* a moment later */

    /* Of the command and all its descendants. */
    struct usage usage;   /* until it was finished; with the peak of those that were reaped */
    uint64_t rounding_ns; /* the most that those times are short by */
    bool lacks_usage;
    struct usage reaped;
    uint64_t faults_before_exec;
    uint64_t peak_before_exec; /* in bytes; the kernel keeps it as the least that the peak can be */
};

/* Serves until the socket closes. Of the descriptors that close on exec, it keeps the launch's. */
_Noreturn void supervisor_main(int socket, int gate, struct child_report *report,
                               const struct launch *first, pid_t owner, const sigset_t *child_mask);

#endif
