#include "definitions.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "lib/file.h"

#define EVENT_FORMAT TRACEFS_OWN_GROUP "%u/p%u"
/* The kernel closes a killed process's events one by one, and each takes a grace period. */
#define CLEANER_ATTEMPTS 6000
#define CLEANER_PAUSE_US 10000

static const char *path_of(const struct definitions *definitions, const char *name,
                           char path[static PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", definitions->tracefs.root, name);
    return path;
}

/* O_TRUNC would remove everyone's probes. */
static int open_list(const struct definitions *definitions)
{
    char path[PATH_MAX];

    return open(path_of(definitions, "dynamic_events", path), O_WRONLY | O_APPEND | O_CLOEXEC);
}

struct perfrig_error *definitions_check(struct definitions *definitions, bool is_in_kernel)
{
    const struct perfrig_host *host = definitions->tracefs.host;
    char path[PATH_MAX];

    TRY(tracefs_find(&definitions->tracefs));
    if (!definitions->tracefs.root[0])
        return tracefs_refuse(host, definitions->tracefs.is_forbidden);
    if (access(path_of(definitions, is_in_kernel ? "kprobe_events" : "uprobe_events", path), F_OK))
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "this kernel was built without %s",
                           is_in_kernel ? "CONFIG_KPROBE_EVENTS" : "CONFIG_UPROBE_EVENTS");
    if (faccessat(AT_FDCWD, path_of(definitions, "dynamic_events", path), W_OK, AT_EACCESS))
        return host->error(host, PERFRIG_UNAVAILABLE, "run perfrig with sudo",
                           "a probe is made by writing to %s: %s", path, strerror(errno));
    return NULL;
}

/* All mounts of tracefs share the file, so unlike a pid the lock holds across containers. */
static bool lock_group(int fd, unsigned group, int command, short type)
{
    return !fcntl(fd, command, &(struct flock){.l_type = type, .l_start = group, .l_len = 1});
}

/* Returns 0 or an errno. */
static int write_line(int fd, const char *line)
{
    return write(fd, line, strlen(line)) < 0 ? errno : 0;
}

static int remove_event(int fd, unsigned group, unsigned event)
{
    char line[64];

    snprintf(line, sizeof(line), "-:" EVENT_FORMAT "\n", group, event);
    return write_line(fd, line);
}

/* What is left where a perfrig was killed together with its cleaner. */
static void remove_abandoned(const struct definitions *definitions, int fd)
{
    char path[PATH_MAX];
    LOCAL_BUFFER(list);

    if (file_read(path_of(definitions, "dynamic_events", path), SIZE_MAX, &list))
        return;
    for (const char *at = buffer_text(&list); (at = strstr(at, ":" TRACEFS_OWN_GROUP)); at++) {
        char *end;
        unsigned group = (unsigned)strtoul(at + strlen(":" TRACEFS_OWN_GROUP), &end, 10);

        if (starts_with(end, "/p") && lock_group(fd, group, F_OFD_SETLK, F_WRLCK)) {
            remove_event(fd, group, (unsigned)strtoul(end + 2, NULL, 10));
            lock_group(fd, group, F_OFD_SETLK, F_UNLCK);
        }
    }
}

static void close_all_but(int fd)
{
    if (dup2(fd, 0) < 0)
        _exit(1);
    if (syscall(SYS_close_range, 1, ~0U, 0))
        for (long other = sysconf(_SC_OPEN_MAX); other > 0; other--)
            close((int)other);
}

/* Gets the lock when perfrig is gone, however it went. Other threads' locks forbid allocating. */
static _Noreturn void clean_up_later(int fd, unsigned group)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_NAME, "probe-cleaner");
    close_all_but(fd);

    bool is_alone = lock_group(0, group, F_OFD_SETLKW, F_WRLCK);
    for (unsigned event = 0, attempts = 0; is_alone && attempts < CLEANER_ATTEMPTS;) {
        int code = remove_event(0, group, event);

        if (code && code != EBUSY)
            break;
        if (code)
            usleep(CLEANER_PAUSE_US);
        attempts += code != 0;
        event += !code;
    }
    _exit(0);
}

static bool take_group(struct definitions *definitions, int fd)
{
    char name[64], path[PATH_MAX];

    for (definitions->group = (unsigned)getpid();; definitions->group++) {
        snprintf(name, sizeof(name), "events/" TRACEFS_OWN_GROUP "%u", definitions->group);
        if (!access(path_of(definitions, name, path), F_OK))
            continue;
        if (lock_group(fd, definitions->group, F_OFD_SETLK, F_WRLCK))
            return true;
        if (errno != EAGAIN)
            return false;
    }
}

static struct perfrig_error *start(struct definitions *definitions)
{
    const struct perfrig_host *host = definitions->tracefs.host;
    int fd = open_list(definitions);
    AUTO_CLOSE int cleaners_fd = fd < 0 ? -1 : open_list(definitions);
    long pid = -1;

    if (cleaners_fd >= 0)
        remove_abandoned(definitions, fd);
    /* With no signal at its end, a program that uses the library does not hear of this child. */
    if (cleaners_fd >= 0 && take_group(definitions, fd))
        pid = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (pid < 0) {
        int code = errno;

        close_fd(&fd);
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot prepare for probes in %s: %s",
                           definitions->tracefs.root, strerror(code));
    }
    if (!pid)
        clean_up_later(cleaners_fd, definitions->group);
    definitions->cleaner = (pid_t)pid;
    definitions->fd = fd;
    return NULL;
}

/* By its descriptor the file is the one that was read, and its path may hold any character. */
static int add_site(const struct definitions *definitions, int file_fd, const struct sites *sites,
                    const struct site *site)
{
    LOCAL_BUFFER(line);

    buffer_printf(&line, "%c:" EVENT_FORMAT " ", sites->needs_return_probe ? 'r' : 'p',
                  definitions->group, definitions->count);
    if (site->symbol)
        buffer_puts(&line, site->symbol);
    else
        buffer_printf(&line, "/proc/self/fd/%d:0x%" PRIx64, file_fd, site->offset);
    if (site->semaphore)
        buffer_printf(&line, "(0x%" PRIx64 ")", site->semaphore);
    buffer_putc(&line, '\n');
    return line.failed ? ENOMEM : write_line(definitions->fd, buffer_text(&line));
}

static struct perfrig_error *read_id(const struct definitions *definitions, uint64_t *id)
{
    const struct perfrig_host *host = definitions->tracefs.host;
    char name[64], path[PATH_MAX];
    const char *text;

    snprintf(name, sizeof(name), "events/" EVENT_FORMAT "/id", definitions->group,
             definitions->count);
    TRY(host->machine->read_file(host, path_of(definitions, name, path), &text));
    if (!text)
        return host->error(host, PERFRIG_UNAVAILABLE, NULL, "cannot read %s: %s", path,
                           strerror(errno));
    *id = strtoull(text, NULL, 10);
    return NULL;
}

static struct perfrig_error *add_sites(const struct definitions *definitions, int file_fd,
                                       const struct sites *sites)
{
    const struct perfrig_host *host = definitions->tracefs.host;

    VEC_FOREACH (site, &sites->all) {
        int code = add_site(definitions, file_fd, sites, site);

        TRY_ALLOC(host, code != ENOMEM);
        if (code)
            return host->error(host, PERFRIG_UNAVAILABLE, "tracefs's error_log may say why",
                               "the kernel takes no probe on %s: %s", site->symbol ?: "it",
                               strerror(code));
    }
    return NULL;
}

struct perfrig_error *definitions_add(struct definitions *definitions, int file_fd,
                                      const struct sites *sites, uint64_t *id)
{
    if (definitions->fd < 0)
        TRY(start(definitions));

    struct perfrig_error *error =
        add_sites(definitions, file_fd, sites) ?: read_id(definitions, id);
    if (error)
        remove_event(definitions->fd, definitions->group, definitions->count);
    else
        definitions->count++;
    return error;
}

void definitions_close(struct definitions *definitions)
{
    if (definitions->fd < 0)
        return;
    /* From the last, so that a cleaner that must take over finds them numbered without a gap. */
    while (definitions->count)
        remove_event(definitions->fd, definitions->group, --definitions->count);
    kill(definitions->cleaner, SIGKILL);
    while (waitpid(definitions->cleaner, NULL, __WALL) < 0 && errno == EINTR)
        continue;
    close_fd(&definitions->fd);
}
