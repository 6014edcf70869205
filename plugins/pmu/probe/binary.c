#include "binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define LIBRARY_FOLDERS "{/usr/local,/usr,}/{lib/*-linux-gnu*,lib64,lib}"
#define DEBUG_FOLDER "/usr/lib/debug/.build-id"

static struct perfrig_error *find_command(struct binary *binary, const char *name)
{
    for (const char *at = getenv("PATH") ?: ""; *at && !binary->path; at += *at == ':') {
        int length = (int)strcspn(at, ":");
        const char *path = arena_printf(binary->arena, "%.*s/%s", length, at, name);

        TRY_ALLOC(binary->host, path);
        if (length && !access(path, X_OK))
            binary->path = path;
        at += length;
    }
    return NULL;
}

/* `libc` is libc.so.6: the file without a version is for the linker, and often a script. */
static struct perfrig_error *find_library(struct binary *binary, const char *name)
{
    CLEANUP(globfree) glob_t found = {0};
    const char *pattern = arena_printf(binary->arena, LIBRARY_FOLDERS "/%s%s", name,
                                       strstr(name, ".so") ? "" : ".so.[0-9]*");
    struct stat first, other;

    TRY_ALLOC(binary->host, pattern);

    int code = strpbrk(name, "*?[{\\") ? GLOB_NOMATCH : glob(pattern, GLOB_BRACE, NULL, &found);
    TRY_ALLOC(binary->host, code != GLOB_NOSPACE);
    if (code || stat(found.gl_pathv[0], &first))
        return NULL;
    for (size_t i = 1; i < found.gl_pathc; i++)
        if (!stat(found.gl_pathv[i], &other) &&
            (other.st_ino != first.st_ino || other.st_dev != first.st_dev))
            return binary->host->error(
                binary->host, PERFRIG_BAD_INPUT, "give the path that ldd shows for the program",
                "'%s' could mean %s or %s", name, found.gl_pathv[0], found.gl_pathv[i]);
    TRY_ALLOC(binary->host, binary->path = arena_strdup(binary->arena, found.gl_pathv[0]));
    return NULL;
}

static struct perfrig_error *find_file(struct binary *binary, const char *name)
{
    if (!strchr(name, '/'))
        TRY(find_command(binary, name));
    if (!strchr(name, '/') && !binary->path)
        TRY(find_library(binary, name));
    binary->path = binary->path ?: name;
    return NULL;
}

static void open_debug_file(struct binary *binary)
{
    const void *bytes;
    ssize_t size = dwelf_elf_gnu_build_id(binary->elf, &bytes);
    char digits[2 * 64 + 1], path[sizeof(DEBUG_FOLDER "//.debug") + sizeof(digits)];

    if (size < 2 || size > 64)
        return;
    for (ssize_t i = 0; i < size; i++)
        snprintf(digits + 2 * i, 3, "%02x", ((const unsigned char *)bytes)[i]);
    snprintf(path, sizeof(path), DEBUG_FOLDER "/%.2s/%s.debug", digits, digits + 2);
    if ((binary->debug_fd = open(path, O_RDONLY | O_CLOEXEC)) >= 0)
        binary->debug = elf_begin(binary->debug_fd, ELF_C_READ_MMAP, NULL);
}

struct perfrig_error *binary_open(struct binary *binary, const char *name)
{
    const struct perfrig_host *host = binary->host;
    struct stat status;
    GElf_Ehdr header;

    TRY(find_file(binary, name));
    /* Opening a device or a FIFO could have effects, or wait for ever. */
    if (stat(binary->path, &status) ||
        (S_ISREG(status.st_mode) && (binary->fd = open(binary->path, O_RDONLY | O_CLOEXEC)) < 0))
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "give the path of a program or library, from the folder that perfrig "
                           "runs in",
                           "cannot open %s: %s", name, strerror(errno));
    elf_version(EV_CURRENT);
    if (binary->fd >= 0)
        binary->elf = elf_begin(binary->fd, ELF_C_READ_MMAP, NULL);
    if (!binary->elf || !gelf_getehdr(binary->elf, &header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return host->error(host, PERFRIG_BAD_INPUT, "for a script, probe its interpreter",
                           "%s is no ELF program or library", binary->path);
    open_debug_file(binary);
    return NULL;
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    elf_end(binary->debug);
    close_fd(&binary->fd);
    close_fd(&binary->debug_fd);
}

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(binary->elf, &names))
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));)
        if (gelf_getshdr(section, header) &&
            !strcmp(elf_strptr(binary->elf, names, header->sh_name) ?: "", name))
            return section;
    return NULL;
}

bool binary_offset(const struct binary *binary, uint64_t address, uint64_t size, uint32_t flags,
                   uint64_t *offset)
{
    size_t file_size = 0;
    GElf_Phdr segment;

    elf_rawfile(binary->elf, &file_size);
    for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
        uint64_t inside = address - segment.p_vaddr;

        if (segment.p_type != PT_LOAD || (segment.p_flags & flags) != flags ||
            inside >= segment.p_filesz || size > segment.p_filesz - inside)
            continue;
        *offset = segment.p_offset + inside;
        return *offset < file_size && size <= file_size - *offset;
    }
    return false;
}

struct perfrig_error *binary_add_site(const struct binary *binary, uint64_t address,
                                      uint64_t semaphore, struct sites *sites)
{
    const struct perfrig_host *host = binary->host;
    struct site site = {0};

    if (!binary_offset(binary, address, 1, PF_X, &site.offset) ||
        (semaphore && !binary_offset(binary, semaphore, 2, PF_W, &site.semaphore)))
        return host->error(host, PERFRIG_BAD_INPUT, "name the file that is run, not its debug file",
                           "%s does not hold the code that it describes", binary->path);
    VEC_FOREACH (known, &sites->all)
        if (known->offset == site.offset)
            return NULL;
    if (sites->all.count == MOST_SITES)
        return host->error(host, PERFRIG_BAD_INPUT, "narrow the pattern",
                           "it would need more than %d probes", MOST_SITES);
    TRY_ALLOC(host, VEC_PUSH(binary->arena, &sites->all, site));
    return NULL;
}
