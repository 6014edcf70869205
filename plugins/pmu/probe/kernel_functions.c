#include "kernel_functions.h"

#include <errno.h>
#include <stdio.h>

#include "lib/file.h"

/* Only the tracer's list leaves out the functions on which the kernel takes no probe. */
static int read_list(const struct tracefs *tracefs, bool is_pattern, struct buffer *list)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/available_filter_functions", tracefs->root);
    return file_read(is_pattern && !access(path, R_OK) ? path : "/proc/kallsyms", SIZE_MAX, list);
}

/* A line is "NAME [MODULE]", or in kallsyms "ADDRESS TYPE NAME\t[MODULE]". NULL for data. */
static const char *function_in(char *line)
{
    char *space = strchr(line, ' ');

    if (space && space[1] && space[2] == ' ') {
        if (!strchr("tTwW", space[1]))
            return NULL;
        line = space + 3;
    }
    line[strcspn(line, " \t")] = '\0';
    return strstr(line, ".cold") || starts_with(line, "__pfx_") ||
                   starts_with(line, "__ftrace_invalid")
               ? NULL
               : line;
}

static struct perfrig_error *add_site(const struct perfrig_host *host, struct arena *arena,
                                      const char *name, struct sites *sites)
{
    struct site site = {.symbol = arena_strdup(arena, name)};

    VEC_FOREACH (known, &sites->all)
        if (!strcmp(known->symbol, name))
            return host->error(host, PERFRIG_BAD_INPUT, "probe a caller",
                               "the kernel has several functions named %s", name);
    if (sites->all.count == MOST_SITES)
        return host->error(host, PERFRIG_BAD_INPUT, "narrow the pattern",
                           "it would need more than %d probes", MOST_SITES);
    TRY_ALLOC(host, site.symbol && VEC_PUSH(arena, &sites->all, site));
    return NULL;
}

struct perfrig_error *kernel_functions_find(const struct tracefs *tracefs, struct arena *arena,
                                            const char *wanted, struct sites *sites)
{
    const struct perfrig_host *host = tracefs->host;
    struct near_names near = {.word = wanted};
    LOCAL_BUFFER(list);
    int code = read_list(tracefs, strchr(wanted, '*'), &list);

    TRY_ALLOC(host, code != ENOMEM);
    if (code)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL,
                           "cannot read the kernel's list of functions: %s", strerror(code));
    for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));) {
        const char *name = function_in(line);

        if (name && *name && probe_name_matches(wanted, name))
            TRY(add_site(host, arena, name, sites));
        else if (name && !sites->all.count)
            near_names_offer(&near, name);
    }
    if (sites->all.count)
        return NULL;
    return host->error(host, PERFRIG_UNAVAILABLE,
                       near_names_remedy(&near, arena, "/proc/kallsyms lists them"),
                       "the kernel has no function '%s'; it may be inlined, or in a module that is "
                       "not loaded",
                       wanted);
}
