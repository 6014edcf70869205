#include "job/section.h"

#include "job/variables.h"

static struct perfrig_error *split_list(struct builder *builder, const struct key *key,
                                        const char *text, string_list *items)
{
    string_list parts = {0};

    TRY(text_split(builder->arena, text, ',', key->flags & KEY_OF_EVENTS, &parts));
    if (parts.count > 1 && !*parts.items[parts.count - 1])
        parts.count--;
    VEC_FOREACH (part, &parts) {
        const char *item = text_unquote(builder->arena, *part);

        TRY_ALLOC(item && VEC_PUSH(builder->arena, items, item));
        if (!*item)
            return bad_input("the list has an empty item");
    }
    return NULL;
}

struct perfrig_error *builder_items(struct builder *builder, const struct entry *entry,
                                    string_list *items)
{
    unsigned flags = entry->key->flags;
    const char *text = entry->value;

    builder->entry = entry;
    TRY(variables_spend(builder, strlen(text) + 1));
    if (entry->origin != FROM_ARGUMENT && !(flags & KEY_COMMAND)) {
        /* Quotes keep a path's commas; around events or keywords they can only enclose the list. */
        bool is_item =
            (flags & KEY_SPLITS) && !(flags & KEY_OF_EVENTS) && !strchr(entry->key->form, '|');

        if (!is_item && !(flags & KEY_KEEPS_QUOTES))
            TRY_ALLOC(text = text_unquote(builder->arena, text));
        TRY(variables_expand(builder, text, &text));
    }
    if (flags & KEY_SPLITS)
        return split_list(builder, entry->key, text, items);
    TRY_ALLOC(VEC_PUSH(builder->arena, items, text));
    return NULL;
}

static struct perfrig_error *parse_entry(struct builder *builder, const struct entry *entry,
                                         void *draft)
{
    const struct key *key = entry->key;
    string_list items = {0};

    TRY(builder_items(builder, entry, &items));
    VEC_FOREACH (item, &items)
        TRY(key->parse(builder, key, *item, (char *)draft + key->offset));
    return NULL;
}

static struct perfrig_error *read_key(struct builder *builder, const struct section *section,
                                      const struct key *key, void *draft)
{
    const struct entry *given = section_get(section, key->name);
    const struct entry *rival = key->rival ? section_get(section, key->rival) : NULL;
    struct entry fallback = {key, key->name, key->fallback, .origin = FROM_ARGUMENT};

    if (given && rival)
        return error_at(error_remedy(bad_input("'%s' contradicts '%s' at %s", key->rival, key->name,
                                               given->place),
                                     "keep one of the two"),
                        rival->place);
    if (!given && !rival && (key->flags & KEY_REQUIRED))
        return bad_input("[%s %s] needs '%s'%s%s%s", job_kinds[section->kind].name, section->name,
                         key->name, key->rival ? " or '" : "", key->rival ? key->rival : "",
                         key->rival ? "'" : "");
    if (!given && !rival && key->fallback) {
        struct perfrig_error *error = parse_entry(builder, &fallback, draft);

        builder->entry = NULL;
        return error;
    }
    VEC_FOREACH (entry, &section->entries) {
        if (entry->key != key)
            continue;

        struct perfrig_error *error = parse_entry(builder, entry, draft);
        if (error)
            return error_at(entry->origin == FROM_FILE || entry->origin == FROM_RESULTS
                                ? error_context(error, "%s", key->name)
                                : error,
                            entry->place);
    }
    return NULL;
}

struct perfrig_error *builder_read(struct builder *builder, const struct section *section,
                                   void *draft)
{
    for (const struct key *key = job_kinds[section->kind].keys; key->name; key++)
        if (key->parse)
            TRY(error_topic(error_at(read_key(builder, section, key, draft), section->place),
                            job_kinds[section->kind].name, key->name));
    return NULL;
}
