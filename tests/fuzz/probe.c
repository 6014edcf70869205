/* A probe's spec on the first line, and then the file that it is looked up in. */
#include <fnmatch.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/pmu/tracefs.h"
#include "lib/file.h"
#include "pmu/probe/binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct perfrig_error *no_memory(const struct perfrig_host *host)
{
    return (struct perfrig_error *)host;
}

/* Formatting reads every text that a message is made of. */
static PRINTF(4, 5) struct perfrig_error *fail(const struct perfrig_host *host, int status,
                                               const char *remedy, const char *format, ...)
{
    LOCAL_BUFFER(text);
    va_list arguments;

    (void)status;
    buffer_puts(&text, remedy ?: "");
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return no_memory(host);
}

static void warn(const struct perfrig_host *host, const char *format, ...)
{
    (void)host, (void)format;
}

static const struct perfrig_host host = {.error = fail, .no_memory = no_memory, .warn = warn};

static void check_pattern(const char *pattern, const char *name)
{
    if (!strpbrk(pattern, "?[\\") &&
        probe_name_matches(pattern, name) == !!fnmatch(pattern, name, 0))
        abort();
}

/* A spec either fails, or gives places inside the file. */
static void look_up(struct arena *arena, const struct probe_spec *spec, const void *bytes,
                    size_t size)
{
    CLEANUP(binary_close) struct binary binary = BINARY_INIT(&host, arena);
    AUTO_CLOSE int fd = memfd_create("probed", 0);
    struct sites sites = {0};
    char path[32];

    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    if (file_write_all(fd, bytes, size) || binary_open(&binary, path) ||
        (spec->kind == PROBE_USDT ? usdt_find : functions_find)(&binary, spec, &sites))
        return;
    if (!sites.all.count)
        abort();
    VEC_FOREACH (site, &sites.all)
        if (site->offset >= size || site->semaphore >= size)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const uint8_t *newline = memchr(data, '\n', size);
    size_t length = newline ? (size_t)(newline - data) : size;
    const char *text = arena_strndup(&arena, (const char *)data, length);
    struct probe_spec spec;

    if (!text || !tracefs_is_probe(text) || probe_spec_parse(&host, &arena, text, &spec) ||
        !spec.path)
        return 0;
    check_pattern(spec.name, spec.path);
    if (newline)
        look_up(&arena, &spec, newline + 1, size - length - 1);
    return 0;
}
