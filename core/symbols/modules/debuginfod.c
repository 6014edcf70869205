/* Fetches files by build id, from the servers in DEBUGINFOD_URLS, into their client's cache. */
#include <elfutils/debuginfod.h>

#include "base/install.h"
#include "symbols/module.h"

static int fetch(const struct build_id *id, bool wants_debug_file, char **path)
{
    debuginfod_client *client = debuginfod_begin();

    if (!client)
        return ENOMEM;

    int fd = (wants_debug_file ? debuginfod_find_debuginfo : debuginfod_find_executable)(
        client, id->bytes, (int)id->length, path);
    debuginfod_end(client);
    if (fd >= 0)
        close(fd);
    return fd < 0 ? -fd : 0;
}

MODULE_EXPORT const struct debuginfod_module perfrig_module = {.fetch = fetch};
