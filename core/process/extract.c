#include "process/extract.h"

#include <fcntl.h>
#include <locale.h>
#include <math.h>
#include <regex.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "lib/clock.h"
#include "process/numeral.h"

/* Of each stream's end. The offsets of regexec() are ints. */
#define SEARCHED_BYTES (1 << 30)
/* Text of this length is quick to search even in quadratic time. */
#define SHORT_BYTES 4096
#define SHOWN_BYTES 60

struct search {
    regex_t pattern;
    regex_t sweep; /* any text, and then the pattern */
    bool has_sweep;
    bool is_cut_off;
    char *text;
    int length;
};

struct match {
    regmatch_t whole;
    regmatch_t figure; /* the first group, or else the whole */
};

struct finding {
    double value;
    char reason[320]; /* empty if there is a value */
    int code;         /* an errno, if the search itself failed */
    bool is_interrupted;
};

/* The next match between *at and end whose figure is not empty. */
static bool next_match(const struct search *search, int *at, int end, struct match *match)
{
    int limit = MIN(end + 1, search->length); /* one more, for `$` and `\b` to look at */

    while (*at < end) {
        regmatch_t spans[2] = {{*at, limit}};

        if (regexec(&search->pattern, search->text, ARRAY_LENGTH(spans), spans,
                    REG_STARTEND | (limit < search->length ? REG_NOTEOL : 0)) ||
            spans[0].rm_eo > end)
            return false;
        *at = MAX(spans[0].rm_eo, *at + 1);

        regmatch_t figure = spans[spans[1].rm_so >= 0];
        if (figure.rm_eo > figure.rm_so) {
            *match = (struct match){spans[0], figure};
            return true;
        }
    }
    return false;
}

/* Where the stretch before `end` begins that is twice as long as the one from `start`. */
static int widen(struct search *search, int start, int end)
{
    int wider = start - MIN(start, MAX(end - start, 2 * SHORT_BYTES));
    char *stop = search->text + start;

    /* No pattern matches across a NUL, the sweep included. */
    for (char *nul = search->text + wider; (nul = memchr(nul, 0, (size_t)(stop - nul)));)
        *nul = '\n';
    return wider;
}

/*
 * regexec() tries each start in turn, which takes time quadratic in a line's length. The sweep has
 * one start, so it is linear, and it is longest where the last match ends. 0 if there is none.
 */
static int end_of_last_match(struct search *search)
{
    for (int start = search->length; start > 0;) {
        start = widen(search, start, search->length);

        int length =
            re_match(&search->sweep, search->text + start, search->length - start, 0, NULL);
        if (length > 0)
            return start + length;
    }
    return 0;
}

static bool last_match(struct search *search, struct match *match)
{
    int end = search->has_sweep ? end_of_last_match(search) : search->length;

    for (int start = end; start > 0;) {
        int at = start = widen(search, start, end);
        bool is_found = false;

        while (next_match(search, &at, end, match))
            is_found = true;

        /* One that begins soon after the start may be the tail of a longer one. */
        int lead = is_found ? match->whole.rm_so - start : 0;
        if (is_found &&
            (!start || lead >= SHORT_BYTES || memchr(search->text + start, '\n', (size_t)lead)))
            return true;
    }
    return false;
}

static bool same_span(regmatch_t one, regmatch_t other)
{
    return one.rm_so == other.rm_so && one.rm_eo == other.rm_eo;
}

/*
 * Whether the pattern asks for the byte at that place, as `([0-9]+)\.[0-9]+` does for the point,
 * rather than passing over it, as `.*` does: it then finds something else where another byte is.
 */
static bool is_spelled_out(struct search *search, const struct match *match, int place)
{
    char original = search->text[place];
    /* `([0-9])+` asks for all digits, and still catches the last alone. */
    bool is_before = place < match->figure.rm_so && original != '-';
    bool is_same = place < match->whole.rm_so || place >= match->whole.rm_eo;

    for (const char *other = "~z"; *other && !is_same; other++) {
        struct match again;

        search->text[place] = *other;
        for (int at = match->whole.rm_so;
             !is_same && next_match(search, &at, match->whole.rm_eo, &again);)
            is_same = same_span(again.figure, match->figure) &&
                      (is_before || same_span(again.whole, match->whole));
    }
    search->text[place] = original;
    return !is_same;
}

static void read_figure(struct search *search, const struct match *match, struct finding *finding)
{
    const char *text = search->text;
    struct span figure = span_trim(text, (struct span){match->figure.rm_so, match->figure.rm_eo});
    struct span whole = numeral_around(text, search->length, figure);
    bool lacks_head =
        whole.start < figure.start && !is_spelled_out(search, match, figure.start - 1);
    /* `([0-9]+),` ends with the comma of 1,234, and has not spelled out what follows. */
    bool lacks_tail =
        whole.end > figure.end && !(is_spelled_out(search, match, figure.end) &&
                                    match->whole.rm_eo >= MIN(figure.end + 2, whole.end));
    int length = MIN(figure.end - figure.start, SHOWN_BYTES);

    if (!numeral_read(text, figure, &finding->value))
        snprintf(finding->reason, sizeof(finding->reason),
                 "the workload printed '%.*s', which is not a plain number%s", length,
                 text + figure.start,
                 memchr(text + figure.start, ',', (size_t)length)
                     ? ": its comma may group digits or start a fraction; have it printed without"
                     : "");
    else if (lacks_head || lacks_tail)
        snprintf(finding->reason, sizeof(finding->reason),
                 "the pattern caught '%.*s', which is only a part of '%.*s'; put all of the number "
                 "in the brackets, as with ([-+0-9.,e]+), or spell out the rest beside them",
                 length, text + figure.start, MIN(whole.end - whole.start, SHOWN_BYTES),
                 text + whole.start);
    else if (search->is_cut_off && numeral_may_go_on(text, search->length, figure))
        snprintf(finding->reason, sizeof(finding->reason),
                 "the workload was killed while it printed '%.*s', which may be incomplete", length,
                 text + figure.start);
    else
        finding->reason[0] = '\0';
}

/* True if this file settles it. */
static bool search_file(struct search *search, int file, struct finding *finding)
{
    off_t size = lseek(file, 0, SEEK_END);
    off_t skipped = MAX(size - SEARCHED_BYTES, 0) & -sysconf(_SC_PAGESIZE);
    struct match match;

    if (!size)
        return false;
    search->length = (int)(size - skipped);
    /* With a NUL after the text, for the sanitizers' regexec(), which measures it as a string. */
    search->text = size < 0 || ftruncate(file, size + 1)
                       ? MAP_FAILED
                       : mmap(NULL, (size_t)search->length + 1, PROT_READ | PROT_WRITE, MAP_SHARED,
                              file, skipped);
    if (search->text == MAP_FAILED) {
        finding->code = errno;
        return true;
    }
    /* glibc's regexec says "no match" when memory runs out. */
    errno = 0;
    bool is_found = last_match(search, &match) && (!skipped || match.whole.rm_so > SHORT_BYTES);
    if (is_found)
        read_figure(search, &match, finding);
    else if (skipped)
        strcpy(finding->reason, "nothing in the last GiB of the workload's output matches its "
                                "pattern, and no more is searched");
    finding->code = errno == ENOMEM ? ENOMEM : 0;
    munmap(search->text, (size_t)search->length + 1);
    if (ftruncate(file, size))
        finding->code = errno;
    return is_found || skipped || finding->code;
}

/* More brackets would renumber a back-reference, and pair up with a lone closing one. */
static int compile_sweep(struct search *search, const char *pattern)
{
    LOCAL_BUFFER(text);

    for (const char *c = pattern; (c = strchr(c, '\\')) && c[1]; c += 2)
        if (c[1] >= '1' && c[1] <= '9')
            return 0;
    buffer_printf(&text, "(.|\n)*(%s", pattern);
    int status = text.failed ? REG_ESPACE : regcomp(&search->sweep, text.data, REG_EXTENDED);
    if (!status)
        regfree(&search->sweep);
    if (status != REG_EPAREN)
        return status;

    buffer_putc(&text, ')');
    search->has_sweep =
        !text.failed && !regcomp(&search->sweep, text.data, REG_EXTENDED | REG_NEWLINE | REG_NOSUB);
    return !search->has_sweep;
}

static struct finding search_files(const char *pattern, const struct printed *printed)
{
    struct finding finding = {.reason = "nothing in the workload's output matches its pattern"};
    struct search search = {.is_cut_off = printed->is_cut_off};

    /* The job has checked the pattern, so only memory can be lacking. */
    if (regcomp(&search.pattern, pattern, REG_EXTENDED | REG_NEWLINE))
        return (struct finding){.code = ENOMEM};
    if (compile_sweep(&search, pattern))
        finding.code = ENOMEM;
    else if (!search_file(&search, printed->files[0], &finding))
        search_file(&search, printed->files[1], &finding);
    if (search.has_sweep)
        regfree(&search.sweep);
    regfree(&search.pattern);
    return finding;
}

/* Nothing interrupts regexec(), so a search that may take long is a process that can be killed. */
static struct perfrig_error *search_in_child(const char *pattern, const struct printed *printed,
                                             struct control_input *input, struct finding *finding)
{
    /* A run that was stopped before still gets its figure, if that is quickly found. */
    uint64_t deadline_ns = input->is_stopped ? clock_now_ns() + NS_PER_S : NO_DEADLINE;
    int ends[2] = {-1, -1};
    sigset_t all, usual;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    pid_t parent = getpid();
    pid_t pid = pipe2(ends, O_CLOEXEC) ? -1 : fork();
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
            _exit(1);
        *finding = search_files(pattern, printed);
        _exit(write(ends[1], finding, sizeof(*finding)) < 0);
    }
    *finding = pid < 0 ? (struct finding){.code = errno}
                       : (struct finding){.reason = "the search of the output was interrupted",
                                          .is_interrupted = true};
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    close_fd(&ends[1]);

    AUTO_CLOSE int answer = ends[0];
    bool is_ready = false;
    if (pid < 0)
        return NULL;

    struct perfrig_error *error = control_input_wait(input, answer, deadline_ns, &is_ready);
    if (is_ready && read(answer, finding, sizeof(*finding)) != sizeof(*finding))
        finding->code = ECANCELED;
    kill(pid, SIGKILL);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        ;
    return error;
}

static struct perfrig_error *add_metric(const struct job_metric *wanted,
                                        const struct finding *finding, struct arena *arena,
                                        metric_list *metrics)
{
    if (finding->code)
        return error_errno(PERFRIG_SYSTEM_ERROR, finding->code,
                           "cannot search the workload's output for %s", wanted->name);

    struct perfrig_metric *metric = ARENA_NEW(arena, struct perfrig_metric);
    TRY_ALLOC(metric);
    *metric = (struct perfrig_metric){.name = wanted->name,
                                      .scope = "total",
                                      .unit = wanted->unit,
                                      .value = finding->reason[0] ? NAN : finding->value,
                                      .better = wanted->better};
    if (finding->reason[0])
        TRY_ALLOC(metric->reason = arena_printf(arena, "%s", finding->reason));
    TRY_ALLOC(VEC_PUSH(arena, metrics, metric));
    return NULL;
}

struct perfrig_error *extract_metrics(const struct job *job, const struct printed *printed,
                                      struct control_input *input, struct arena *arena,
                                      metric_list *metrics)
{
    bool is_short = lseek(printed->files[0], 0, SEEK_END) + lseek(printed->files[1], 0, SEEK_END) <=
                    SHORT_BYTES;
    struct perfrig_error *error = NULL;
    struct finding finding = {0};

    /* Patterns match bytes, and a number has a point, whatever program we are a part of. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    TRY_ALLOC(plain);
    locale_t usual = uselocale(plain);
    VEC_FOREACH (wanted, &job->metrics) {
        if (error || !wanted->extract)
            continue;
        if (is_short)
            finding = search_files(wanted->extract, printed);
        else if (!finding.is_interrupted)
            error = search_in_child(wanted->extract, printed, input, &finding);
        error = error ?: add_metric(wanted, &finding, arena, metrics);
    }
    uselocale(usual);
    freelocale(plain);
    return error;
}
