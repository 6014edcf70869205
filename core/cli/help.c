/* perfrig help: a command, section, key, sink, backend, installed job or event. */
#include <strings.h>

#include "cli/complete.h"
#include "cli/topic_text.h"
#include "lib/spelling.h"

/* Also "[run]", and "check.time.tolerance" for a key of a named section. */
static bool is_called(const struct topic *topic, const char *word)
{
    size_t length = strlen(topic->name);
    const char *dot = strrchr(word, '.');

    if (*word == '[')
        return topic->kind == TOPIC_SECTION && !strncasecmp(word + 1, topic->name, length) &&
               (word[1 + length] == ']' || word[1 + length] == ' ');
    if (topic->key && dot && !strcasecmp(dot + 1, topic->name))
        return !strncasecmp(word, topic->full_name, strlen(topic->full_name) - length);
    return !strcasecmp(word, topic->name) || !strcasecmp(word, topic->full_name);
}

static struct perfrig_error *no_such_topic(const topic_list *topics, const char *word)
{
    struct perfrig_error *error = error_new(PERFRIG_BAD_INPUT, "there is no help on '%s'", word);
    struct spelling spelling = {.word = word};

    VEC_FOREACH (topic, topics)
        spelling_offer(&spelling, strchr(word, '.') ? topic->full_name : topic->name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean `perfrig help %s`?", spelling.best);
    return error_remedy(error, "`perfrig help` lists the topics, and `perfrig list events PATTERN` "
                               "searches the events");
}

/* Listing the events is slow, so it is left until no topic has the name. */
static struct perfrig_error *describe_event(struct inventory *inventory, const topic_list *topics,
                                            const char *word)
{
    bool is_found = false;

    TRY(inventory_find_events(inventory));
    VEC_FOREACH (event, &inventory->events) {
        if (strcasecmp(event->spec, word) != 0)
            continue;

        const char *heading = arena_printf(&inventory->cli->arena, "%s: an event of the backend %s",
                                           event->spec, event->backend->name);
        TRY_ALLOC(heading);
        inventory_put_line(0, is_found ? "\n" : "", heading);
        inventory_put_line(2, "", *event->description ? event->description : NULL);
        inventory_put_line(2, "unavailable: ", event->unavailable);
        is_found = true;
    }
    return is_found ? NULL : no_such_topic(topics, word);
}

/* Keys that share the name of something larger are only mentioned. */
static struct perfrig_error *describe(struct inventory *inventory, const topic_list *topics,
                                      const char *word)
{
    string_list others = {0};
    const struct topic *first = NULL;

    VEC_FOREACH (topic, topics)
        if (is_called(topic, word) &&
            (!first || (topic_is_setting(first) && !topic_is_setting(topic))))
            first = topic;
    if (!first)
        return describe_event(inventory, topics, word);
    VEC_FOREACH (topic, topics) {
        if (!is_called(topic, word))
            continue;
        if (topic_is_setting(topic) != topic_is_setting(first)) {
            TRY_ALLOC(VEC_PUSH(&inventory->cli->arena, &others, topic->full_name));
            continue;
        }
        if (topic != first)
            putchar('\n');
        TRY(topic_describe(topics, topic));
    }
    if (others.count)
        puts("\nKeys of the same name:");
    inventory_put_names(4, &others, SIZE_MAX);
    return NULL;
}

static struct perfrig_error *answer(struct inventory *inventory)
{
    struct cli *cli = inventory->cli;
    const char *word = cli->operands.count ? cli->operands.items[0] : "";
    topic_list topics = {0};

    TRY(topics_find(inventory, &topics));
    if (cli->complete)
        return complete(&topics, cli->complete, word);
    /* So that a setting, or `sink csv`, can be pasted as it is. */
    TRY_ALLOC(word = cli->operands.count > 1
                         ? arena_printf(&cli->arena, "%s.%s", word, cli->operands.items[1])
                         : arena_strndup(&cli->arena, word, strcspn(word, "=")));
    return *word ? describe(inventory, &topics, word) : topics_describe_all(cli, &topics);
}

static struct perfrig_error *run_help(struct cli *cli)
{
    struct inventory inventory;
    struct perfrig_error *error =
        inventory_open(cli, (string_list){0}, &inventory) ?: answer(&inventory);

    inventory_close(&inventory);
    return error;
}

const struct cli_command cli_help = {
    .name = "help",
    .usage = "[TOPIC]",
    .summary = "describe a command, section, key, sink, backend, installed job or event",
    .details = "Without a topic it lists them. Examples:\n"
               "  perfrig help sampling        a section of a job file, with its keys\n"
               "  perfrig help run.repeat      one key\n"
               "  perfrig help csv             a sink, with its options\n"
               "  perfrig help profile         an installed job\n"
               "  perfrig help task-clock      an event\n\n"
               "Where several have one name, write job.NAME, sink.NAME or pmu.NAME for just one.",
    .options = CLI_COMPLETE,
    .max_operands = 2,
    .run = run_help,
};
