#include "cli/inventory.h"

#include <dirent.h>
#include <fnmatch.h>
#include <string.h>

#include "base/install.h"
#include "lib/file.h"

#define LINE_WIDTH 80
#define PATTERN_SIZE 256
#define JOB_SIZE_LIMIT (1 << 20)

struct perfrig_error *inventory_open(struct cli *cli, string_list settings,
                                     struct inventory *inventory)
{
    *inventory = (struct inventory){.cli = cli, .services.notices = &cli->notices};
    inventory->request = (struct job_request){.settings = settings, .sysroot = cli->sysroot};
    TRY(job_load(&inventory->request, &cli->notices, &inventory->job));
    inventory->services.job = inventory->job;
    TRY(machine_open(cli->sysroot, &inventory->services.machine));
    return registry_open(&inventory->services, &inventory->registry);
}

void inventory_close(struct inventory *inventory)
{
    if (inventory->registry)
        registry_close(inventory->registry);
    machine_close(inventory->services.machine);
    job_free(inventory->job);
}

struct collector {
    struct inventory *inventory;
    const struct backend *backend;
};

static struct perfrig_error *collect(void *context, const struct perfrig_listing *listing)
{
    const struct collector *collector = context;
    struct arena *arena = &collector->inventory->cli->arena;
    struct listed_event event = {.backend = collector->backend};

    if (!listing->spec)
        return error_new(PERFRIG_UNAVAILABLE, "it lists an event without a name");
    TRY_ALLOC(event.spec = arena_strdup(arena, listing->spec));
    TRY_ALLOC(event.description = arena_strdup(arena, listing->description ?: ""));
    if (listing->unavailable)
        TRY_ALLOC(event.unavailable = arena_strdup(arena, listing->unavailable));
    TRY_ALLOC(VEC_PUSH(arena, &collector->inventory->events, event));
    return NULL;
}

static struct perfrig_error *list_backend(struct inventory *inventory, struct plugin_info *plugin)
{
    struct collector collector = {inventory, NULL};
    struct perfrig_error *error =
        registry_backend(inventory->registry, plugin->name, &collector.backend);

    if (!error && collector.backend)
        error = collector.backend->calls.list(collector.backend->self, collect, &collector);
    if (!error || error == error_no_memory())
        return error;
    plugin->unavailable = arena_strdup(&inventory->cli->arena, error->cause);
    error_free(error);
    TRY_ALLOC(plugin->unavailable);
    return NULL;
}

struct perfrig_error *inventory_find_events(struct inventory *inventory)
{
    TRY(catalog_list(inventory->registry, &inventory->plugins));
    VEC_FOREACH (plugin, &inventory->plugins)
        if (plugin->kind == PERFRIG_PLUGIN_PMU && !plugin->unavailable)
            TRY(list_backend(inventory, plugin));
    return NULL;
}

static struct perfrig_error *add_job(struct inventory *inventory, const char *folder,
                                     const char *file)
{
    LOCAL_BUFFER(contents);
    LOCAL_BUFFER(comment);
    struct arena *arena = &inventory->cli->arena;
    struct listed_job job = {.name = arena_strndup(arena, file, strlen(file) - strlen(".ini")),
                             .path = arena_printf(arena, "%s/%s", folder, file)};

    TRY_ALLOC(job.name && job.path);

    int code = file_read(job.path, JOB_SIZE_LIMIT, &contents);
    if (code)
        return error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s", job.path);
    for (const char *line = buffer_text(&contents); *line == '#'; line += *line == '\n') {
        line += line[1] == ' ' ? 2 : 1;
        buffer_printf(&comment, "%.*s\n", (int)strcspn(line, "\r\n"), line);
        line = strchrnul(line, '\n');
    }
    TRY_ALLOC(!comment.failed && (job.comment = arena_strdup(arena, buffer_text(&comment))) &&
              VEC_PUSH(arena, &inventory->jobs, job));
    return NULL;
}

static int is_job_file(const struct dirent *entry)
{
    const char *suffix = strrchr(entry->d_name, '.');

    return suffix && entry->d_name[0] != '.' && !strcmp(suffix, ".ini");
}

struct perfrig_error *inventory_find_jobs(struct inventory *inventory)
{
    struct perfrig_error *error = NULL;
    struct dirent **entries;
    char folder[PATH_MAX];

    TRY(install_folder(INSTALL_JOBS, folder));

    int count = scandir(folder, &entries, is_job_file, versionsort);
    if (count < 0)
        return error_errno(PERFRIG_SYSTEM_ERROR, errno, "cannot list the jobs in %s", folder);
    for (int i = 0; i < count; i++) {
        if (!error)
            error = add_job(inventory, folder, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return error;
}

bool inventory_matches(struct inventory *inventory, const char *text, const char *pattern)
{
    char anywhere[PATTERN_SIZE];
    bool matches = strcasestr(text, pattern) ||
                   (snprintf(anywhere, sizeof(anywhere), "*%s*", pattern) < PATTERN_SIZE &&
                    strpbrk(pattern, "*?") && !fnmatch(anywhere, text, FNM_CASEFOLD));

    inventory->has_match |= matches;
    return matches;
}

json_t *inventory_text(const char *text)
{
    if (!text)
        return json_null();

    json_t *string = json_string(text);
    AUTO_FREE char *plain = string ? NULL : strdup(text);

    if (!plain)
        return string;
    for (char *byte = plain; *byte; byte++)
        if (*byte & 0x80)
            *byte = '?';
    return json_string(plain);
}

json_t *inventory_texts(const string_list *texts)
{
    json_t *array = json_array();

    VEC_FOREACH (text, texts) {
        if (json_array_append_new(array, inventory_text(*text))) {
            json_decref(array);
            return NULL;
        }
    }
    return array;
}

void inventory_put_row(const char *name, size_t width, const char *text)
{
    fputs("  ", stdout);
    cli_put_text(name, stdout);
    fputs(*text ? " " : "", stdout);
    cli_put_column(text, strlen(name) + 3, width + 4, stdout);
}

void inventory_put_line(int indent, const char *label, const char *text)
{
    if (!text)
        return;
    printf("%*s%s", indent, "", label);
    cli_put_wrapped(text, (size_t)indent + strlen(label), (size_t)indent + 2, stdout);
    putchar('\n');
}

void inventory_put_names(int indent, const string_list *names, size_t limit)
{
    const string_list shown = {.items = names->items, .count = MIN(names->count, limit)};
    size_t column = 0, width = MIN(cli_width(stdout) ?: LINE_WIDTH, (size_t)LINE_WIDTH);

    VEC_FOREACH (name, &shown) {
        bool fits = column && column + strlen(*name) + strlen(", ,") <= width;

        if (column)
            fputs(fits ? ", " : ",\n", stdout);
        column = strlen(*name) + (fits ? column + 2 : (size_t)indent);
        printf("%*s", fits ? 0 : indent, "");
        cli_put_text(*name, stdout);
    }
    if (column)
        putchar('\n');
    if (names->count > limit)
        printf("%*sand %zu more\n", indent, "", names->count - limit);
}
