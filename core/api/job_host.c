/*
 * job-host ERROR_FILE JOB EVENTS [SETTING]... -- [WORD]...
 *
 * Runs a job for a language binding. A workload is forked from the process that runs its job, and
 * the kernel would charge it with an interpreter's memory, and with the time to let go of that.
 *
 * JOB and EVENTS may be empty. SIGTERM and SIGINT stop the job. It exits with the job's status, and
 * leaves a failure's status, cause, place and remedy in the file, each ended by a null character.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>

#include <perfrig/perfrig.h>

enum {
    ERROR_FILE = 1,
    JOB,
    EVENTS,
    SETTINGS
};

static struct perfrig_job *job;

static void stop(int number)
{
    (void)number;
    perfrig_job_stop(job);
}

static void stop_on(int number)
{
    struct sigaction usual;

    if (number == SIGTERM || (!sigaction(number, NULL, &usual) && usual.sa_handler != SIG_IGN))
        sigaction(number, &(struct sigaction){.sa_handler = stop, .sa_flags = SA_RESTART}, NULL);
}

/* Unlike ignoring the signal, this is not inherited by workloads. */
static void let_the_write_fail(int number)
{
    (void)number;
}

static void save(const struct perfrig_error *error, const char *path)
{
    FILE *file = fopen(path, "we");

    if (!file)
        return;
    fprintf(file, "%d%c%s%c%s%c%s%c", perfrig_error_status(error), 0, perfrig_error_cause(error), 0,
            perfrig_error_place(error), 0, perfrig_error_remedy(error), 0);
    fclose(file);
}

int main(int argc, char **argv)
{
    const char **words = (const char **)argv;
    int end = SETTINGS;

    while (end < argc && strcmp(words[end], "--") != 0)
        end++;
    if (end >= argc)
        return PERFRIG_BAD_INPUT;
    words[end] = NULL;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    signal(SIGPIPE, let_the_write_fail);
    signal(SIGXFSZ, let_the_write_fail);
    signal(SIGCHLD, SIG_DFL);

    struct perfrig_error *error = perfrig_job_load_with_events(
        *words[JOB] ? words[JOB] : NULL, *words[EVENTS] ? words[EVENTS] : NULL, words + SETTINGS,
        words + end + 1, &job);
    if (!error) {
        stop_on(SIGTERM);
        stop_on(SIGINT);
        error = perfrig_job_run(job);
    }

    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);

    int status = perfrig_error_status(error);
    if (error)
        save(error, words[ERROR_FILE]);
    perfrig_error_free(error);
    perfrig_job_free(job);
    return status;
}
