/*
 * The workload writes to pipes, which a thread empties into files. Given the files themselves, it
 * would truncate them each time that it opened /dev/stdout or /dev/stderr.
 */
#include "process/capture.h"

#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "lib/file.h"
#include "process/extract.h"

#define STREAMS 2
#define PIPE_BYTES (1 << 20)
#define CHUNK_BYTES (32 << 10)

struct spool {
    int pipes[STREAMS];
    int files[STREAMS];
    int quit_fd;
    int code; /* why output could not be kept, or 0 */
    pthread_t thread;
    bool has_thread;
    sem_t started;
    pthread_mutex_t lock; /* over the files and the code */
};

/* Takes only what waits now, since a child that was left running may never stop writing. */
static size_t empty_pipes(struct spool *spool)
{
    char chunk[CHUNK_BYTES];
    size_t total = 0;

    for (size_t i = 0; i < STREAMS; i++) {
        int waiting = 0;

        ioctl(spool->pipes[i], FIONREAD, &waiting);
        while (waiting > 0) {
            ssize_t length = read(spool->pipes[i], chunk, sizeof(chunk));

            if (length <= 0)
                break;
            spool->code = spool->code ?: file_write_all(spool->files[i], chunk, (size_t)length);
            waiting -= (int)length;
            total += (size_t)length;
        }
    }
    return total;
}

static void *keep_emptying(void *argument)
{
    struct spool *spool = argument;
    struct pollfd fds[] = {
        {spool->quit_fd, POLLIN, 0}, {spool->pipes[0], POLLIN, 0}, {spool->pipes[1], POLLIN, 0}};

    sem_post(&spool->started);
    while (!fds[0].revents) {
        pthread_mutex_lock(&spool->lock);
        size_t length = empty_pipes(spool);
        pthread_mutex_unlock(&spool->lock);

        /* Lets small writes gather, or the workload would pay for waking us with every line. */
        if (length && length < CHUNK_BYTES)
            poll(fds, 1, 1);
        poll(fds, ARRAY_LENGTH(fds), -1);
    }
    return NULL;
}

/* Above the standard descriptors, some of which may be closed. */
static int copy_fd(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

static int open_stream(int *write_fd, int *read_fd, int *file_fd)
{
    FILE *file = tmpfile();
    int ends[2] = {-1, -1};
    /* The mode lets a workload that runs as another user open /dev/stdout. */
    bool is_open = file && (*file_fd = copy_fd(fileno(file))) >= 0 && !pipe2(ends, O_CLOEXEC) &&
                   (*read_fd = copy_fd(ends[0])) >= 0 && (*write_fd = copy_fd(ends[1])) >= 0 &&
                   !fchmod(ends[1], 0622);
    int code = is_open ? 0 : errno;

    if (is_open)
        fcntl(ends[1], F_SETPIPE_SZ, PIPE_BYTES);
    if (file)
        fclose(file);
    close_fd(&ends[0]);
    close_fd(&ends[1]);
    return code;
}

static int start_thread(struct spool *spool)
{
    sigset_t all, usual;

    spool->quit_fd = eventfd(0, EFD_CLOEXEC);
    if (spool->quit_fd < 0 || sem_init(&spool->started, 0, 0))
        return errno;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    int code = pthread_create(&spool->thread, NULL, keep_emptying, spool);
    /* A thread that is starting may hold locks, which a fork would leave locked in the child. */
    while (!code && sem_wait(&spool->started))
        ;
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    spool->has_thread = !code;
    return code;
}

static struct perfrig_error *cannot_keep(int code)
{
    return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot keep the workload's output");
}

struct perfrig_error *capture_open(const struct job *job, struct capture *capture)
{
    bool is_needed = false;

    VEC_FOREACH (metric, &job->metrics)
        is_needed |= metric->extract != NULL;
    *capture = (struct capture){.fds = {-1, -1}};
    if (!is_needed)
        return NULL;

    struct spool *spool = capture->spool = malloc(sizeof(*spool));
    TRY_ALLOC(spool);
    *spool = (struct spool){
        .pipes = {-1, -1}, .files = {-1, -1}, .quit_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER};

    int code = 0;
    for (size_t i = 0; i < STREAMS && !code; i++)
        code = open_stream(&capture->fds[i], &spool->pipes[i], &spool->files[i]);
    code = code ?: start_thread(spool);
    return code ? cannot_keep(code) : NULL;
}

void capture_close(struct capture *capture)
{
    struct spool *spool = capture->spool;

    if (!spool)
        return;
    if (spool->has_thread) {
        while (eventfd_write(spool->quit_fd, 1))
            ;
        pthread_join(spool->thread, NULL);
    }
    for (size_t i = 0; i < STREAMS; i++) {
        close_fd(&capture->fds[i]);
        close_fd(&spool->pipes[i]);
        close_fd(&spool->files[i]);
    }
    close_fd(&spool->quit_fd);
    free(spool);
    capture->spool = NULL;
}

static int copy_file(int from, int to)
{
    char chunk[CHUNK_BYTES];

    for (off_t at = 0;;) {
        ssize_t length = pread(from, chunk, sizeof(chunk), at);
        int code = length < 0 ? errno : file_write_all(to, chunk, (size_t)length);

        if (code || !length)
            return code;
        at += length;
    }
}

static struct perfrig_error *pass_on(int from, int usual_fd, const char *path, bool appends)
{
    int flags = O_WRONLY | O_CREAT | O_CLOEXEC | (appends ? O_APPEND : O_TRUNC);
    AUTO_CLOSE int file = path ? open(path, flags, 0666) : -1;
    int code = path && file < 0 ? errno : copy_file(from, path ? file : usual_fd);

    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot pass the workload's output on to %s",
                           path ?: "ours");
    return NULL;
}

static struct perfrig_error *pass_all_on(struct spool *spool, const struct launch *launch)
{
    const char *output = launch->workload->stdout_path, *errors = launch->workload->stderr_path;
    int output_fd = launch->spares_stdout ? STDERR_FILENO : STDOUT_FILENO;

    empty_pipes(spool);
    TRY(pass_on(spool->files[0], output_fd, output, false));
    TRY(pass_on(spool->files[1], STDERR_FILENO, errors,
                output && errors && !strcmp(output, errors)));
    return spool->code ? cannot_keep(spool->code) : NULL;
}

struct perfrig_error *capture_collect(const struct capture *capture, const struct job *job,
                                      const struct launch *launch, bool was_killed,
                                      struct control_input *input, struct arena *arena,
                                      metric_list *metrics)
{
    struct spool *spool = capture->spool;

    if (!spool)
        return NULL;
    pthread_mutex_lock(&spool->lock);
    struct perfrig_error *error = pass_all_on(spool, launch);
    if (!error && metrics)
        error = extract_metrics(job, &(struct printed){spool->files, was_killed}, input, arena,
                                metrics);
    for (size_t i = 0; i < STREAMS && !error; i++)
        if (ftruncate(spool->files[i], 0) || lseek(spool->files[i], 0, SEEK_SET))
            error = cannot_keep(errno);
    pthread_mutex_unlock(&spool->lock);
    return error;
}
