#include "plugin/options.h"

#include <stdio.h>
#include <string.h>

#include "base/units.h"
#include "lib/spelling.h"

const char *plugin_kind_name(enum perfrig_plugin_kind kind)
{
    return kind == PERFRIG_PLUGIN_PMU ? "pmu" : "sink";
}

static struct perfrig_error *parse_choice(const char *choices, const char *text, uint64_t *index)
{
    struct spelling spelling = {.word = text};
    const char *choice = choices;

    for (*index = 0; *choice; ++*index) {
        size_t length = strcspn(choice, "|");
        char word[sizeof(spelling.best)];

        if (length == strlen(text) && !strncasecmp(choice, text, length))
            return NULL;
        snprintf(word, sizeof(word), "%.*s", (int)length, choice);
        spelling_offer(&spelling, word);
        choice += length + (choice[length] == '|');
    }

    struct perfrig_error *error =
        error_new(PERFRIG_BAD_INPUT, "'%s' is not one of %s", text, choices);
    return spelling.best[0] ? error_remedy(error, "did you mean '%s'?", spelling.best) : error;
}

static struct perfrig_error *parse(const struct perfrig_option *option, const char *text,
                                   uint64_t *number)
{
    bool yes;

    switch (option_type(option)) {
    case PERFRIG_OPTION_BOOL:
        TRY(units_parse_bool(text, &yes));
        *number = yes;
        return NULL;
    case PERFRIG_OPTION_INTEGER:
        return units_parse_integer(text, number);
    case PERFRIG_OPTION_DURATION:
        return units_parse_duration(text, number);
    case PERFRIG_OPTION_SIZE:
        return units_parse_size(text, number);
    case PERFRIG_OPTION_CHOICE:
        return parse_choice(option->choices, text, number);
    default:
        return NULL;
    }
}

struct perfrig_error *options_check_declaration(const struct perfrig_option *option)
{
    uint64_t number;

    if (option_is_required(option) && option->fallback)
        return error_new(PERFRIG_UNAVAILABLE, "its option '%s' is required, yet has a default",
                         option->name);
    if (option_type(option) == PERFRIG_OPTION_CHOICE && !option->choices)
        return error_new(PERFRIG_UNAVAILABLE, "its option '%s' has no choices", option->name);

    struct perfrig_error *error =
        option->fallback ? parse(option, option->fallback, &number) : NULL;
    if (error && error->status == PERFRIG_BAD_INPUT)
        error->status = PERFRIG_UNAVAILABLE;
    return error_context(error, "the default of its option '%s'", option->name);
}

ptrdiff_t options_find(const option_list *declared, const char *name)
{
    VEC_FOREACH (option, declared)
        if (!strcasecmp(option->name, name))
            return option - declared->items;
    return -1;
}

static void offer_key(struct spelling *spelling, struct buffer *keys, const char *key)
{
    spelling_offer(spelling, key);
    buffer_printf(keys, "%s%s", keys->length ? ", " : "", key);
}

static struct perfrig_error *unknown_key(enum perfrig_plugin_kind kind, const option_list *declared,
                                         const struct job_plugin *section, const char *key)
{
    LOCAL_BUFFER(keys);
    struct spelling spelling = {.word = key};
    struct perfrig_error *error = error_new(PERFRIG_BAD_INPUT, "unknown key '%s' in [%s %s]", key,
                                            plugin_kind_name(kind), section->name);

    offer_key(&spelling, &keys, "type");
    if (kind == PERFRIG_PLUGIN_SINK) {
        offer_key(&spelling, &keys, "path");
        offer_key(&spelling, &keys, "append");
    }
    VEC_FOREACH (option, declared)
        offer_key(&spelling, &keys, option->name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean '%s'?", spelling.best);
    return error_remedy(error, "its keys are: %s", buffer_text(&keys));
}

static struct perfrig_error *set(const struct perfrig_option *option, const char *text,
                                 struct option_value *value)
{
    value->text = text;
    return text ? error_context(parse(option, text, &value->number), "%s", option->name) : NULL;
}

struct perfrig_error *options_read(struct arena *arena, enum perfrig_plugin_kind kind,
                                   const option_list *declared, const struct job_plugin *section,
                                   struct option_value **values)
{
    const struct perfrig_option *options = declared->items;

    TRY_ALLOC(*values = ARENA_ARRAY(arena, struct option_value, declared->count + 1));
    for (size_t i = 0; i < declared->count; i++)
        TRY(set(&options[i], options[i].fallback, &(*values)[i]));
    VEC_FOREACH (given, &section->options) {
        ptrdiff_t i = options_find(declared, given->key);

        TRY(error_at(i < 0 ? unknown_key(kind, declared, section, given->key)
                           : set(&options[i], given->value, &(*values)[i]),
                     given->place));
    }
    return NULL;
}

struct perfrig_error *options_check_required(enum perfrig_plugin_kind kind,
                                             const option_list *declared,
                                             const struct job_plugin *section,
                                             const struct option_value *values)
{
    VEC_FOREACH (option, declared) {
        const char *text = values[option - declared->items].text;

        if (!option_is_required(option) || (text && *text))
            continue;

        struct perfrig_error *error =
            error_new(PERFRIG_BAD_INPUT, "[%s %s] lacks the key '%s'", plugin_kind_name(kind),
                      section->name, option->name);
        error_remedy(error, "add it, or -s %s.%s.%s=VALUE%s%s", plugin_kind_name(kind),
                     section->name, option->name, *option->help ? ": " : "", option->help);
        return section->place ? error_at(error, section->place) : error;
    }
    return NULL;
}
