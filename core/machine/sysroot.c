#include "machine/sysroot.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "lib/file.h"

#define FILE_LIMIT ((size_t)16 << 20)

static bool has_folder(const struct machine *machine, const char *path)
{
    char full[PATH_MAX];
    struct stat status;

    return machine_path(machine, path, full) && !stat(full, &status) && S_ISDIR(status.st_mode);
}

static struct perfrig_error *set_root(struct machine *machine, const char *sysroot)
{
    TRY_ALLOC(machine->root = arena_printf(&machine->arena, "%s/", sysroot));
    if (access(sysroot, X_OK))
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot use '%s' as a sysroot", sysroot);
    if (has_folder(machine, "sys") || has_folder(machine, "proc"))
        return NULL;
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "the sysroot '%s' holds neither sys/ nor proc/", sysroot),
        "`perfrig doctor --snapshot DIR` writes one");
}

struct perfrig_error *machine_open(const char *sysroot, struct machine **opened)
{
    struct machine *machine = malloc(sizeof(*machine));

    TRY_ALLOC(machine);
    *machine = (struct machine){.root = "", .lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP};

    struct perfrig_error *error = sysroot ? set_root(machine, sysroot) : NULL;
    if (error)
        machine_close(machine);
    *opened = error ? NULL : machine;
    return error;
}

void machine_close(struct machine *machine)
{
    if (!machine)
        return;
    map_free(&machine->texts);
    map_free(&machine->pmus);
    arena_free(&machine->arena);
    free(machine);
}

bool machine_is_live(const struct machine *machine)
{
    return !machine->root[0];
}

bool machine_path(const struct machine *machine, const char *path, char full[static PATH_MAX])
{
    if (snprintf(full, PATH_MAX, "%s%s", machine->root, path) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

static struct perfrig_error *keep_text(struct machine *machine, const struct buffer *contents,
                                       const char **text)
{
    MACHINE_LOCK(machine);
    size_t length = contents->length;

    if (length && contents->data[length - 1] == '\n')
        length--;

    void **slot = map_slot(&machine->texts, buffer_text(contents), length);
    TRY_ALLOC(slot);
    if (!*slot)
        TRY_ALLOC(*slot = arena_strndup(&machine->arena, buffer_text(contents), length));
    *text = *slot;
    return NULL;
}

struct perfrig_error *machine_read_file(struct machine *machine, const char *path,
                                        const char **text)
{
    struct buffer contents = {0};
    struct perfrig_error *error = NULL;
    char full[PATH_MAX];
    int code = machine_path(machine, path, full) ? file_read(full, FILE_LIMIT, &contents) : errno;

    *text = NULL;
    if (!code)
        error = keep_text(machine, &contents, text);
    else if (is_system_trouble(code))
        error = error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s", path);
    buffer_free(&contents);
    errno = code;
    return error;
}

static PRINTF(3, 0) struct perfrig_error *read_formatted(struct machine *machine, const char **text,
                                                         const char *format, va_list args)
{
    char path[PATH_MAX];

    *text = NULL;
    if (vsnprintf(path, sizeof(path), format, args) >= PATH_MAX)
        return NULL;
    return machine_read_file(machine, path, text);
}

struct perfrig_error *machine_readf(struct machine *machine, const char **text, const char *format,
                                    ...)
{
    va_list args;

    va_start(args, format);
    struct perfrig_error *error = read_formatted(machine, text, format, args);
    va_end(args);
    return error;
}

struct perfrig_error *machine_read_number(struct machine *machine, long *number, const char *format,
                                          ...)
{
    const char *text;
    va_list args;

    va_start(args, format);
    struct perfrig_error *error = read_formatted(machine, &text, format, args);
    va_end(args);
    if (text && isdigit((unsigned char)text[text[0] == '-']))
        *number = strtol(text, NULL, 10);
    return error;
}

static int is_not_dots(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

struct perfrig_error *machine_list_folder(struct machine *machine, const char *path,
                                          perfrig_name_fn visit, void *context)
{
    struct perfrig_error *error = NULL;
    struct dirent **entries = NULL;
    char full[PATH_MAX];

    if (!machine_path(machine, path, full))
        return NULL;

    int count = scandir(full, &entries, is_not_dots, versionsort);
    if (count < 0 && is_system_trouble(errno))
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot list %s", path);
    for (int i = 0; i < count; i++) {
        if (!error)
            error = visit(context, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}
