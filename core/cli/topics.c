#include "cli/topics.h"

const char *topic_form(const struct topic *topic)
{
    static const char *const forms[] = {
        [PERFRIG_OPTION_TEXT] = "TEXT", [PERFRIG_OPTION_BOOL] = "yes|no",
        [PERFRIG_OPTION_INTEGER] = "N", [PERFRIG_OPTION_DURATION] = "DURATION",
        [PERFRIG_OPTION_SIZE] = "SIZE",
    };

    if (topic->key)
        return topic->key->form;
    return option_type(topic->option) == PERFRIG_OPTION_CHOICE ? topic->option->choices
                                                               : forms[option_type(topic->option)];
}

/* `owner` goes before the name in the full name; it may be NULL. */
static struct perfrig_error *add(struct arena *arena, topic_list *topics, const char *owner,
                                 struct topic topic)
{
    topic.full_name = owner ? arena_printf(arena, "%s.%s", owner, topic.name) : topic.name;
    TRY_ALLOC(topic.full_name && VEC_PUSH(arena, topics, topic));
    return NULL;
}

static struct perfrig_error *add_section(struct arena *arena, topic_list *topics, enum kind_id kind)
{
    const char *name = job_kinds[kind].name;

    TRY(add(arena, topics, NULL, (struct topic){TOPIC_SECTION, name, .section = kind}));
    for (const struct key *key = job_kinds[kind].keys; key->name; key++)
        if (kind_has_key(kind, key))
            TRY(add(arena, topics, name,
                    (struct topic){TOPIC_KEY, key->name, .section = kind, .key = key}));
    return NULL;
}

static struct perfrig_error *add_plugin(struct arena *arena, topic_list *topics,
                                        const struct plugin_info *plugin)
{
    /* Of two with one name, jobs get the first. */
    VEC_FOREACH (topic, topics)
        if (topic->kind == TOPIC_PLUGIN && topic->plugin->kind == plugin->kind &&
            !strcmp(topic->name, plugin->name))
            return NULL;
    TRY(add(arena, topics, plugin_kind_name(plugin->kind),
            (struct topic){TOPIC_PLUGIN, plugin->name, .plugin = plugin}));

    const char *owner = topics->items[topics->count - 1].full_name;
    VEC_FOREACH (option, &plugin->options)
        TRY(add(arena, topics, owner,
                (struct topic){TOPIC_OPTION, option->name, .plugin = plugin, .option = option}));
    return NULL;
}

struct perfrig_error *topics_find(struct inventory *inventory, topic_list *topics)
{
    struct arena *arena = &inventory->cli->arena;

    TRY(inventory_find_jobs(inventory));
    TRY(catalog_list(inventory->registry, &inventory->plugins));
    for (const struct cli_command *const *command = inventory->cli->commands; *command; command++)
        TRY(add(arena, topics, NULL,
                (struct topic){TOPIC_COMMAND, (*command)->name, .command = *command}));
    VEC_FOREACH (job, &inventory->jobs)
        TRY(add(arena, topics, "job", (struct topic){TOPIC_JOB, job->name, .job = job}));
    for (enum kind_id kind = 0; kind < KIND_COUNT; kind++)
        TRY(add_section(arena, topics, kind));
    VEC_FOREACH (plugin, &inventory->plugins)
        TRY(add_plugin(arena, topics, plugin));
    return NULL;
}
