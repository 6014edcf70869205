/* What holds for backends and sinks alike. */
#include <string.h>

#include "cli/plugin/harness.h"
#include "plugin/sink.h"

static bool is_blank(const char *text)
{
    return !text || !*text;
}

static struct perfrig_error *check_descriptor(struct harness *harness)
{
    const struct perfrig_plugin *descriptor = &harness->plugin.descriptor;

    if (is_blank(descriptor->name) || is_blank(descriptor->version) ||
        is_blank(descriptor->description))
        return FAULT("it needs a name, a version and a description");
    if (strcmp(descriptor->name, harness->name) != 0)
        return FAULT("it calls itself '%s', but jobs find it by its file, as '%s'",
                     descriptor->name, harness->name);
    return NULL;
}

static bool is_hosts_key(const struct harness *harness, const char *key)
{
    return !strcmp(key, "type") || (harness->kind == PERFRIG_PLUGIN_SINK &&
                                    (!strcmp(key, "path") || !strcmp(key, "append")));
}

static struct perfrig_error *check_declaration(struct harness *harness,
                                               const struct perfrig_option *option)
{
    const char *name = option->name;

    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
        return FAULT("the name of option '%s' must be lower-case letters, digits, _ and -", name);
    if (is_hosts_key(harness, name))
        return FAULT("the key '%s' is the host's, so that option can never be set", name);
    if (options_find(&harness->plugin.options, name) != option - harness->plugin.options.items)
        return FAULT("option '%s' is declared twice", name);
    return *option->help ? NULL : FAULT("option '%s' has no help", name);
}

/* Opens an instance for each section, and keeps all open at once. Sinks are then closed. */
static struct perfrig_error *open_all(struct harness *harness, const struct job_plugin *sections,
                                      size_t count)
{
    const struct backend *backend;
    struct sink sink = {.registry = harness->registry, .section = sections};

    if (!count)
        return NULL;
    if (harness->kind == PERFRIG_PLUGIN_PMU) {
        TRY(registry_backend(harness->registry, sections->name, &backend));
        return open_all(harness, sections + 1, count - 1);
    }
    TRY(sink_open(&sink));

    struct perfrig_error *error = open_all(harness, sections + 1, count - 1);
    sink_close(&sink);
    return error;
}

/* The plugin may refuse the value, as long as it does so in good order. */
static struct perfrig_error *try_value(struct harness *harness, const char *key, const char *value)
{
    struct job_plugin section = harness->section;

    TRY_ALLOC(value);
    section.options = (__typeof__(section.options)){0};
    VEC_FOREACH (given, &harness->section.options)
        TRY_ALLOC(VEC_PUSH(&harness->arena, &section.options, *given));
    TRY_ALLOC(VEC_PUSH(&harness->arena, &section.options, (struct job_option){NULL, key, value}));
    TRY(harness_use_sections(harness, &section, 1));
    harness_step(harness, "opening it with %s = %s", key, value);

    struct perfrig_error *error = open_all(harness, &section, 1);
    if (error && error->status != PERFRIG_BAD_INPUT && error->status != PERFRIG_UNAVAILABLE)
        return error_context(error, "with %s = %s", key, value);
    error_free(error);
    return NULL;
}

/* Free text is left out: it may name a device or an address. */
static const char *values_to_try(const struct perfrig_option *option)
{
    static const char *const values[] = {
        [PERFRIG_OPTION_TEXT] = "",       [PERFRIG_OPTION_BOOL] = "yes|no",
        [PERFRIG_OPTION_INTEGER] = "0|1", [PERFRIG_OPTION_DURATION] = "0s|1s",
        [PERFRIG_OPTION_SIZE] = "0|4K",
    };

    return option_type(option) == PERFRIG_OPTION_CHOICE ? option->choices
                                                        : values[option_type(option)];
}

static struct perfrig_error *check_options(struct harness *harness)
{
    VEC_FOREACH (option, &harness->plugin.options) {
        TRY(check_declaration(harness, option));
        for (const char *value = values_to_try(option); *value;) {
            size_t length = strcspn(value, "|");

            TRY(try_value(harness, option->name, arena_strndup(&harness->arena, value, length)));
            value += length + (value[length] == '|');
        }
    }
    return NULL;
}

static struct perfrig_error *check_instances(struct harness *harness)
{
    struct job_plugin sections[] = {harness->section, harness->section};

    sections[1].name = "second";
    TRY(harness_use_sections(harness, sections, ARRAY_LENGTH(sections)));
    harness_step(harness, "opening and closing two instances, with no call in between");
    return open_all(harness, sections, ARRAY_LENGTH(sections));
}

const struct test_case common_checks[] = {
    {"descriptor", check_descriptor},
    {"options", check_options},
    {"two instances", check_instances},
    {0},
};
