/* perfrig list: events, metrics, PMUs, plugins or ready jobs. */
#include <string.h>

#include "base/install.h"
#include "cli/list_metrics.h"
#include "lib/spelling.h"

#define EVENT_COLUMN 28
#define NAME_COLUMN 18

struct listing {
    struct inventory inventory;
    struct arena *arena;
    const char *filter; /* "" for all */
    json_t *items;      /* NULL for text */
};

static bool is_wanted(struct listing *listing, const char *name)
{
    return inventory_matches(&listing->inventory, name, listing->filter);
}

static struct perfrig_error *add_item(struct listing *listing, json_t *item)
{
    TRY_ALLOC(!json_array_append_new(listing->items, item));
    return NULL;
}

static bool is_wanted_event(struct listing *listing, const struct listed_event *event)
{
    return is_wanted(listing, event->spec) || is_wanted(listing, event->description);
}

/* Those that a backend lacks come after the rest, under their reasons. */
static struct perfrig_error *put_missing_events(struct listing *listing, struct listed_event *first,
                                                const struct listed_event *end)
{
    for (; first < end; first++) {
        const char *reason = first->unavailable;
        string_list names = {0};

        for (struct listed_event *event = first; reason && event < end; event++) {
            if (!event->unavailable || strcmp(event->unavailable, reason) != 0)
                continue;
            event->unavailable = NULL;
            if (is_wanted_event(listing, event))
                TRY_ALLOC(VEC_PUSH(listing->arena, &names, event->spec));
        }
        inventory_put_line(2, "unavailable: ", names.count ? reason : NULL);
        inventory_put_names(4, &names, listing->filter[0] ? SIZE_MAX : MISSING_SHOWN);
    }
    return NULL;
}

static struct perfrig_error *put_events(struct listing *listing)
{
    struct listed_event *events = listing->inventory.events.items;
    size_t count = listing->inventory.events.count;

    for (size_t first = 0, end = 0; first < count; first = end) {
        bool has_heading = false;

        for (; end < count && events[end].backend == events[first].backend; end++) {
            if (!is_wanted_event(listing, &events[end]))
                continue;
            inventory_put_line(0, "backend ", has_heading ? NULL : events[end].backend->name);
            has_heading = true;
            if (!events[end].unavailable)
                inventory_put_row(events[end].spec, EVENT_COLUMN, events[end].description);
        }
        TRY(put_missing_events(listing, events + first, events + end));
    }
    return NULL;
}

static struct perfrig_error *list_events(struct listing *listing)
{
    TRY(inventory_find_events(&listing->inventory));
    VEC_FOREACH (plugin, &listing->inventory.plugins)
        if (plugin->kind == PERFRIG_PLUGIN_PMU && plugin->unavailable)
            notices_warn(&listing->inventory.cli->notices, "%s is left out: %s", plugin->path,
                         plugin->unavailable);
    if (!listing->items)
        return put_events(listing);
    VEC_FOREACH (event, &listing->inventory.events)
        if (is_wanted_event(listing, event))
            TRY(add_item(listing, json_pack("{so so so sb so}", "name", inventory_text(event->spec),
                                            "backend", inventory_text(event->backend->name),
                                            "description", inventory_text(event->description),
                                            "available", !event->unavailable, "reason",
                                            inventory_text(event->unavailable))));
    return NULL;
}

struct names {
    struct arena *arena;
    string_list list;
};

/* Names with a dot describe an event: its scale, unit and so on. */
static struct perfrig_error *keep_name(void *context, const char *name)
{
    struct names *names = context;

    if (!strchr(name, '.'))
        TRY_ALLOC((name = arena_strdup(names->arena, name)) &&
                  VEC_PUSH(names->arena, &names->list, name));
    return NULL;
}

static struct perfrig_error *read_names(struct listing *listing, const char *pmu,
                                        const char *folder, struct names *names)
{
    const char *path = arena_printf(listing->arena, PERFRIG_PMU_FOLDER "/%s/%s", pmu, folder);

    TRY_ALLOC(path);
    *names = (struct names){.arena = listing->arena};
    return machine_list_folder(listing->inventory.services.machine, path, keep_name, names);
}

static struct perfrig_error *list_pmu(void *context, const char *name)
{
    struct listing *listing = context;
    const struct perfrig_sysfs_pmu *pmu;
    struct names terms = {0}, events = {0};

    TRY(machine_pmu(listing->inventory.services.machine, name, &pmu));
    if (!pmu || !is_wanted(listing, name))
        return NULL;
    TRY(read_names(listing, name, "format", &terms));
    TRY(read_names(listing, name, "events", &events));
    if (listing->items)
        return add_item(listing,
                        json_pack("{so sI so so so so}", "name", inventory_text(name), "type",
                                  (json_int_t)pmu->type, "cpumask", inventory_text(pmu->cpumask),
                                  "cpus", inventory_text(pmu->cpus), "terms",
                                  inventory_texts(&terms.list), "events",
                                  inventory_texts(&events.list)));

    cli_put_text(name, stdout);
    printf(" (type %u)\n", pmu->type);
    inventory_put_line(2, "machine-wide, read on CPUs ", pmu->cpumask);
    inventory_put_line(2, "on CPUs ", pmu->cpus);
    inventory_put_line(2, "terms:", terms.list.count ? "" : NULL);
    inventory_put_names(4, &terms.list, SIZE_MAX);
    inventory_put_line(2, "events:", events.list.count ? "" : NULL);
    inventory_put_names(4, &events.list, SIZE_MAX);
    return NULL;
}

static struct perfrig_error *list_pmus(struct listing *listing)
{
    return machine_list_folder(listing->inventory.services.machine, PERFRIG_PMU_FOLDER, list_pmu,
                               listing);
}

static const char *kind_name(const struct plugin_info *plugin)
{
    return plugin->kind == PERFRIG_PLUGIN_PMU ? "pmu" : "sink";
}

static json_t *choices_json(const char *choices)
{
    json_t *list = choices ? json_array() : json_null();

    for (const char *word = choices; word && *word; word += *word == '|') {
        size_t length = strcspn(word, "|");
        AUTO_FREE char *text = strndup(word, length);

        if (!text || json_array_append_new(list, inventory_text(text))) {
            json_decref(list);
            return NULL;
        }
        word += length;
    }
    return list;
}

static json_t *options_json(const struct plugin_info *plugin)
{
    json_t *options = json_array();

    VEC_FOREACH (option, &plugin->options) {
        json_t *item =
            json_pack("{so ss so so so sb}", "name", inventory_text(option->name), "type",
                      catalog_option_type(option), "default", inventory_text(option->fallback),
                      "choices", choices_json(option->choices), "help",
                      inventory_text(option->help), "required", option_is_required(option));

        if (json_array_append_new(options, item)) {
            json_decref(options);
            return NULL;
        }
    }
    return options;
}

static struct perfrig_error *put_plugin(struct listing *listing, const struct plugin_info *plugin)
{
    const char *heading =
        arena_printf(listing->arena, "%s %s %s%s%s", kind_name(plugin), plugin->name,
                     plugin->version, plugin->description[0] ? ": " : "", plugin->description);

    TRY_ALLOC(heading);
    inventory_put_line(0, "", heading);
    inventory_put_line(2, "", plugin->path);
    inventory_put_line(2, "unavailable: ", plugin->unavailable);
    inventory_put_line(2, "remedy: ", plugin->remedy);
    VEC_FOREACH (option, &plugin->options) {
        const char *usage = arena_printf(listing->arena, "%s = %s%s%s%s", option->name,
                                         option->choices ?: catalog_option_type(option),
                                         option->fallback             ? " (default "
                                         : option_is_required(option) ? " (required)"
                                                                      : "",
                                         option->fallback ?: "", option->fallback ? ")" : "");

        TRY_ALLOC(usage);
        inventory_put_line(2, "", usage);
        inventory_put_line(6, "", option->help);
    }
    return NULL;
}

static struct perfrig_error *list_plugins(struct listing *listing)
{
    TRY(catalog_list(listing->inventory.registry, &listing->inventory.plugins));
    VEC_FOREACH (plugin, &listing->inventory.plugins) {
        if (!is_wanted(listing, plugin->name))
            continue;
        if (!listing->items) {
            TRY(put_plugin(listing, plugin));
            continue;
        }
        TRY(add_item(listing, json_pack("{so ss so so so so sb so so}", "name",
                                        inventory_text(plugin->name), "kind", kind_name(plugin),
                                        "version", inventory_text(plugin->version), "description",
                                        inventory_text(plugin->description), "path",
                                        inventory_text(plugin->path), "options",
                                        options_json(plugin), "available", !plugin->unavailable,
                                        "reason", inventory_text(plugin->unavailable), "remedy",
                                        inventory_text(plugin->remedy))));
    }
    return NULL;
}

static struct perfrig_error *list_jobs(struct listing *listing)
{
    char folder[PATH_MAX];

    TRY(install_folder(INSTALL_JOBS, folder));
    TRY(inventory_find_jobs(&listing->inventory));
    inventory_put_line(0, "for `perfrig run NAME`, from ", listing->items ? NULL : folder);
    VEC_FOREACH (job, &listing->inventory.jobs) {
        const char *line = arena_strndup(listing->arena, job->comment, strcspn(job->comment, "\n"));

        TRY_ALLOC(line);
        if (!is_wanted(listing, job->name))
            continue;
        if (listing->items)
            TRY(add_item(listing,
                         json_pack("{so so so}", "name", inventory_text(job->name), "description",
                                   inventory_text(line), "path", inventory_text(job->path))));
        else
            inventory_put_row(job->name, NAME_COLUMN, line);
    }
    return NULL;
}

static struct perfrig_error *list_formulas(struct listing *listing)
{
    return list_metrics(&listing->inventory, listing->filter, listing->items);
}

static const struct topic {
    const char *name;
    struct perfrig_error *(*list)(struct listing *listing);
} topics[] = {
    {"events", list_events},   {"metrics", list_formulas}, {"pmus", list_pmus},
    {"plugins", list_plugins}, {"jobs", list_jobs},
};

static struct perfrig_error *list_topic(struct cli *cli, const struct topic *topic)
{
    struct listing listing = {.arena = &cli->arena,
                              .filter = cli->operands.count > 1 ? cli->operands.items[1] : ""};

    if (cli->json)
        TRY_ALLOC(listing.items = json_array());

    struct perfrig_error *error =
        inventory_open(cli, cli->request.settings, &listing.inventory) ?: topic->list(&listing);
    inventory_close(&listing.inventory);
    if (!error && !cli->json && *listing.filter && !listing.inventory.has_match)
        notices_warn(&cli->notices, "no %s match '%s'; `perfrig list %s` shows them all",
                     topic->name, listing.filter, topic->name);
    if (!error && cli->json)
        return cli_put_json(json_pack("{so}", topic->name, listing.items));
    json_decref(listing.items);
    return error;
}

static struct perfrig_error *run_list(struct cli *cli)
{
    struct spelling spelling = {.word = cli->operands.count ? cli->operands.items[0] : "events"};

    for (size_t i = 0; i < ARRAY_LENGTH(topics); i++) {
        if (!strcmp(spelling.word, topics[i].name))
            return list_topic(cli, &topics[i]);
        spelling_offer(&spelling, topics[i].name);
    }

    struct perfrig_error *error = error_new(
        PERFRIG_BAD_INPUT, "cannot list '%s': there are events, metrics, pmus, plugins and jobs",
        spelling.word);
    if (spelling.best[0])
        return error_remedy(error, "did you mean `perfrig list %s`?", spelling.best);
    return error_remedy(error, "`perfrig list events %s` searches the events", spelling.word);
}

const struct cli_command cli_list = {
    .name = "list",
    .usage = "[events|metrics|pmus|plugins|jobs [PATTERN]] [-s pmu.NAME.KEY=VALUE] [--json] "
             "[--sysroot DIR]",
    .summary = "show the events, metrics, PMUs, plugins or ready jobs that there are",
    .details = "Without a topic it lists events, and why this machine lacks those that it does.\n"
               "PATTERN keeps what contains it in its name or description; * and ? are wildcards.",
    .options = CLI_SETTINGS | CLI_JSON | CLI_SYSROOT,
    .max_operands = 2,
    .run = run_list,
};
