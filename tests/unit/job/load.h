/* Loads jobs from text. Each load frees the job before it. */
#ifndef TESTS_UNIT_JOB_LOAD_H
#define TESTS_UNIT_JOB_LOAD_H

#include <stdio.h>
#include <sys/mman.h>

#include "../unit.h"
#include "job/job.h"
#include "lib/file.h"

/* So that no test depends on the installed default events. */
#define EVENTS "\n[group g]\nevents = task-clock, page-faults\n"
#define WORKLOAD "\n[workload]\ncommand = true\n"

static struct job *job;

/* The arguments are pairs such as "-e", "cycles", or "--" and a command, and end in NULL. */
static inline struct perfrig_error *try_load(const char *text, const char *const *arguments)
{
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_CLOSE int fd = memfd_create("job", 0);
    struct job_request request = {.default_sink = "table"};

    if (text) {
        assert_int_equal(file_write_all(fd, text, strlen(text)), 0);
        request.path = arena_printf(&arena, "/proc/self/fd/%d", fd);
    }
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments += 2) {
        char flag = arguments[0][1];
        string_list *list = flag == 'e'   ? &request.events
                            : flag == 's' ? &request.settings
                                          : &request.outputs;

        assert_true(VEC_PUSH(&arena, list, arguments[1]));
    }
    request.command = *arguments ? arguments + 1 : NULL;
    job_free(job);
    return job_load(&request, NULL, &job);
}

#define ARGUMENTS(...) ((const char *const[]){__VA_ARGS__ __VA_OPT__(, ) NULL})
#define LOAD(text, ...) assert_ok(try_load(text, ARGUMENTS(__VA_ARGS__)))
#define REFUSED(words, text, ...)                                                                  \
    assert_fails(try_load(text, ARGUMENTS(__VA_ARGS__)), PERFRIG_BAD_INPUT, words)

/* "a|b|c", valid until the next load. */
static inline const char *joined(const char *const *words)
{
    const char *text = *words;

    while (*++words)
        text = arena_printf(&job->arena, "%s|%s", text, *words);
    return text;
}

static inline const struct job_event *event_at(size_t group, size_t member)
{
    assert_true(group < job->groups.count && member < job->groups.items[group].events.count);
    return &job->groups.items[group].events.items[member];
}

#endif
