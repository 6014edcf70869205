/* perfrig's own files, found from where its code lies: in a build or any prefix. */
#ifndef CORE_BASE_INSTALL_H
#define CORE_BASE_INSTALL_H

#include <limits.h>

#include "base/error.h"

enum install_folder {
    INSTALL_PLUGINS,
    INSTALL_MODULES,   /* private modules */
    INSTALL_JOBS,      /* conf/ */
    INSTALL_TEMPLATES, /* sdk/templates/ */
    INSTALL_PKGCONFIG, /* perfrig.pc */
};

struct perfrig_error *install_folder(enum install_folder folder, char path[static PATH_MAX]);

/*
 * Loads module-NAME.so, which keeps a heavy library out of start-up, and gives the address of its
 * `perfrig_module` table. It stays loaded. Absent, the error says to build with `package`.
 */
struct perfrig_error *install_load_module(const char *name, const char *package,
                                          const void **table);

/* The same for a module that every build has, by its file's name. */
struct perfrig_error *install_load(enum install_folder folder, const char *file,
                                   const void **table);

#define MODULE_EXPORT __attribute__((visibility("default")))

#endif
