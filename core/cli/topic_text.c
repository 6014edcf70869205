#include "cli/topic_text.h"

#include "cli/arguments.h"

/* Prints the text as a line, and empties it. */
static struct perfrig_error *put_line(int indent, struct buffer *text)
{
    TRY_ALLOC(!text->failed);
    printf("%*s", indent, "");
    cli_put_wrapped(buffer_text(text), (size_t)indent, (size_t)indent, stdout);
    putchar('\n');
    buffer_clear(text);
    return NULL;
}

/* The blanks let a long list of choices be broken into lines. */
static void add_form(struct buffer *text, const char *form)
{
    for (; *form; form++)
        if (*form == '|')
            buffer_puts(text, " | ");
        else
            buffer_putc(text, *form);
}

static void add_rules(struct buffer *text, const struct key *key)
{
    if (key->flags & KEY_SPLITS)
        buffer_puts(text, " It takes a list, with commas.");
    else if (key->flags & KEY_REPEATS)
        buffer_puts(text, " It may be given several times.");
    if (key->rival)
        buffer_printf(
            text, key->flags & KEY_REQUIRED ? " Either it or `%s` is required." : " Not with `%s`.",
            key->rival);
    else if (key->flags & KEY_REQUIRED)
        buffer_puts(text, " Required.");
}

static struct perfrig_error *put_setting(const struct topic *topic, const char *name, int indent)
{
    const char *fallback = topic->key ? topic->key->fallback : topic->option->fallback;
    LOCAL_BUFFER(text);

    buffer_printf(&text, "%s = ", name);
    add_form(&text, topic_form(topic));
    if (topic->option && option_is_required(topic->option))
        buffer_puts(&text, "  (required)");
    if (fallback)
        buffer_printf(&text, "  (default: %s)", fallback);
    TRY(put_line(indent, &text));
    buffer_puts(&text, topic->key ? topic->key->help : topic->option->help ?: "");
    if (topic->key)
        add_rules(&text, topic->key);
    return text.length || text.failed ? put_line(indent + 4, &text) : NULL;
}

static struct perfrig_error *put_members(const topic_list *topics, const struct topic *owner)
{
    const struct topic *end = topics->items + topics->count;

    for (const struct topic *each = owner + 1; each < end && topic_is_setting(each); each++) {
        if (each == owner + 1)
            putchar('\n');
        TRY(put_setting(each, each->name, 2));
    }
    putchar('\n');
    return NULL;
}

static struct perfrig_error *put_section(const topic_list *topics, const struct topic *topic)
{
    const struct kind *kind = &job_kinds[topic->section];
    LOCAL_BUFFER(text);

    buffer_printf(&text, "[%s%s]: a section of a job file. %s", kind->name,
                  topic->section == KIND_RUN ? "" : " NAME", kind->help);
    TRY(put_line(0, &text));
    TRY(put_members(topics, topic));
    buffer_printf(&text, "On the command line, write `-s %s.KEY=VALUE`", kind->name);
    if (topic->section != KIND_RUN)
        buffer_printf(&text, " for the job's only such section, or else `-s %s.NAME.KEY=VALUE`",
                      kind->name);
    buffer_putc(&text, '.');
    return put_line(0, &text);
}

static struct perfrig_error *put_plugin(const topic_list *topics, const struct topic *topic)
{
    const struct plugin_info *plugin = topic->plugin;
    bool is_sink = plugin->kind == PERFRIG_PLUGIN_SINK;
    LOCAL_BUFFER(text);

    buffer_printf(&text, "%s %s: %s", is_sink ? "sink" : "backend", plugin->name,
                  *plugin->description ? plugin->description : plugin->path);
    TRY(put_line(0, &text));
    inventory_put_line(2, "unavailable: ", plugin->unavailable);
    inventory_put_line(2, "remedy: ", plugin->remedy);
    TRY(put_members(topics, topic));
    if (is_sink)
        buffer_printf(&text,
                      "Choose it with `-o %s[:PATH]`, or with a section `[sink %s]`, which also "
                      "takes the keys of `perfrig help sink`.",
                      plugin->name, plugin->name);
    else
        buffer_printf(&text, "`perfrig list events` shows its events. Its section is `[pmu %s]`.",
                      plugin->name);
    if (plugin->options.count)
        buffer_printf(&text, " On the command line, write `-s %s.KEY=VALUE`.", topic->full_name);
    return put_line(0, &text);
}

static struct perfrig_error *put_job(const struct listed_job *job)
{
    LOCAL_BUFFER(text);

    buffer_printf(&text, "job %s: %s", job->name, job->comment);
    TRY_ALLOC(!text.failed);
    cli_put_paragraphs(buffer_text(&text), stdout);
    putchar('\n');
    buffer_clear(&text);
    buffer_printf(&text, "`perfrig plan %s` shows what it measures here. Its file is %s", job->name,
                  job->path);
    return put_line(0, &text);
}

struct perfrig_error *topic_describe(const topic_list *topics, const struct topic *topic)
{
    switch (topic->kind) {
    case TOPIC_COMMAND:
        arguments_describe(topic->command);
        return NULL;
    case TOPIC_JOB:
        return put_job(topic->job);
    case TOPIC_SECTION:
        return put_section(topics, topic);
    case TOPIC_PLUGIN:
        return put_plugin(topics, topic);
    default:
        return put_setting(topic, topic->full_name, 0);
    }
}

struct perfrig_error *topics_describe_all(struct cli *cli, const topic_list *topics)
{
    static const struct {
        const char *heading;
        enum topic_kind kind;
        enum perfrig_plugin_kind plugin_kind;
    } lists[] = {
        {"Installed jobs:", TOPIC_JOB, 0},
        {"Sections of a job file:", TOPIC_SECTION, 0},
        {"Sinks:", TOPIC_PLUGIN, PERFRIG_PLUGIN_SINK},
        {"Backends:", TOPIC_PLUGIN, PERFRIG_PLUGIN_PMU},
    };

    arguments_list_commands(cli->commands, stdout);
    for (size_t i = 0; i < ARRAY_LENGTH(lists); i++) {
        string_list names = {0};

        VEC_FOREACH (topic, topics)
            if (topic->kind == lists[i].kind &&
                (!topic->plugin || topic->plugin->kind == lists[i].plugin_kind))
                TRY_ALLOC(VEC_PUSH(&cli->arena, &names, topic->name));
        printf("\n%s\n", lists[i].heading);
        inventory_put_names(4, &names, SIZE_MAX);
    }
    putchar('\n');
    cli_put_paragraphs("`perfrig help TOPIC` describes any of these, or a key such as run.repeat.",
                       stdout);
    return NULL;
}
