/* Writes a plugin's project from the templates. */
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/install.h"
#include "cli/plugin/commands.h"
#include "lib/file.h"
#include "plugin/output/destination.h"

#define LONGEST_NAME 64
#define LARGEST_TEMPLATE ((size_t)1 << 20)
#define LETTERS "abcdefghijklmnopqrstuvwxyz"

struct project {
    const char *kind;
    const char *name;
    const char *folder;
    struct arena arena;
};

struct project_file {
    struct destination destination;
    struct buffer text;
};

static struct perfrig_error *check_names(const struct project *project)
{
    const char *name = project->name;

    if (strcmp(project->kind, "pmu") != 0 && strcmp(project->kind, "sink") != 0)
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "'%s' is not a kind of plugin", project->kind),
            "give pmu for a backend, which counts, or sink, which writes results");
    if (!strspn(name, LETTERS) || name[strspn(name, LETTERS "0123456789_-")] ||
        strlen(name) > LONGEST_NAME)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' cannot name a plugin", name),
                            "use up to %d lower-case letters, digits, _ and -, a letter first",
                            LONGEST_NAME);
    return *project->folder ? NULL : error_new(PERFRIG_BAD_INPUT, "the folder's name is empty");
}

static struct perfrig_error *check_name_is_free(struct project *project)
{
    char plugins[PATH_MAX];

    TRY(install_folder(INSTALL_PLUGINS, plugins));

    const char *path =
        arena_printf(&project->arena, "%s/%s-%s.so", plugins, project->kind, project->name);
    TRY_ALLOC(path);
    if (access(path, F_OK))
        return NULL;
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "a plugin named '%s' would hide %s", project->name, path),
        "choose another name");
}

static void fill_in(const struct project *project, const char *pattern, struct buffer *text)
{
    static const char kind[] = "@KIND@", name[] = "@NAME@";

    while (*pattern) {
        bool is_kind = starts_with(pattern, kind);

        if (is_kind || starts_with(pattern, name)) {
            buffer_puts(text, is_kind ? project->kind : project->name);
            pattern += strlen(is_kind ? kind : name);
        } else {
            buffer_append(text, pattern++, 1);
        }
    }
}

static struct perfrig_error *prepare(struct project *project, const char *pattern, const char *name,
                                     struct project_file *file)
{
    LOCAL_BUFFER(contents);
    char templates[PATH_MAX];

    TRY_ALLOC(pattern && name);
    TRY(install_folder(INSTALL_TEMPLATES, templates));

    const char *from = arena_printf(&project->arena, "%s/%s", templates, pattern);
    const char *to = arena_printf(&project->arena, "%s/%s", project->folder, name);
    TRY_ALLOC(from && to);
    TRY(destination_find(to, &file->destination));
    if (file->destination.exists)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s already exists", to),
                            "give a new folder");

    int code = file_read(from, LARGEST_TEMPLATE, &contents);
    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s", from);
    fill_in(project, contents.data, &file->text);
    TRY_ALLOC(!file->text.failed);
    return NULL;
}

static struct perfrig_error *create(const struct project_file *file)
{
    const struct destination *destination = &file->destination;
    int code = destination_make_folders(destination);

    if (code)
        return destination_error(destination, code);

    int fd = open(destination->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return destination_error(destination, errno);
    code = file_write_all(fd, file->text.data, file->text.length);
    if (close(fd) && !code)
        code = errno;
    if (!code)
        return NULL;
    unlink(destination->path);
    return destination_error(destination, code);
}

static void put_shell_word(const char *word)
{
    if (!word[strspn(word, LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./")]) {
        fputs(word, stdout);
        return;
    }
    putchar('\'');
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", stdout);
        else
            putchar(iscntrl((unsigned char)*word) ? '?' : *word);
    }
    putchar('\'');
}

static struct perfrig_error *show_next_steps(const struct project *project)
{
    char pkgconfig[PATH_MAX];

    TRY(install_folder(INSTALL_PKGCONFIG, pkgconfig));
    printf("Wrote %s-%s.c and meson.build. To build, test and use the plugin:\n\n  cd ",
           project->kind, project->name);
    put_shell_word(project->folder);
    fputs("\n  PKG_CONFIG_PATH=", stdout);
    put_shell_word(pkgconfig);
    fputs(" meson setup build\n  meson test -C build\n  PERFRIG_PLUGIN_PATH=build perfrig run ",
          stdout);
    if (!strcmp(project->kind, "pmu"))
        printf("-e %s/forks/ -- sh -c 'ls | wc'\n", project->name);
    else
        printf("-o %s -- true\n", project->name);
    return NULL;
}

static struct perfrig_error *write_project(struct project *project, struct project_file *source,
                                           struct project_file *build)
{
    struct arena *arena = &project->arena;

    TRY(check_names(project));
    TRY(check_name_is_free(project));
    TRY(prepare(project, arena_printf(arena, "%s.c", project->kind),
                arena_printf(arena, "%s-%s.c", project->kind, project->name), source));
    TRY(prepare(project, "meson.build.in", "meson.build", build));
    TRY(create(source));

    struct perfrig_error *error = create(build);
    if (error)
        unlink(source->destination.path);
    return error ? error : show_next_steps(project);
}

struct perfrig_error *plugin_new(const char *kind, const char *name, const char *folder)
{
    struct project project = {.kind = kind, .name = name, .folder = folder};
    struct project_file source = {0}, build = {0};
    struct perfrig_error *error = write_project(&project, &source, &build);

    buffer_free(&source.text);
    buffer_free(&build.text);
    arena_free(&project.arena);
    return error;
}
