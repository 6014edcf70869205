#include "process/extract.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <regex.h>
#include <stdio.h>
#include <string.h>

#include "lib/file.h"

/* A figure is looked for in this much of the end of each stream. */
#define SEARCHED_BYTES (16 << 20)

struct perfrig_error *capture_open(const struct job *job, struct capture *capture)
{
    bool is_needed = false;

    VEC_FOREACH (metric, &job->metrics)
        is_needed |= metric->extract != NULL;
    *capture = (struct capture){{-1, -1}};
    for (size_t i = 0; is_needed && i < ARRAY_LENGTH(capture->fds); i++) {
        /* A file, not a pipe, so that the workload never waits for us to read. */
        FILE *file = tmpfile();

        capture->fds[i] = file ? fcntl(fileno(file), F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
        int code = capture->fds[i] < 0 || fcntl(capture->fds[i], F_SETFL, O_APPEND) ? errno : 0;
        if (file)
            fclose(file);
        if (code)
            return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot keep the workload's output");
    }
    return NULL;
}

void capture_close(struct capture *capture)
{
    close_fd(&capture->fds[0]);
    close_fd(&capture->fds[1]);
}

/* Copies all of it to its destination, and keeps the end. */
static int pass_on(int from, int to, struct buffer *tail)
{
    off_t size = lseek(from, 0, SEEK_END);
    char chunk[16384];

    for (off_t at = 0; at < size;) {
        ssize_t length = pread(from, chunk, sizeof(chunk), at);
        int code = length < 0 ? errno : file_write_all(to, chunk, (size_t)length);

        if (code || !length)
            return code;
        at += length;
        /* A NUL would end the text early. */
        for (char *nul = chunk; (nul = memchr(nul, 0, (size_t)(chunk + length - nul)));)
            *nul = '\n';
        if (size - at < SEARCHED_BYTES)
            buffer_append(tail, chunk, (size_t)length);
    }
    return size < 0 || ftruncate(from, 0) ? errno : tail->failed ? ENOMEM : 0;
}

static struct perfrig_error *collect_stream(int from, int usual_fd, const char *path, bool appends,
                                            struct buffer *tail)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC);
    AUTO_CLOSE int file = path ? open(path, flags, 0666) : -1;
    int code = path && file < 0 ? errno : pass_on(from, path ? file : usual_fd, tail);

    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot pass the workload's output on to %s",
                           path ?: "ours");
    return NULL;
}

/* The last match's first group, or else all of that match. NULL if there is none. */
static const char *last_match(const regex_t *pattern, const struct buffer *text, size_t *length)
{
    const char *found = NULL;

    for (size_t at = 0; at < text->length;) {
        regmatch_t spans[2] = {{(regoff_t)at, (regoff_t)text->length}};

        if (regexec(pattern, text->data, ARRAY_LENGTH(spans), spans, REG_STARTEND))
            break;
        const regmatch_t *span = &spans[spans[1].rm_so >= 0];
        if (span->rm_eo > span->rm_so) {
            found = text->data + span->rm_so;
            *length = (size_t)(span->rm_eo - span->rm_so);
        }
        at = MAX((size_t)spans[0].rm_eo, at + 1);
    }
    return found;
}

/* A pattern that stops at the comma of 1,234.5 or the e of 1.5e6 has caught only a part. */
static bool is_cut_short(const char *end)
{
    size_t joint = *end == ',' || *end == '.'   ? 1
                   : *end == 'e' || *end == 'E' ? 1 + strspn(end + 1, "+-")
                                                : 0;

    return end[joint] >= '0' && end[joint] <= '9';
}

static struct perfrig_error *read_figure(const char *match, size_t length, struct arena *arena,
                                         struct perfrig_metric *metric)
{
    char *text = arena_strndup(arena, match, MIN(length, 100));
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    char *end;

    TRY_ALLOC(text && plain);
    double value = strtod_l(text, &end, plain);
    freelocale(plain);

    if (end == text || end[strspn(end, " \t\r")] || !isfinite(value))
        TRY_ALLOC(metric->reason = arena_printf(arena,
                                                "the workload printed '%s', which is not a "
                                                "plain number",
                                                text));
    else if (!*end && is_cut_short(match + length))
        TRY_ALLOC(metric->reason = arena_printf(arena,
                                                "the pattern caught '%s', which is only the "
                                                "start of a number",
                                                text));
    else
        metric->value = value;
    return NULL;
}

static struct perfrig_error *extract(const struct job_metric *wanted, const struct buffer texts[2],
                                     struct arena *arena, metric_list *metrics)
{
    struct perfrig_metric *metric = ARENA_NEW(arena, struct perfrig_metric);
    regex_t pattern;
    size_t length = 0;

    TRY_ALLOC(metric && VEC_PUSH(arena, metrics, metric));
    *metric = (struct perfrig_metric){.name = wanted->name,
                                      .scope = "total",
                                      .unit = wanted->unit,
                                      .value = NAN,
                                      .better = wanted->better};
    /* The job has checked the pattern, so only memory can be lacking. */
    TRY_ALLOC(!regcomp(&pattern, wanted->extract, REG_EXTENDED | REG_NEWLINE));
    /* glibc's regexec says "no match" when memory runs out. */
    errno = 0;
    const char *match =
        last_match(&pattern, &texts[0], &length) ?: last_match(&pattern, &texts[1], &length);
    bool had_memory = errno != ENOMEM;
    regfree(&pattern);

    TRY_ALLOC(had_memory);
    if (match)
        return read_figure(match, length, arena, metric);
    metric->reason = "nothing in the workload's output matches its pattern";
    return NULL;
}

struct perfrig_error *capture_collect(const struct capture *capture, const struct job *job,
                                      const struct job_workload *workload, struct arena *arena,
                                      metric_list *metrics)
{
    const char *output = workload->stdout_path, *errors = workload->stderr_path;
    struct buffer texts[2] = {0};

    if (capture->fds[0] < 0)
        return NULL;

    struct perfrig_error *error =
        collect_stream(capture->fds[0], workload->spares_stdout ? STDERR_FILENO : STDOUT_FILENO,
                       output, false, &texts[0])
            ?: collect_stream(capture->fds[1], STDERR_FILENO, errors,
                              output && errors && !strcmp(output, errors), &texts[1]);
    VEC_FOREACH (metric, &job->metrics)
        if (!error && metrics && metric->extract)
            error = extract(metric, texts, arena, metrics);
    buffer_free(&texts[0]);
    buffer_free(&texts[1]);
    return error;
}
