/* C++ and Rust names, without parameters or hashes. */
#include <libiberty/demangle.h>

#include "base/install.h"
#include "symbols/module.h"

static char *demangle(const char *name)
{
    return cplus_demangle(name, DMGL_AUTO);
}

MODULE_EXPORT const struct demangle_module perfrig_module = {.demangle = demangle};
