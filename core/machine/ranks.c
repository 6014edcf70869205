#include "machine/ranks.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "lib/file.h"

#define COMMAND_LINE_LIMIT 65536

/* -1 unless the variable holds a number that fits. */
static int32_t number_from(const char *variable)
{
    const char *text = getenv(variable);
    char *end;

    if (!text || !isdigit((unsigned char)text[0]))
        return -1;

    unsigned long long number = strtoull(text, &end, 10);
    return *end || number > INT32_MAX ? -1 : (int32_t)number;
}

static int32_t either_number(const char *variable, const char *other)
{
    int32_t number = number_from(variable);

    return number >= 0 ? number : number_from(other);
}

/*
 * Slurm also calls a batch script or an interactive shell task 0. Those have no step, or one with
 * a special number near 2^32.
 */
static int32_t slurm_step(void)
{
    return either_number("SLURM_STEP_ID", "SLURM_STEPID");
}

static int32_t slurm_rank(void)
{
    int32_t rank = number_from("SLURM_PROCID");

    return slurm_step() >= 0 || rank > 0 ? rank : -1;
}

struct rank rank_find(void)
{
    /* MPI launchers come first: inside an allocation, Slurm's variables describe their daemons. */
    static const struct {
        const char *rank, *count, *local;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"},
        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"},
        {"PMIX_RANK", "PMIX_SIZE", "PMIX_LOCAL_RANK"},
    };
    int32_t rank = -1, count = -1, local = -1;

    for (size_t i = 0; rank < 0 && i < ARRAY_LENGTH(launchers); i++) {
        if ((rank = number_from(launchers[i].rank)) >= 0) {
            count = number_from(launchers[i].count);
            local = number_from(launchers[i].local);
        }
    }
    if (rank < 0)
        rank = slurm_rank();
    if (rank >= 0 && rank == slurm_rank()) {
        count = count >= 0 ? count : either_number("SLURM_STEP_NUM_TASKS", "SLURM_NTASKS");
        local = local >= 0 ? local : number_from("SLURM_LOCALID");
    }
    return (struct rank){rank, local, count > rank ? (uint32_t)count : 0};
}

/* MPICH names no launch, but the daemon behind PMI_FD was told at which port mpiexec listens. */
static bool name_by_daemon(char name[static LAUNCH_NAME_SIZE])
{
    static const char option[] = "\0--control-port";
    LOCAL_BUFFER(words);
    struct ucred daemon;
    socklen_t size = sizeof(daemon);
    int fd = number_from("PMI_FD");
    char path[32];

    if (fd < 0 || getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &size))
        return false;
    snprintf(path, sizeof(path), "/proc/%d/cmdline", daemon.pid);
    if (file_read(path, COMMAND_LINE_LIMIT, &words))
        return false;

    const char *found = memmem(buffer_text(&words), words.length, option, sizeof(option));
    if (found)
        snprintf(name, LAUNCH_NAME_SIZE, "mpich:%s", found + sizeof(option));
    return found;
}

void rank_name_launch(char name[static LAUNCH_NAME_SIZE])
{
    const char *pmix = getenv("PMIX_NAMESPACE"), *job = getenv("SLURM_JOB_ID");

    name[0] = '\0';
    if (name_by_daemon(name))
        return;
    if (pmix)
        snprintf(name, LAUNCH_NAME_SIZE, "pmix:%s", pmix);
    else if (job && slurm_step() >= 0)
        snprintf(name, LAUNCH_NAME_SIZE, "slurm:%s.%d", job, slurm_step());
}

/* FNV-1a. A socket's name is too short for the texts themselves. */
static uint64_t digest(const char *text)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash;
}

/* An abstract socket's name is a lock that needs no shared folder and never outlives its owner. */
struct perfrig_error *rank_claim(const char *what, int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char launch[LAUNCH_NAME_SIZE];

    rank_name_launch(launch);
    if (!launch[0])
        snprintf(launch, sizeof(launch), "parent:%d", getppid());
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "perfrig.%u.%" PRIx64 ".%" PRIx64,
             getuid(), digest(launch), digest(what));
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && !bind(*fd, (const struct sockaddr *)&address, sizeof(address)))
        return NULL;

    int code = errno;
    close_fd(fd);
    if (code == EADDRINUSE)
        return NULL;
    return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot agree with the other ranks who counts");
}
