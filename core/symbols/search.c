/* Finds the very file that was mapped. Any place may be tried, since every find is checked. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "lib/clock.h"
#include "lib/file.h"
#include "symbols/internal.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct search {
    struct symbols *symbols;
    struct dso *dso;
    bool wants_debug_file;
    bool is_trusted;     /* the user named the place */
    int trouble;         /* an errno, which matters unless the file is found after all */
    const char *failure; /* the first but for absence */
    int fd;
    struct elf_facts facts;
    struct found_file file;
};

int open_regular_file(const char *path, struct stat *status)
{
    if (stat(path, status))
        return -1;

    int fd = S_ISREG(status->st_mode) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -2;
    if (fd >= 0 && fstat(fd, status))
        close_fd(&fd);
    if (fd == -2)
        errno = ENOENT;
    return MAX(fd, -1);
}

static bool is_on_recorded_device(const struct identity *identity, const struct stat *status)
{
    return status->st_dev == makedev(identity->major, identity->minor);
}

static bool has_recorded_inode(const struct identity *identity, int fd, const struct stat *status)
{
    long generation = 0;

    if (status->st_ino != identity->inode)
        return false;
    /* Overlays and subvolumes show stat a device of their own, and the recording another. */
    if (!is_on_recorded_device(identity, status))
        return major(status->st_dev) == 0;
    /* A rebuilt file often gets the inode that its predecessor has just freed. */
    return !identity->generation || ioctl(fd, FS_IOC_GETVERSION, &generation) ||
           (uint32_t)generation == (uint32_t)identity->generation;
}

/* Why this is not, or may not be, the file that was mapped; NULL if it is. */
static const char *objection(const struct search *search, int fd)
{
    const struct dso *dso = search->dso;
    const struct identity *identity = &dso->identity;
    const struct stat *status = &search->file.status;
    bool is_this_host = search->symbols->run.is_this_host;

    if (identity->build_id.length) {
        if (!build_id_equal(&identity->build_id, &search->facts.build_id))
            return "the file's build id differs from the recording's";
        /* perf lists the build ids of whatever files have those paths when it ends. */
        if (identity->inode && is_this_host && !search->is_trusted &&
            is_on_recorded_device(identity, status) &&
            timespec_ns(status->st_ctim) < search->symbols->run.written_unix_ns &&
            !has_recorded_inode(identity, fd, status))
            return "the file was replaced during the recording";
        return NULL;
    }
    if (search->is_trusted)
        return NULL;
    if (!is_this_host || !identity->inode)
        return "the recording has no build id to check the file by (symfs=/ trusts it)";
    if (!has_recorded_inode(identity, fd, status))
        return "the file has been replaced since it was mapped";
    return NULL;
}

/* Since 1970; UINT64_MAX if there is no telling. */
static uint64_t time_of_mapping(const struct run_facts *run, const struct found_file *file,
                                const struct region *region)
{
    uint64_t time_ns = run->epoch_unix_ns + region->time_ns;
    /* The file was there when it was mapped. If that seems untrue, the clocks have drifted apart.
     */
    bool is_credible = run->is_clock_exact || (file->born_unix_ns && file->born_unix_ns <= time_ns);

    return region->time_ns && is_credible ? time_ns : UINT64_MAX;
}

const char *search_doubt(const struct run_facts *run, const struct dso *dso,
                         const struct region *region)
{
    const struct found_file *file = &dso->files[0];
    /* cp -p puts the time of modification back. The other one cannot be, but deleting changes it.
     */
    uint64_t changed_ns =
        timespec_ns(file->status.st_nlink ? file->status.st_ctim : file->status.st_mtim);
    uint64_t mapped_ns = time_of_mapping(run, file, region);

    if (!dso->identity.inode || file->is_trusted || !run->is_this_host || file->is_injected)
        return NULL;
    if (!dso->identity.build_id.length)
        return changed_ns > MIN(mapped_ns, run->written_unix_ns ?: UINT64_MAX)
                   ? "the file has been changed since it was mapped (symfs=/ trusts it)"
                   : NULL;

    /* perf listed this id when it ended, so only a change before then matters. It also makes a
     * hard link to the file in its cache then, which counts as a change of the inode. */
    if (file->status.st_nlink > 1)
        changed_ns = timespec_ns(file->status.st_mtim);
    return changed_ns > mapped_ns && changed_ns - mapped_ns > most_drift_ns(run, region->time_ns) &&
                   changed_ns < run->written_unix_ns
               ? "the file was changed during the recording"
               : NULL;
}

static uint64_t time_of_birth(int fd)
{
    struct statx status;

    if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
        return 0;
    return (uint64_t)status.stx_btime.tv_sec * NS_PER_S + status.stx_btime.tv_nsec;
}

static const char *debug_objection(const struct search *search, int fd)
{
    const struct dso *dso = search->dso;
    const struct build_id *id = dso->facts ? &dso->facts->build_id : &dso->identity.build_id;
    uint32_t checksum;

    if (!id->length && dso->facts &&
        (search->symbols->elf->checksum(fd, &checksum) || checksum != dso->facts->debug_checksum))
        return "the debug file's checksum differs";
    if (id->length && !build_id_equal(id, &search->facts.build_id))
        return "the debug file's build id differs";
    return search->facts.has_symtab || search->facts.has_lines ? NULL : "it is stripped";
}

/* Leaves search->file.path set if it is the file. Otherwise it may say why not. */
static const char *examine(struct search *search, const char *path, int fd)
{
    int code = fd < 0 ? errno : search->symbols->elf->facts(fd, &search->facts);

    if (is_system_trouble(code))
        search->trouble = code;
    if (code == ENOENT || code == ENOTDIR || (fd < 0 && starts_with(path, "/proc/")))
        return NULL;
    if (code == EACCES)
        return "there is no permission to read the file";
    if (code)
        return code == ENOEXEC ? "it is not an ELF file" : "the file cannot be read";

    const char *failure =
        search->wants_debug_file ? debug_objection(search, fd) : objection(search, fd);
    if (failure || (!search->wants_debug_file && !search->facts.segment_count))
        return failure;
    if (!(search->file.path = arena_strdup(&search->symbols->arena, path)))
        search->trouble = ENOMEM;
    search->file.born_unix_ns = time_of_birth(fd);
    search->file.is_trusted = search->is_trusted;
    search->file.is_injected = dso_is_injected(search->dso->path);
    search->file.has_lines = search->facts.has_lines;
    search->file.has_debug_frame = search->facts.has_debug_frame;
    return NULL;
}

/* Does nothing once the file has been found. */
static PRINTF(2, 3) void try_path(struct search *search, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;

    va_start(args, format);
    int length = vsnprintf(path, sizeof(path), format, args);
    va_end(args);
    if (search->fd >= 0 || length < 0 || length >= PATH_MAX)
        return;

    search->fd = open_regular_file(path, &search->file.status);

    const char *failure = examine(search, path, search->fd);
    if (!search->file.path)
        close_fd(&search->fd);
    if (!search->failure)
        search->failure = failure;
}

static void to_hex(const struct build_id *id, char hex[static BUILD_ID_SIZE * 2 + 1])
{
    for (size_t i = 0; i < id->length; i++)
        snprintf(hex + i * 2, 3, "%02x", id->bytes[i]);
}

/* The kernel maps the same vdso into every process, so ours can stand in. */
static struct perfrig_error *copy_own_vdso(struct symbols *symbols)
{
    LOCAL_BUFFER(maps);
    uintptr_t start = getauxval(AT_SYSINFO_EHDR);
    char prefix[32];

    if (symbols->vdso_fd >= 0 || !start)
        return NULL;

    TRY(check_reading(file_read("/proc/self/maps", SIZE_MAX, &maps), "/proc/self/maps"));
    snprintf(prefix, sizeof(prefix), "\n%08" PRIxPTR "-", start);

    const char *line = strstr(buffer_text(&maps), prefix);
    uintptr_t end = line ? strtoull(line + strlen(prefix), NULL, 16) : 0;
    if (end <= start)
        return NULL;
    symbols->vdso_fd = memfd_create("vdso", MFD_CLOEXEC);

    int code = symbols->vdso_fd < 0
                   ? errno
                   : file_write_all(symbols->vdso_fd, (const void *)start, end - start);
    if (code)
        close_fd(&symbols->vdso_fd);
    return check_reading(code, "the vdso");
}

static struct perfrig_error *search_vdso(struct search *search)
{
    struct symbols *symbols = search->symbols;

    TRY(copy_own_vdso(symbols));
    search->is_trusted = symbols->run.is_this_host && symbols->run.is_this_release &&
                         search->dso->identity.is_32_bit == (sizeof(void *) == 4);
    try_path(search, "/proc/self/fd/%d", symbols->vdso_fd);
    search->failure = "it is the vdso of another kernel, or of a process of another word size";
    return NULL;
}

static void search_symfs(struct search *search, const char *symfs)
{
    const struct dso *dso = search->dso;
    char hex[BUILD_ID_SIZE * 2 + 1] = "";

    search->is_trusted = true;
    try_path(search, "%s/%s", symfs, dso->path);
    to_hex(&dso->identity.build_id, hex);
    if (*hex) {
        try_path(search, "%s/%s", symfs, basename(dso->path));
        /* The layouts of perf's cache, and of debuginfod's. */
        try_path(search, "%s/.build-id/%.2s/%s/%s", symfs, hex, hex + 2,
                 dso->kind == DSO_VDSO ? "vdso" : "elf");
        try_path(search, "%s/%s/executable", symfs, hex);
    }
    search->is_trusted = false;
}

static void search_servers(struct search *search, const struct build_id *id)
{
    struct symbols *symbols = search->symbols;
    AUTO_FREE char *path = NULL;

    if (search->fd >= 0 || !symbols->debuginfod || !id->length)
        return;

    int code = symbols->debuginfod->fetch(id, search->wants_debug_file, &path);
    if (!code)
        try_path(search, "%s", path);
    else if (code != ENOENT && symbols->notices)
        notices_warn(symbols->notices, "debuginfod could not fetch a file: %s", strerror(code));
}

static struct perfrig_error *conclude(struct search *search, int *fd)
{
    struct dso *dso = search->dso;

    *fd = search->fd;
    if (*fd < 0)
        return check_reading(search->trouble, dso->path);
    if (!dso->files)
        TRY_ALLOC(dso->files = ARENA_ARRAY(&search->symbols->arena, struct found_file, 2));
    dso->files[search->wants_debug_file] = search->file;
    return NULL;
}

struct perfrig_error *search_binary(struct symbols *symbols, struct dso *dso, int32_t pid,
                                    const struct region *region, int *fd)
{
    struct search search = {.symbols = symbols, .dso = dso, .fd = -1};

    if (symbols->symfs)
        search_symfs(&search, symbols->symfs);
    if (dso->kind == DSO_VDSO && search.fd < 0) {
        TRY(search_vdso(&search));
    } else if (dso->path[0] == '/') {
        try_path(&search, "%s", dso->path);
        /* While the process lives, these reach into its container, and to a deleted file. */
        if (symbols->run.is_this_host) {
            try_path(&search, "/proc/%d/root%s", pid, dso->path);
            try_path(&search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, region->start,
                     region->end);
            /* Only root may follow those. */
            if (is_memfd(dso->path))
                try_path(&search, "/proc/%d/exe", pid);
        }
    }
    search_servers(&search, &dso->identity.build_id);
    TRY(conclude(&search, fd));
    if (*fd >= 0) {
        TRY_ALLOC(dso->facts = arena_copy(&symbols->arena, &search.facts, sizeof(search.facts)));
        dso->failure = NULL;
    } else if (is_memfd(dso->path)) {
        dso->failure = "it was run from memory, and its process has ended (symfs can give a copy)";
    } else if (search.failure) {
        dso->failure = search.failure;
    } else {
        dso->failure = dso->path[0] == '/' ? "the file was not found" : "it is not a file";
    }
    return NULL;
}

static void search_debug_root(struct search *search, const char *root, const char *hex)
{
    const struct dso *dso = search->dso;
    int folder = basename(dso->path) - dso->path;

    if (*hex)
        try_path(search, "%s" DEBUG_FOLDER "/.build-id/%.2s/%s.debug", root, hex, hex + 2);
    if (dso->facts && dso->facts->debug_link[0]) {
        const char *link = dso->facts->debug_link;

        try_path(search, "%s%.*s%s", root, folder, dso->path, link);
        try_path(search, "%s%.*s.debug/%s", root, folder, dso->path, link);
        try_path(search, "%s" DEBUG_FOLDER "%.*s%s", root, folder, dso->path, link);
    }
}

struct perfrig_error *search_debug_file(struct symbols *symbols, struct dso *dso, int32_t pid,
                                        int *fd, struct elf_facts *facts)
{
    struct search search = {.symbols = symbols, .dso = dso, .wants_debug_file = true, .fd = -1};
    const struct build_id *id = dso->facts ? &dso->facts->build_id : &dso->identity.build_id;
    char hex[BUILD_ID_SIZE * 2 + 1] = "", root[32];

    to_hex(id, hex);
    if (symbols->symfs)
        search_debug_root(&search, symbols->symfs, hex);
    if (symbols->symfs && *hex) {
        try_path(&search, "%s/.build-id/%.2s/%s.debug", symbols->symfs, hex, hex + 2);
        try_path(&search, "%s/.build-id/%.2s/%s/debug", symbols->symfs, hex, hex + 2);
        try_path(&search, "%s/%s/debuginfo", symbols->symfs, hex);
        if (dso->kind == DSO_KERNEL)
            try_path(&search, "%s/vmlinux", symbols->symfs);
    }
    search_debug_root(&search, "", hex);
    if (symbols->run.is_this_host && dso->kind == DSO_FILE) {
        snprintf(root, sizeof(root), "/proc/%d/root", pid);
        search_debug_root(&search, root, hex);
    }
    search_servers(&search, id);
    *facts = search.facts;
    return conclude(&search, fd);
}

struct perfrig_error *search_again(const struct found_file *file, int *fd)
{
    struct stat status;

    *fd = open_regular_file(file->path, &status);
    if (*fd < 0)
        return check_reading(errno, file->path);
    if (!is_unchanged(&file->status, &status))
        close_fd(fd);
    return NULL;
}
