#include "cli/inventory.h"

#include <fnmatch.h>
#include <string.h>

#define LINE_WIDTH 80
#define PATTERN_SIZE 256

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

bool inventory_matches(const char *text, const char *pattern)
{
    char anywhere[PATTERN_SIZE];

    return strcasestr(text, pattern) ||
           (snprintf(anywhere, sizeof(anywhere), "*%s*", pattern) < PATTERN_SIZE &&
            strpbrk(pattern, "*?") && !fnmatch(anywhere, text, FNM_CASEFOLD));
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
    if (text[0])
        printf("%*s", (int)(width - MIN(width, strlen(name)) + 2), "");
    cli_put_text(text, stdout);
    putchar('\n');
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
    size_t column = 0;

    VEC_FOREACH (name, &shown) {
        bool fits = column && column + strlen(*name) + strlen(", ,") <= LINE_WIDTH;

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
