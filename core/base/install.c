#include "base/install.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#include "lib/file.h"

#define BUILD_MARKER "perfrig-uninstalled"

static const struct {
    const char *installed; /* under the prefix */
    const char *uninstalled;
    bool in_sources; /* rather than in the build folder */
} folders[] = {
    [INSTALL_PLUGINS] = {INSTALL_LIBDIR "/perfrig", "plugins", false},
    [INSTALL_MODULES] = {INSTALL_LIBDIR "/perfrig/private", "core", false},
    [INSTALL_JOBS] = {INSTALL_DATADIR "/perfrig/conf", "conf", true},
    [INSTALL_TEMPLATES] = {INSTALL_DATADIR "/perfrig/templates", "sdk/templates", true},
    [INSTALL_PKGCONFIG] = {INSTALL_LIBDIR "/pkgconfig", "meson-uninstalled", false},
};

/* The folder of the file that holds this code: the command, or else the library. */
static struct perfrig_error *own_folder(char path[static PATH_MAX], bool *is_library)
{
    struct link_map *object = NULL;
    Dl_info info;

    dladdr1(folders, &info, (void **)&object, RTLD_DL_LINKMAP);
    *is_library = object && object->l_name[0];
    if (!realpath(*is_library ? object->l_name : "/proc/self/exe", path))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot find where perfrig is installed");
    *strrchr(path, '/') = '\0';
    return NULL;
}

/* Takes as many names off the end of the path as `relative` has. */
static void climb(char *path, const char *relative)
{
    for (const char *part = relative; part; part = strchr(part + 1, '/')) {
        char *slash = strrchr(path, '/');

        if (slash)
            *slash = '\0';
    }
}

static struct perfrig_error *join(char path[static PATH_MAX], const char *folder, const char *name)
{
    if (snprintf(path, PATH_MAX, "%s/%s", folder, name) >= PATH_MAX)
        return error_errno(PERFRIG_SYSTEM_ERROR, ENAMETOOLONG, "%s", folder);
    return NULL;
}

struct perfrig_error *install_folder(enum install_folder folder, char path[static PATH_MAX])
{
    LOCAL_BUFFER(sources);
    char own[PATH_MAX];
    bool is_library;

    TRY(own_folder(own, &is_library));
    TRY(join(path, own, BUILD_MARKER));

    int code = file_read(path, PATH_MAX, &sources);
    if (code == ENOENT) {
        climb(own, is_library ? INSTALL_LIBDIR : INSTALL_BINDIR);
        return join(path, own, folders[folder].installed);
    }
    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s", path);
    sources.data[strcspn(sources.data, "\n")] = '\0';
    return join(path, folders[folder].in_sources ? sources.data : own, folders[folder].uninstalled);
}

static struct perfrig_error *load(const char *path, const void **table)
{
    void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (module && (*table = dlsym(module, "perfrig_module")))
        return NULL;

    /* Only a library that is not installed is something to do without. */
    const char *why = dlerror();
    return error_new(why && strstr(why, strerror(ENOENT)) ? PERFRIG_UNAVAILABLE
                                                          : PERFRIG_SYSTEM_ERROR,
                     "cannot load a part of perfrig: %s", why ?: path);
}

struct perfrig_error *install_load(enum install_folder folder, const char *file, const void **table)
{
    char above[PATH_MAX], path[PATH_MAX];

    TRY(install_folder(folder, above));
    TRY(join(path, above, file));
    return load(path, table);
}

struct perfrig_error *install_load_module(const char *name, const char *package, const void **table)
{
    LOCAL_BUFFER(path);
    char folder[PATH_MAX];

    TRY(install_folder(INSTALL_MODULES, folder));
    buffer_printf(&path, "%s/module-%s.so", folder, name);
    TRY_ALLOC(!path.failed);
    if (access(path.data, F_OK) && errno == ENOENT)
        return error_remedy(
            error_new(PERFRIG_UNAVAILABLE, "this perfrig was built without %s", package),
            "install %s and build it again", package);
    return load(path.data, table);
}
