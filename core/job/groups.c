/* Groups and regions, and the events in them. */
#include "job/steps.h"
#include "job/variables.h"
#include "lib/map.h"

struct named_event {
    struct job_event event;
    bool is_used;
};

struct group_builder {
    struct builder *builder;
    struct map named; /* [event] sections: struct named_event */
    size_t event_count;
};

static struct perfrig_error *add_alternative(struct arena *arena, struct job_event *event,
                                             struct spec spec, const char *modifiers)
{
    if (event->alternatives.count == JOB_ALTERNATIVES)
        return bad_input("an event may have at most %d alternatives", JOB_ALTERNATIVES);
    TRY(spec_add_modifiers(arena, &spec, modifiers));
    TRY_ALLOC(VEC_PUSH(arena, &event->alternatives, spec));
    return NULL;
}

/* "clock" or "clock:u", where the job has an [event clock]. */
static struct named_event *find_named(const struct map *named, const char *text,
                                      const char **modifiers)
{
    size_t length = strlen(text);
    struct named_event *found = named ? map_get(named, text, length) : NULL;
    const char *colon = strrchr(text, ':');

    if (named && !found && colon && colon[1] && !colon[1 + strspn(colon + 1, "ukhIGHDeSpP")])
        found = map_get(named, text, length = (size_t)(colon - text));
    *modifiers = text + length;
    return found;
}

static struct perfrig_error *add_choice(struct arena *arena, const struct map *named,
                                        const char *text, struct job_event *event)
{
    const char *modifiers;
    struct named_event *found = find_named(named, text, &modifiers);
    struct spec spec;

    if (!found) {
        TRY(spec_parse(arena, text, &spec));
        if (spec.name && !event->name)
            event->name = spec.name;
        return add_alternative(arena, event, spec, "");
    }
    found->is_used = true;
    VEC_FOREACH (alternative, &found->event.alternatives)
        TRY(add_alternative(arena, event, *alternative, modifiers));
    return NULL;
}

static struct perfrig_error *read_event(struct arena *arena, const struct map *named,
                                        const char *text, struct job_event *event)
{
    string_list choices = {0};

    TRY(text_split(arena, text, '|', true, &choices));
    VEC_FOREACH (choice, &choices)
        TRY(add_choice(arena, named, *choice, event));
    if (!event->name)
        event->name = text;
    return NULL;
}

static struct perfrig_error *read_named_event(struct group_builder *groups,
                                              const struct section *section)
{
    struct arena *arena = groups->builder->arena;
    struct named_event *named = ARENA_NEW(arena, struct named_event);
    void **slot = map_slot(&groups->named, section->name, strlen(section->name));
    struct event_draft draft = {0};

    TRY_ALLOC(named && slot);
    *slot = named;
    named->event =
        (struct job_event){.place = section_place(section, "spec"), .name = section->name};
    TRY(builder_read(groups->builder, section, &draft));
    TRY(error_at(read_event(arena, NULL, draft.spec, &named->event), named->event.place));
    VEC_FOREACH (spec, &named->event.alternatives)
        spec->filter = draft.filter;
    return NULL;
}

static struct perfrig_error *add_member(struct group_builder *groups, struct job_group *group,
                                        struct job_event event)
{
    if (++groups->event_count > JOB_EVENTS)
        return bad_input("the job has more than %d events", JOB_EVENTS);
    VEC_FOREACH (member, &group->events)
        if (!strcmp(member->name, event.name))
            return bad_input("'%s' is in the group twice", event.name);
    event.required = group->required;
    VEC_FOREACH (spec, &event.alternatives)
        TRY(variables_spend(groups->builder, strlen(spec->text)));
    TRY_ALLOC(VEC_PUSH(groups->builder->arena, &group->events, event));
    return NULL;
}

/* Only names of the form SYSTEM:NAME are expanded. One that matches nothing is its backend's. */
static struct perfrig_error *find_matches(struct builder *builder, const struct job_event *event,
                                          string_list *names)
{
    const struct spec *spec = event->alternatives.items;

    if (!builder->request->match_events || event->alternatives.count != 1 || spec->pmu ||
        spec->prefix || !strchr(spec->body, ':') || !strpbrk(spec->body, "*?"))
        return NULL;
    return builder->request->match_events(builder, spec->body, names);
}

/* The event that a pattern's match would be, had the job written it in the pattern's place. */
static struct perfrig_error *make_match(struct builder *builder, const struct job_event *pattern,
                                        const char *name, struct job_event *event)
{
    const struct spec *written = pattern->alternatives.items;
    size_t length = strlen(written->body);
    bool is_bare = !strncmp(pattern->name, written->body, length);
    struct spec spec = *written;

    spec.body = name;
    spec.name = NULL;
    *event = (struct job_event){.place = pattern->place};
    TRY_ALLOC(spec.text = arena_printf(builder->arena, "%s%s", name, written->text + length));
    /* Two sections may filter the same events in two ways, so their names are kept. */
    TRY_ALLOC(event->name = is_bare
                                ? arena_printf(builder->arena, "%s%s", name, pattern->name + length)
                                : arena_printf(builder->arena, "%s.%s", pattern->name, name));
    TRY_ALLOC(VEC_PUSH(builder->arena, &event->alternatives, spec));
    return NULL;
}

static struct perfrig_error *add_expanded(struct group_builder *groups, struct job_group *group,
                                          const struct job_event *written)
{
    string_list names = {0};
    struct job_event event;

    TRY(find_matches(groups->builder, written, &names));
    VEC_FOREACH (name, &names)
        TRY(make_match(groups->builder, written, *name, &event)
                ?: add_member(groups, group, event));
    return names.count ? NULL : add_member(groups, group, *written);
}

/*
 * The matches of a pattern that stands alone are a group each, so that each takes its own samples,
 * and no limit on the size of a kernel group applies.
 */
static struct perfrig_error *add_group(struct builder *builder, struct job_group group,
                                       size_t written_count)
{
    if (written_count != 1 || group.events.count < 2) {
        TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->groups, group));
        return NULL;
    }
    VEC_FOREACH (event, &group.events) {
        struct job_group single = group;

        single.name = event->name;
        single.events.items = event;
        single.events.count = single.events.capacity = 1;
        TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->groups, single));
    }
    return NULL;
}

/* Turns "{a,b}:u" into its members and its modifiers. */
static struct perfrig_error *open_braces(struct arena *arena, string_list *events,
                                         const char **modifiers)
{
    const char *text = events->items[0];
    const char *close = strrchr(text, '}');

    if (events->count > 1 || *text != '{' || !close)
        return NULL;
    if (close[1] && (close[1] != ':' || !close[2]))
        return error_remedy(bad_input("'%.80s' cannot follow a group", close + 1),
                            "separate groups with commas; modifiers follow a colon, as in {a,b}:u");
    *modifiers = close + 1;
    *events = (string_list){0};
    TRY_ALLOC(text = arena_strndup(arena, text + 1, (size_t)(close - text) - 1));
    return text_split(arena, text, ',', true, events);
}

static struct perfrig_error *add_members(struct group_builder *groups, struct group_draft *draft,
                                         const char *place)
{
    struct arena *arena = groups->builder->arena;
    const char *modifiers = "";

    if (draft->events.count)
        TRY(open_braces(arena, &draft->events, &modifiers));
    VEC_FOREACH (text, &draft->events) {
        struct job_event event = {.place = place};

        if (**text == '{')
            return error_remedy(bad_input("a group cannot hold the group %.80s", *text),
                                "give each a [group] section of its own");
        TRY(read_event(arena, &groups->named, *text, &event));
        VEC_FOREACH (spec, &event.alternatives)
            TRY(spec_add_modifiers(arena, spec, modifiers));
        TRY(add_expanded(groups, &draft->group, &event));
    }
    return NULL;
}

static struct perfrig_error *read_group(struct group_builder *groups, const struct section *section)
{
    struct builder *builder = groups->builder;
    struct group_draft draft = {.group = {.place = section->place, .name = section->name}};
    const char *place = section_place(section, "events");

    TRY(builder_read(builder, section, &draft));
    TRY(error_at(add_members(groups, &draft, place), place));
    if (draft.sampling)
        TRY(error_at(find_policy(builder, draft.sampling, &draft.group.sampling),
                     section_place(section, "sampling")));
    return add_group(builder, draft.group, draft.events.count);
}

static struct perfrig_error *group_if_unused(struct group_builder *groups,
                                             const struct section *section)
{
    struct builder *builder = groups->builder;
    const struct named_event *named = map_get(&groups->named, section->name, strlen(section->name));
    struct job_group group = {.place = section->place, .name = section->name, .required = true};

    if (named->is_used)
        return NULL;
    if (document_find(builder->document, KIND_GROUP, group.name))
        TRY_ALLOC(group.name = arena_printf(builder->arena, "event %s", group.name));
    TRY(add_expanded(groups, &group, &named->event));
    return add_group(builder, group, 1);
}

/* The text is the backend's to read, so a symbol needs no quotes, whatever it holds. */
static struct perfrig_error *probe_function(struct arena *arena, const char *kind,
                                            const char *function, struct job_event *event)
{
    TRY_ALLOC(event->name = arena_printf(arena, "%s:%s", kind, function));
    TRY_ALLOC(VEC_PUSH(arena, &event->alternatives,
                       (struct spec){.text = event->name, .body = event->name}));
    return NULL;
}

static struct perfrig_error *read_marks(struct group_builder *groups,
                                        const struct region_draft *draft, struct job_event *begin,
                                        struct job_event *end)
{
    struct arena *arena = groups->builder->arena;

    if (draft->function && !strchr(draft->function, ':'))
        return error_remedy(bad_input("'%.200s' is not PATH:SYMBOL", draft->function),
                            "name the program or library too, as in ./server:handle_request");
    if (draft->function)
        return probe_function(arena, "uprobe", draft->function, begin)
                   ?: probe_function(arena, "uretprobe", draft->function, end);
    if (!draft->end)
        return bad_input("'begin' needs an 'end'");
    if (!strcmp(draft->begin, draft->end))
        return bad_input("a region cannot begin and end at the same event");
    return read_event(arena, &groups->named, draft->begin, begin)
               ?: error_at(read_event(arena, &groups->named, draft->end, end), end->place);
}

static struct perfrig_error *read_region(struct group_builder *groups,
                                         const struct section *section)
{
    struct builder *builder = groups->builder;
    struct region_draft draft = {0};

    if (strstr(section->name, "/thread:"))
        return error_at(bad_input("a region's name cannot hold \"/thread:\""), section->place);
    TRY(builder_read(builder, section, &draft));

    struct job_event begin = {section_place(section, draft.function ? "function" : "begin"),
                              .required = true};
    struct job_event end = {section_place(section, draft.function ? "function" : "end"),
                            .required = true};
    struct job_region region = {
        section->name, draft.function != NULL, {.place = section->place, .name = section->name}};
    TRY(error_at(read_marks(groups, &draft, &begin, &end), begin.place));
    TRY_ALLOC(VEC_PUSH(builder->arena, &region.group.events, begin) &&
              VEC_PUSH(builder->arena, &region.group.events, end) &&
              VEC_PUSH(builder->arena, &builder->job->regions, region));
    return NULL;
}

static void group_builder_free(struct group_builder *groups)
{
    map_free(&groups->named);
}

struct perfrig_error *build_groups(struct builder *builder)
{
    CLEANUP(group_builder_free) struct group_builder groups = {.builder = builder};

    SECTION_FOREACH (section, builder->document, KIND_EVENT)
        TRY(read_named_event(&groups, section));
    SECTION_FOREACH (section, builder->document, KIND_GROUP)
        TRY(read_group(&groups, section));
    SECTION_FOREACH (section, builder->document, KIND_REGION)
        TRY(read_region(&groups, section));
    SECTION_FOREACH (section, builder->document, KIND_EVENT)
        TRY(error_at(group_if_unused(&groups, section), section->place));
    return NULL;
}
