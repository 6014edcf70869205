#include "job/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/install.h"
#include "job/reader.h"
#include "job/section.h"
#include "job/values.h"
#include "lib/file.h"

#define DEFAULT_JOB "quickstart"

struct job_file {
    dev_t device;
    ino_t inode;
    bool is_open; /* its includes are being read */
};

static bool is_file(const char *path)
{
    struct stat status;

    return !stat(path, &status) && !S_ISDIR(status.st_mode);
}

static struct perfrig_error *installed_path(struct arena *arena, const char *name,
                                            const char **path)
{
    char folder[PATH_MAX];
    const char *dot = strrchr(name, '.');

    TRY(install_folder(INSTALL_JOBS, folder));
    TRY_ALLOC(*path = arena_printf(arena, "%s/%s%s", folder, name, dot ? "" : ".ini"));
    return NULL;
}

static struct perfrig_error *no_such_job(const char *name)
{
    struct perfrig_error *error = bad_input("there is no job file or installed job '%s'", name);
    struct spelling spelling = {.word = name};
    char path[PATH_MAX];
    struct perfrig_error *no_folder = install_folder(INSTALL_JOBS, path);
    DIR *folder = no_folder ? NULL : opendir(path);

    error_free(no_folder);
    for (struct dirent *item; folder && (item = readdir(folder));) {
        item->d_name[strcspn(item->d_name, ".")] = '\0';
        spelling_offer(&spelling, item->d_name);
    }
    if (folder)
        closedir(folder);
    error_remedy(error, "see 'perfrig list jobs'; to measure a program, put -- before it");
    return text_suggest(error, &spelling);
}

/* Gives NULL for a file that was read before: two files may both build on a third. */
static struct perfrig_error *note_file(struct arena *arena, struct job_files *files,
                                       const char *path, const struct stat *status,
                                       struct job_file **file)
{
    *file = NULL;
    VEC_FOREACH (seen, &files->seen)
        if ((*seen)->device == status->st_dev && (*seen)->inode == status->st_ino)
            return (*seen)->is_open ? bad_input("%s includes itself, in a cycle", path) : NULL;
    if (files->depth > JOB_INCLUDE_DEPTH)
        return bad_input("includes are nested more than %d deep", JOB_INCLUDE_DEPTH);
    if (files->seen.count == JOB_FILES)
        return bad_input("the job has more than %d files", JOB_FILES);
    TRY_ALLOC((*file = ARENA_NEW(arena, struct job_file)) && VEC_PUSH(arena, &files->seen, *file));
    TRY_ALLOC((path = arena_strdup(arena, path)) && VEC_PUSH(arena, &files->paths, path));
    **file = (struct job_file){status->st_dev, status->st_ino, true};
    return NULL;
}

static struct perfrig_error *parse_file(struct document *document, struct job_files *files,
                                        const char *path, struct job_file **file)
{
    LOCAL_BUFFER(text);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;

    if (fd < 0 || fstat(fd, &status))
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot read %s", path);
    TRY(note_file(document->arena, files, path, &status, file));
    if (!*file)
        return NULL;

    int code = file_read_fd(fd, JOB_FILE_BYTES, &text);
    if (code == EFBIG)
        return error_remedy(bad_input("%s is larger than %d MiB, the limit for a job file", path,
                                      JOB_FILE_BYTES >> 20),
                            "to measure a program, put -- before it");
    if (code)
        return error_errno(PERFRIG_BAD_INPUT, code, "cannot read %s", path);
    return document_read_text(document, path, &text);
}

static struct perfrig_error *read_file(struct document *document, struct job_files *files,
                                       const char *path)
{
    struct job_file *file = NULL;

    TRY(parse_file(document, files, path, &file));
    if (!file)
        return NULL;
    files->depth++;
    TRY(document_include(document, files));
    files->depth--;
    file->is_open = false;
    return NULL;
}

/* A bare name that is no file where it should be may be that of an installed job. */
static struct perfrig_error *find_file(struct arena *arena, const char *name, const char **path)
{
    const char *installed = NULL;

    if (strchr(name, '/') || is_file(*path))
        return NULL;
    TRY(installed_path(arena, name, &installed));
    if (is_file(installed))
        *path = installed;
    return NULL;
}

static struct perfrig_error *include_entry(struct document *base, struct job_files *files,
                                           const struct entry *entry)
{
    struct builder builder = {.arena = base->arena, .entry = entry};
    string_list names = {0}, paths = {0};

    TRY(builder_items(&builder, entry, &names));
    for (size_t i = 0; i < names.count; i++) {
        struct document included = {.arena = base->arena};

        TRY(value_folder(&builder, entry->key, names.items[i], &paths));
        TRY(find_file(base->arena, names.items[i], &paths.items[i]));
        TRY(read_file(&included, files, paths.items[i]));
        TRY(document_merge(base, &included, false));
    }
    return NULL;
}

struct perfrig_error *document_include(struct document *document, struct job_files *files)
{
    struct section *run = document_first(document, KIND_RUN);
    struct document base = {.arena = document->arena};

    if (!run || !section_get(run, "include"))
        return NULL;
    VEC_FOREACH (entry, &run->entries)
        if (!strcmp(entry->name, "include"))
            TRY(error_at(include_entry(&base, files, entry), entry->place));
    section_remove(run, "include");
    TRY(document_merge(&base, document, true));
    *document = base;
    return NULL;
}

struct perfrig_error *document_read_file(struct document *document, struct job_files *files,
                                         const char *path)
{
    TRY(find_file(document->arena, path, &path));
    if (!strchr(path, '/') && access(path, F_OK))
        return no_such_job(path);
    TRY(read_file(document, files, path));
    /* Running the defaults instead would hide a file that was cut short or never written. */
    if (!document->sections.count)
        return error_remedy(bad_input("%s holds no section", path),
                            "see 'man perfrig-job', or start from the job " DEFAULT_JOB);
    return NULL;
}

struct perfrig_error *document_add_default_events(struct document *document)
{
    struct document defaults = {.arena = document->arena};
    struct job_files files = {0};
    const char *path = NULL;

    if (document_first(document, KIND_GROUP) || document_first(document, KIND_EVENT))
        return NULL;
    TRY(installed_path(document->arena, DEFAULT_JOB, &path));
    TRY(error_context(read_file(&defaults, &files, path), "the default events"));
    VEC_FOREACH (each, &defaults.sections) {
        enum kind_id kind = (*each)->kind;

        if ((kind == KIND_EVENT || kind == KIND_GROUP || kind == KIND_METRIC) &&
            !document_find(document, kind, (*each)->name))
            TRY(document_add(document, **each, NULL));
    }
    return NULL;
}
