/* Job files. Lines after a NUL byte are settings, as given with -s. */
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "job/job.h"
#include "lib/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Random wildcards would walk the whole disk. */
int glob(const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *matches)
{
    (void)pattern, (void)flags, (void)on_error, (void)matches;
    return GLOB_NOMATCH;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_CLOSE int fd = memfd_create("job", 0);
    char *text = arena_alloc(&arena, size + 2, 1);
    struct job_request request = {arena_printf(&arena, "/proc/self/fd/%d", fd),
                                  .default_sink = "table"};
    struct job *job = NULL;

    if (!text || !request.path)
        return 0;
    memcpy(text, data, size);

    char *settings = text + strlen(text) + 1;
    /* Random includes would open this machine's files and devices. */
    if (strcasestr(text, "include") || strcasestr(settings, "include") ||
        file_write_all(fd, text, strlen(text)))
        return 0;
    for (char *line; (line = strsep(&settings, "\n"));)
        if (*line && !VEC_PUSH(&arena, &request.settings, line))
            return 0;
    if (!VEC_PUSH(&arena, &request.events, "cs"))
        return 0;

    struct perfrig_error *error = job_load(&request, NULL, &job);
    if (error && error->status != PERFRIG_BAD_INPUT)
        abort();
    error_free(error);
    job_free(job);
    return 0;
}
