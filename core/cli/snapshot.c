#include "cli/snapshot.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/file.h"

#define FILE_LIMIT ((size_t)16 << 20)

/* Snapshots go into bug reports, so they hold no host name, mounts or processes. */
static const char *const patterns[] = {
    PERFRIG_PMU_FOLDER "/*/{type,cpumask,cpus,allowed,identifier}",
    PERFRIG_PMU_FOLDER "/*/{format,events,caps}/*",
    MACHINE_CPUS "/{online,present,possible}",
    MACHINE_CPUS "/cpu[0-9]*/topology/{physical_package_id,die_id,core_id,thread_siblings_list}",
    MACHINE_CPUS "/cpu[0-9]*/regs/identification/midr_el1",
    "/sys/class/msr/*/dev",
    "/sys/kernel/tracing/events/*/*/id",
    "/proc/cpuinfo",
    "/proc/sys/kernel/{osrelease,arch,nmi_watchdog,perf_event_*}",
    "/proc/sys/abi/sve_default_vector_length",
};

/* Makes every folder that the path names before its last slash. Returns 0 or an errno. */
static int make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        int code = mkdir(path, 0777) ? errno : 0;
        *slash = '/';
        if (code && code != EEXIST)
            return code;
    }
    return 0;
}

static int write_new_file(char *path, const struct buffer *contents)
{
    int code = make_folders(path);
    int fd = code ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return code ?: errno;
    code = file_write_all(fd, contents->data, contents->length);
    return close(fd) && !code ? errno : code;
}

static struct perfrig_error *copy_file(const char *folder, const char *source)
{
    CLEANUP(buffer_free) struct buffer contents = {0}, path = {0};
    int code = file_read(source, FILE_LIMIT, &contents);

    buffer_printf(&path, "%s%s", folder, source);
    TRY_ALLOC(!path.failed && !contents.failed);
    /* What this user cannot read is absent for their plans too. */
    if (code)
        return NULL;
    code = write_new_file(path.data, &contents);
    return code ? error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot write %s", path.data) : NULL;
}

static struct perfrig_error *require_empty(const char *folder)
{
    DIR *entries = opendir(folder);
    size_t count = 0;

    if (!entries && errno == ENOENT && folder[0])
        return NULL;
    if (!entries)
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot put a snapshot in '%s'", folder);
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
    closedir(entries);
    if (!count)
        return NULL;
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' is not empty", folder),
                        "name a new folder, so that nothing in it passes for this machine's");
}

struct perfrig_error *snapshot_write(const char *folder)
{
    TRY(require_empty(folder));
    for (size_t i = 0; i < ARRAY_LENGTH(patterns); i++) {
        CLEANUP(globfree) glob_t found = {0};

        TRY_ALLOC(glob(patterns[i], GLOB_BRACE | GLOB_NOSORT, NULL, &found) != GLOB_NOSPACE);
        for (size_t j = 0; j < found.gl_pathc; j++)
            TRY(copy_file(folder, found.gl_pathv[j]));
    }
    return NULL;
}
