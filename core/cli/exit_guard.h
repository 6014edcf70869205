/* A plugin or its library may end the process with 0, which must not pass for a measurement. */
#ifndef CORE_CLI_EXIT_GUARD_H
#define CORE_CLI_EXIT_GUARD_H

/* Between these two, an exit of this process is a failure, unless its status tells of a signal. */
void exit_guard_raise(void);
void exit_guard_lower(void);

#endif
