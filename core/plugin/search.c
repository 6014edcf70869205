#include "plugin/search.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "base/install.h"
#include "lib/spelling.h"
#include "plugin/options.h"
#include "plugin/trust.h"

static struct perfrig_error *add_folder(struct search *search, const char *text, size_t length)
{
    /* To a shell an empty entry is the current folder, which is never searched unasked. */
    if (!length)
        return NULL;

    const char *folder = arena_strndup(search->arena, text, length);
    TRY_ALLOC(folder);
    VEC_FOREACH (earlier, &search->folders)
        if (!strcmp(*earlier, folder))
            return NULL;
    TRY_ALLOC(VEC_PUSH(search->arena, &search->folders, folder));
    return NULL;
}

static struct perfrig_error *add_users_folders(struct search *search, const struct job *job,
                                               struct notices *notices)
{
    const char *list = getenv("PERFRIG_PLUGIN_PATH");

    if (trust_is_elevated()) {
        if ((list && *list) || (job && job->run.plugin_path.count))
            notices_warn(notices, "a setuid or setcap perfrig loads only installed plugins, so "
                                  "plugin_path and PERFRIG_PLUGIN_PATH are ignored");
        return NULL;
    }
    if (job)
        VEC_FOREACH (folder, &job->run.plugin_path)
            TRY(add_folder(search, *folder, strlen(*folder)));
    while (list && *list) {
        size_t length = strcspn(list, ":");

        TRY(add_folder(search, list, length));
        list += length + (list[length] == ':');
    }
    return NULL;
}

struct perfrig_error *search_init(struct search *search, struct arena *arena, const struct job *job,
                                  struct notices *notices)
{
    char installed[PATH_MAX];

    *search = (struct search){.arena = arena};
    TRY(add_users_folders(search, job, notices));
    TRY(install_folder(INSTALL_PLUGINS, installed));
    return add_folder(search, installed, strlen(installed));
}

struct perfrig_error *search_find(const struct search *search, enum perfrig_plugin_kind kind,
                                  const char *name, const char **path)
{
    LOCAL_BUFFER(candidate);
    struct stat status;

    *path = NULL;
    if (strchr(name, '/'))
        return NULL;
    VEC_FOREACH (folder, &search->folders) {
        buffer_clear(&candidate);
        buffer_printf(&candidate, "%s/%s-%s.so", *folder, plugin_kind_name(kind), name);
        TRY_ALLOC(!candidate.failed);
        /* A broken link is found and refused, rather than passed over for another plugin. */
        if (!lstat(candidate.data, &status)) {
            TRY_ALLOC(*path = arena_strdup(search->arena, candidate.data));
            break;
        }
    }
    return NULL;
}

static struct perfrig_error *add_file(const struct search *search, const char *kind,
                                      const char *folder, const char *entry,
                                      plugin_file_list *files)
{
    size_t start = strlen(kind) + 1;
    size_t length = strlen(entry);

    if (length <= start + 3 || strncmp(entry, kind, start - 1) != 0 || entry[start - 1] != '-' ||
        strcmp(entry + length - 3, ".so") != 0)
        return NULL;

    struct plugin_file file = {
        .name = arena_strndup(search->arena, entry + start, length - start - 3),
        .path = arena_printf(search->arena, "%s/%s", folder, entry),
    };
    TRY_ALLOC(file.name && file.path && VEC_PUSH(search->arena, files, file));
    return NULL;
}

struct perfrig_error *search_list(const struct search *search, enum perfrig_plugin_kind kind,
                                  plugin_file_list *files)
{
    VEC_FOREACH (folder, &search->folders) {
        struct perfrig_error *error = NULL;
        struct dirent **entries = NULL;
        int count = scandir(*folder, &entries, NULL, versionsort);

        TRY_ALLOC(count >= 0 || errno != ENOMEM);
        for (int i = 0; i < count; i++) {
            if (!error)
                error =
                    add_file(search, plugin_kind_name(kind), *folder, entries[i]->d_name, files);
            free(entries[i]);
        }
        free(entries);
        TRY(error);
    }
    return NULL;
}

static void describe_folders(const struct search *search, struct buffer *text)
{
    VEC_FOREACH (folder, &search->folders) {
        buffer_printf(text, "%s%s", folder == search->folders.items ? "" : ", ", *folder);
        if (access(*folder, X_OK))
            buffer_printf(text, " (%m)");
    }
}

static struct perfrig_error *no_such_plugin(const struct search *search,
                                            enum perfrig_plugin_kind kind, const char *type)
{
    LOCAL_BUFFER(folders);
    struct spelling spelling = {.word = type};
    plugin_file_list files = {0};

    TRY(search_list(search, kind, &files));
    VEC_FOREACH (file, &files)
        spelling_offer(&spelling, file->name);

    struct perfrig_error *error =
        error_new(PERFRIG_BAD_INPUT, "unknown %s type '%s'", plugin_kind_name(kind), type);
    if (spelling.best[0])
        return error_remedy(error, "did you mean '%s'?", spelling.best);
    describe_folders(search, &folders);
    return error_remedy(error, "there is no %s-%s.so in %s; `perfrig list plugins` shows the rest",
                        plugin_kind_name(kind), type, buffer_text(&folders));
}

struct perfrig_error *search_require(const struct search *search, enum perfrig_plugin_kind kind,
                                     const char *type, const char **path)
{
    TRY(search_find(search, kind, type, path));
    if (*path)
        return NULL;

    AUTO_FREE char *lower = strdup(type);
    TRY_ALLOC(lower);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    TRY(search_find(search, kind, lower, path));
    return *path ? NULL : no_such_plugin(search, kind, type);
}
