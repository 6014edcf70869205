#include "cli/complete.h"

#include <ctype.h>

/* Prints the stem, so many bytes of the word, and the ending, if that starts as typed. */
static struct perfrig_error *offer(const char *typed, size_t stem, const char *word, size_t length,
                                   const char *ending)
{
    LOCAL_BUFFER(line);

    buffer_printf(&line, "%.*s%.*s%s", (int)stem, typed, (int)length, word, ending);
    TRY_ALLOC(!line.failed);
    if (starts_with(line.data, typed)) {
        cli_put_text(line.data, stdout);
        putchar('\n');
    }
    return NULL;
}

static struct perfrig_error *offer_word(const char *typed, const char *word, const char *ending)
{
    return offer(typed, 0, word, strlen(word), ending);
}

/* Capitals stand for what the user must fill in: of "pid:N", only "pid:" is offered. */
static struct perfrig_error *offer_values(const char *typed, const struct topic *topic)
{
    const char *form = topic_form(topic), *equals = strchr(typed, '=');
    const char *comma = topic->key && topic->key->flags & KEY_SPLITS ? strrchr(equals, ',') : NULL;
    size_t stem = (size_t)((comma ?: equals) + 1 - typed);

    for (const char *word = form; *word; word += *word != '\0') {
        size_t length = strcspn(word, "|/"), plain = 0;

        while (plain < length && !isupper((unsigned char)word[plain]))
            plain++;
        if (plain)
            TRY(offer(typed, stem, word, plain, ""));
        word += length;
    }
    return NULL;
}

/* Whether the setting may follow `stem`, which is "KIND." or "KIND.NAME.". */
static bool belongs_after(const struct topic *topic, const char *stem, size_t length)
{
    size_t own = strlen(topic->full_name) - strlen(topic->name);

    if (length < own || strncmp(stem, topic->full_name, own) != 0)
        return false;
    return length == own || (topic->key && topic->section != KIND_RUN);
}

static struct perfrig_error *offer_setting(const char *typed, const struct topic *topic)
{
    size_t length = strcspn(typed, "=");
    const char *dot = memrchr(typed, '.', length);
    size_t stem = dot ? (size_t)(dot + 1 - typed) : 0;

    if (!typed[length] && topic->kind == (dot ? TOPIC_PLUGIN : TOPIC_SECTION))
        return offer_word(typed, topic->full_name, ".");
    if (!topic_is_setting(topic) || !belongs_after(topic, typed, stem))
        return NULL;
    if (!typed[length])
        return offer(typed, stem, topic->name, strlen(topic->name), "=");
    if (strlen(topic->name) == length - stem && !strncmp(topic->name, typed + stem, length - stem))
        return offer_values(typed, topic);
    return NULL;
}

/* The hundreds of full names wait until a dot is typed. */
static struct perfrig_error *offer_topic(const char *typed, const struct topic *topic)
{
    if (strchr(typed, '.'))
        return offer_word(typed, topic->full_name, "");
    return *typed || !topic_is_setting(topic) ? offer_word(typed, topic->name, "") : NULL;
}

static struct perfrig_error *offer_sink(const char *typed, const struct topic *topic)
{
    bool is_sink = topic->kind == TOPIC_PLUGIN && topic->plugin->kind == PERFRIG_PLUGIN_SINK;

    return is_sink ? offer_word(typed, topic->name, "") : NULL;
}

static struct perfrig_error *offer_job(const char *typed, const struct topic *topic)
{
    return topic->kind == TOPIC_JOB ? offer_word(typed, topic->name, "") : NULL;
}

struct perfrig_error *complete(const topic_list *topics, const char *what, const char *typed)
{
    static const struct {
        const char *what;
        struct perfrig_error *(*offer)(const char *typed, const struct topic *topic);
    } kinds[] = {
        {"topic", offer_topic},
        {"setting", offer_setting},
        {"sink", offer_sink},
        {"job", offer_job},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        if (strcmp(kinds[i].what, what) != 0)
            continue;
        VEC_FOREACH (topic, topics)
            TRY(kinds[i].offer(typed, topic));
        return NULL;
    }
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "cannot complete '%s'", what),
                        "write topic, setting, sink or job");
}
