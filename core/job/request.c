#include "job/request.h"

#include "job/files.h"

#define SETTING_HINT "write SECTION.KEY=VALUE or SECTION.NAME.KEY=VALUE, such as run.repeat=5"

static struct perfrig_error *add_key(struct arena *arena, struct section *section, const char *key,
                                     const char *value, const char *place)
{
    struct entry entry = {.value = value, .place = place, .origin = section->origin};

    TRY(entry_set_key(arena, &entry, section->kind, key));
    return section_add(arena, section, entry);
}

static struct section *last_section(const struct document *document)
{
    return document->sections.items[document->sections.count - 1];
}

/* Adds a section with one key; a name that is taken gets a number. */
static struct perfrig_error *add_argument(struct document *document, struct section model,
                                          const char *key, const char *value)
{
    const char *name = model.name;

    model.origin = FROM_ARGUMENT;
    if (document_find(document, model.kind, name)) {
        size_t number = document_count(document, model.kind) + 1;

        TRY_ALLOC(model.name = arena_printf(document->arena, "%s-%zu", name, number));
    }
    TRY(document_add(document, model, NULL));
    return add_key(document->arena, last_section(document), key, value, model.place);
}

static struct perfrig_error *add_events(struct document *document, const char *text)
{
    string_list groups = {0};

    TRY(text_split(document->arena, text, ',', true, &groups));
    VEC_FOREACH (group, &groups) {
        struct section model = {.kind = KIND_GROUP, .name = *group, .place = "-e"};

        if (!**group)
            return bad_input("an event is missing in '%.200s'", text);
        TRY(add_argument(document, model, "events", *group));
    }
    return NULL;
}

static struct perfrig_error *not_a_sink(const char *text)
{
    const char *dot = strrchr(text, '.');
    const char *type = dot && dot[1] && !strchr(dot, '/') ? dot + 1 : "table";

    if (strstr(text, ".data"))
        type = "perfdata";
    else if (!strcmp(type, "md"))
        type = "markdown";
    else if (!strcmp(type, "xml"))
        type = "junit";
    else if (!strcmp(type, "txt") || !strcmp(type, "log") || !strcmp(type, "out"))
        type = "table";
    return error_remedy(bad_input("'%s' does not start with a type of sink", text),
                        "write TYPE:PATH, such as -o %s:%s", type, *text ? text : "-");
}

struct perfrig_error *document_add_sink(struct document *document, const char *text)
{
    struct arena *arena = document->arena;
    size_t length = strspn(text, LETTERS DIGITS "_-");
    const char *type = arena_strndup(arena, text, length);
    struct section model = {.kind = KIND_SINK, .place = "-o"};

    if (!is_among(*text, LETTERS DIGITS) || (text[length] && text[length] != ':'))
        return not_a_sink(text);
    TRY_ALLOC(type && (model.name = text_lower(arena, type)));
    TRY(add_argument(document, model, "type", model.name));
    if (!text[length])
        return NULL;

    const char *path = arena_strdup(arena, text + length + 1);
    TRY_ALLOC(path);
    if (!*path)
        return error_remedy(bad_input("'%s' lacks its path", text), "standard output is %s-", text);
    return add_key(arena, last_section(document), "path", path, model.place);
}

static struct perfrig_error *add_default_sink(struct document *document,
                                              const struct job_request *request)
{
    if (!request->default_sink || document_first(document, KIND_SINK))
        return NULL;
    return document_add_sink(document, request->default_sink);
}

static struct section *only_sink_of_type(const struct document *document, const char *type)
{
    struct section *found = NULL;

    SECTION_FOREACH (section, document, KIND_SINK) {
        const struct entry *entry = section_get(section, "type");

        if (strcasecmp(entry ? entry->value : section->name, type) != 0)
            continue;
        if (found)
            return NULL;
        found = section;
    }
    return found;
}

static struct perfrig_error *find_or_add(struct document *document, struct section model,
                                         struct section **section)
{
    const char *kind = job_kinds[model.kind].name;

    if (!*model.name && (*section = document_first(document, model.kind))) {
        if (document_count(document, model.kind) == 1)
            return NULL;
        return error_remedy(bad_input("the job has several [%s] sections", kind),
                            "name one, as in %s.%s.KEY=VALUE", kind, (*section)->name);
    }
    TRY(kind_check_name(model.kind, &model.name));
    *section = document_find(document, model.kind, model.name);
    if (!*section && model.kind == KIND_SINK)
        *section = only_sink_of_type(document, model.name);
    return *section ? NULL : document_add(document, model, section);
}

static struct perfrig_error *set_entry(struct arena *arena, struct section *section,
                                       struct entry entry)
{
    const struct entry *earlier = section_get(section, entry.name);
    /* `env` and `vary` hold one item a line, so that several take several settings. */
    bool appends = (entry.key->flags & (KEY_REPEATS | KEY_SPLITS)) == KEY_REPEATS && earlier &&
                   earlier->origin == FROM_SETTING && *entry.value;
    const struct entry *rival = entry.key->rival ? section_get(section, entry.key->rival) : NULL;

    if (rival && rival->origin != FROM_SETTING && *entry.value)
        section_remove(section, entry.key->rival);
    if (!strcmp(entry.name, "command"))
        section_remove(section, "example");
    if (!appends)
        section_remove(section, entry.name);
    return *entry.value ? section_add(arena, section, entry) : NULL;
}

static bool applies_to_replay(enum kind_id kind)
{
    return kind == KIND_RUN || kind == KIND_METRIC || kind == KIND_CHECK || kind == KIND_SINK;
}

static struct perfrig_error *apply_setting(struct document *document,
                                           const struct job_request *request, const char *text,
                                           const char *place)
{
    struct arena *arena = document->arena;
    const char *equals = strchr(text, '=');
    const char *first = equals ? memchr(text, '.', (size_t)(equals - text)) : NULL;
    struct section model = {.place = place, .origin = FROM_SETTING}, *section = NULL;
    struct entry entry = {.place = place, .origin = FROM_SETTING};

    if (!first)
        return error_remedy(bad_input("this is not a setting"), SETTING_HINT);

    const char *last = memrchr(text, '.', (size_t)(equals - text));
    const char *kind = text_trim(arena, text, (size_t)(first - text));
    const char *key = text_trim(arena, last + 1, (size_t)(equals - last) - 1);
    model.name = text_trim(arena, first + 1, last == first ? 0 : (size_t)(last - first) - 1);
    entry.value = text_trim(arena, equals + 1, strlen(equals + 1));
    TRY_ALLOC(kind && key && model.name && entry.value);
    TRY(kind_find(kind, &model.kind));
    if (request->is_replay && !applies_to_replay(model.kind))
        return bad_input("[%s] has no effect on what is already measured", kind);
    TRY(entry_set_key(arena, &entry, model.kind, key));
    if (model.kind == KIND_SINK && !*model.name)
        TRY(add_default_sink(document, request));
    TRY(find_or_add(document, model, &section));
    return set_entry(arena, section, entry);
}

static struct perfrig_error *add_metrics(struct document *document, const char *names)
{
    struct entry entry = {.value = names, .place = "-M", .origin = FROM_ARGUMENT};
    struct section *run = NULL;

    TRY(find_or_add(document, (struct section){KIND_RUN, "", entry.place, .origin = entry.origin},
                    &run));
    TRY(entry_set_key(document->arena, &entry, KIND_RUN, "metrics"));
    return section_add(document->arena, run, entry);
}

static struct perfrig_error *set_command(struct document *document, const char *const *argv)
{
    LOCAL_BUFFER(text);
    struct section model = {KIND_WORKLOAD, "", COMMAND_PLACE, .origin = FROM_ARGUMENT},
                   *section = NULL;
    struct entry entry = {.place = model.place, .origin = FROM_ARGUMENT};

    for (const char *const *word = argv; *word; word++) {
        buffer_puts(&text, word == argv ? "" : " ");
        text_append_quoted(&text, *word, strlen(*word));
    }
    TRY_ALLOC(!text.failed && (entry.value = arena_strdup(document->arena, buffer_text(&text))));
    TRY(entry_set_key(document->arena, &entry, KIND_WORKLOAD, "command"));
    TRY(find_or_add(document, model, &section));
    return set_entry(document->arena, section, entry);
}

static struct perfrig_error *add_stored(struct document *document,
                                        const struct perfrig_section *stored)
{
    struct arena *arena = document->arena;
    struct section model = {.origin = FROM_RESULTS}, *section = NULL;

    if (!strcmp(stored->kind, "metric"))
        model.kind = KIND_METRIC;
    else if (!strcmp(stored->kind, "check"))
        model.kind = KIND_CHECK;
    else if (!strcmp(stored->kind, "workload"))
        model.kind = KIND_WORKLOAD; /* only its name matters, to tell what a baseline is */
    else
        return NULL;
    TRY_ALLOC(model.name = arena_strdup(arena, stored->name));
    TRY_ALLOC(model.place = arena_printf(arena, "the stored [%s %s]", stored->kind, stored->name));
    TRY(error_at(kind_check_name(model.kind, &model.name), model.place));
    TRY(error_at(document_add(document, model, &section), model.place));
    for (size_t i = 0; i < stored->key_count && model.kind != KIND_WORKLOAD; i++) {
        const char *value = arena_strdup(arena, stored->keys[i]->value);

        TRY_ALLOC(value);
        TRY(error_at(add_key(arena, section, stored->keys[i]->key, value, model.place),
                     model.place));
    }
    return NULL;
}

static struct perfrig_error *read_base(struct document *document, struct job_files *files,
                                       const struct job_request *request)
{
    struct document file = {.arena = document->arena};

    if (!request->is_replay || !request->stored_count)
        return request->path ? document_read_file(document, files, request->path) : NULL;
    for (size_t i = 0; i < request->stored_count; i++)
        TRY(add_stored(document, request->stored[i]));
    if (request->path)
        TRY(document_read_file(&file, files, request->path));
    return document_merge(document, &file, true);
}

struct perfrig_error *document_from_request(struct document *document,
                                            const struct job_request *request)
{
    bool has_command = request->command && *request->command;
    struct job_files files = {0};

    TRY(read_base(document, &files, request));
    if (has_command && document_count(document, KIND_WORKLOAD) > 1)
        document_remove(document, KIND_WORKLOAD);
    VEC_FOREACH (events, &request->events)
        TRY(error_at(add_events(document, *events), "-e"));
    VEC_FOREACH (setting, &request->settings) {
        /* Included sinks must be there for -o to replace, and sections for other settings. */
        if (strncasecmp(*setting, "run.include", strlen("run.include")) != 0)
            continue;
        TRY(error_at(apply_setting(document, request, *setting, "-s run.include"),
                     "-s run.include"));
        TRY(document_include(document, &files));
    }
    if (request->outputs.count)
        document_remove(document, KIND_SINK);
    VEC_FOREACH (output, &request->outputs)
        TRY(error_at(document_add_sink(document, *output), "-o"));
    VEC_FOREACH (setting, &request->settings) {
        /* Without the value, which may be a secret. */
        const char *place =
            arena_printf(document->arena, "-s %.*s", (int)strcspn(*setting, "="), *setting);

        TRY_ALLOC(place);
        TRY(error_at(apply_setting(document, request, *setting, place), place));
        TRY(document_include(document, &files));
    }
    document->files = files.paths;
    if (has_command)
        TRY(error_at(set_command(document, request->command), COMMAND_PLACE));
    VEC_FOREACH (names, &request->metrics)
        TRY(error_at(add_metrics(document, *names), "-M"));
    return add_default_sink(document, request);
}
