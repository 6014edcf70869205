/* Keeps a privileged perfrig from running code that someone else controls. */
#ifndef CORE_PLUGIN_TRUST_H
#define CORE_PLUGIN_TRUST_H

#include "base/error.h"

/* A setuid, setgid or setcap binary: whoever started it does not have its privileges. */
bool trust_is_elevated(void);

/*
 * With privileges, refuses a file that anyone but root, the user behind sudo or the binary's owner
 * could replace. It was found as `path`, and `real` is that without links.
 */
struct perfrig_error *trust_check(const char *path, const char *real);

#endif
