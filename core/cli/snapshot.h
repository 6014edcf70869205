/* Copies what planning reads of this machine, for `plan --sysroot`. */
#ifndef CORE_CLI_SNAPSHOT_H
#define CORE_CLI_SNAPSHOT_H

#include "machine/machine.h"

/* The folder must be new or empty. */
struct perfrig_error *snapshot_write(const char *folder);

#endif
