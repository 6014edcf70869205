/* Groups, and the events in them. */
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
    const char *text = NULL;

    TRY_ALLOC(named && slot);
    *slot = named;
    named->event =
        (struct job_event){.place = section_place(section, "spec"), .name = section->name};
    TRY(builder_read(groups->builder, section, &text));
    return error_at(read_event(arena, NULL, text, &named->event), named->event.place);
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
        TRY(add_member(groups, &draft->group, event));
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
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->groups, draft.group));
    return NULL;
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
    TRY(add_member(groups, &group, named->event));
    TRY_ALLOC(VEC_PUSH(builder->arena, &builder->job->groups, group));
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
    SECTION_FOREACH (section, builder->document, KIND_EVENT)
        TRY(error_at(group_if_unused(&groups, section), section->place));
    return NULL;
}
