#include "trend/files.h"

#include <dirent.h>
#include <sys/stat.h>

#include "lib/buffer.h"
#include "lib/map.h"

struct walk {
    trend_file_fn *visit;
    void *context;
    struct map seen;
};

static struct perfrig_error *visit_path(struct walk *walk, const char *path, bool is_given);

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static struct perfrig_error *cannot_read(struct walk *walk, const char *path, bool is_given)
{
    if (is_given || is_system_trouble(errno))
        return error_errno(PERFRIG_BAD_INPUT, errno, "cannot read %s", path);
    return walk->visit(walk->context, path, strerror(errno));
}

static struct perfrig_error *visit_folder(struct walk *walk, const char *folder, bool is_given)
{
    LOCAL_BUFFER(path);
    struct perfrig_error *error = NULL;
    struct dirent **entries;
    int count = scandir(folder, &entries, is_visible, versionsort);

    if (count < 0)
        return cannot_read(walk, folder, is_given);
    for (int i = 0; i < count; i++) {
        buffer_clear(&path);
        buffer_printf(&path, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                      entries[i]->d_name);
        if (!error)
            error = path.failed ? error_no_memory() : visit_path(walk, path.data, false);
        free(entries[i]);
    }
    free(entries);
    return error;
}

static struct perfrig_error *visit_path(struct walk *walk, const char *path, bool is_given)
{
    struct stat file;

    if (stat(path, &file))
        return cannot_read(walk, path, is_given);

    uint64_t identity[] = {file.st_dev, file.st_ino};
    void **seen = map_slot(&walk->seen, identity, sizeof(identity));

    TRY_ALLOC(seen);
    if (*seen)
        return NULL;
    *seen = walk;
    if (S_ISDIR(file.st_mode))
        return visit_folder(walk, path, is_given);
    /* Opening a FIFO that happens to lie in the folder would wait for ever. */
    return walk->visit(walk->context, path,
                       is_given || S_ISREG(file.st_mode) ? NULL : "not a regular file");
}

struct perfrig_error *trend_visit_files(const string_list *paths, trend_file_fn *visit,
                                        void *context)
{
    struct walk walk = {.visit = visit, .context = context};
    struct perfrig_error *error = NULL;

    for (size_t i = 0; !error && i < paths->count; i++)
        error = visit_path(&walk, paths->items[i], true);
    map_free(&walk.seen);
    return error;
}
