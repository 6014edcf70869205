#include "job/document.h"

struct section *document_next(const struct document *document, enum kind_id kind,
                              struct section ***position)
{
    while (*position && *position != document->sections.items + document->sections.count) {
        struct section *section = *(*position)++;

        if (section->kind == kind)
            return section;
    }
    return NULL;
}

struct section *document_find(const struct document *document, enum kind_id kind, const char *name)
{
    SECTION_FOREACH (section, document, kind)
        if (!strcmp(section->name, name))
            return section;
    return NULL;
}

struct section *document_first(const struct document *document, enum kind_id kind)
{
    struct section **position = document->sections.items;

    return document_next(document, kind, &position);
}

size_t document_count(const struct document *document, enum kind_id kind)
{
    size_t count = 0;

    SECTION_FOREACH (section, document, kind)
        count++;
    return count;
}

struct perfrig_error *document_add(struct document *document, struct section model,
                                   struct section **added)
{
    const struct section *earlier = document_find(document, model.kind, model.name);

    if (earlier)
        return error_remedy(bad_input("[%s%s%s] is already at %s", job_kinds[model.kind].name,
                                      *model.name ? " " : "", model.name, earlier->place),
                            "join the two%s", *model.name ? ", or give each its own name" : "");
    if (document->sections.count == JOB_SECTIONS)
        return bad_input("the job has more than %d sections", JOB_SECTIONS);

    struct section *section = arena_copy(document->arena, &model, sizeof(model));
    TRY_ALLOC(section && VEC_PUSH(document->arena, &document->sections, section));
    if (added)
        *added = section;
    return NULL;
}

void document_remove(struct document *document, enum kind_id kind)
{
    size_t kept = 0;

    VEC_FOREACH (section, &document->sections)
        if ((*section)->kind != kind)
            document->sections.items[kept++] = *section;
    document->sections.count = kept;
}

static struct perfrig_error *merge_section(struct arena *arena, struct section *section,
                                           const struct section *other, bool overrides)
{
    VEC_FOREACH (entry, &other->entries) {
        if (overrides && !(entry->key->flags & KEY_REPEATS))
            section_remove(section, entry->name);
        if (overrides && entry->key->rival)
            section_remove(section, entry->key->rival);
    }
    VEC_FOREACH (entry, &other->entries)
        TRY(error_at(section_add(arena, section, *entry), entry->place));
    return NULL;
}

struct perfrig_error *document_merge(struct document *document, const struct document *other,
                                     bool overrides)
{
    VEC_FOREACH (each, &other->sections) {
        struct section *earlier = document_find(document, (*each)->kind, (*each)->name);

        TRY(error_at(earlier ? merge_section(document->arena, earlier, *each, overrides)
                             : document_add(document, **each, NULL),
                     (*each)->place));
    }
    return NULL;
}

struct perfrig_error *kind_find(const char *word, enum kind_id *kind)
{
    LOCAL_BUFFER(all);
    struct spelling spelling = {.word = word};

    for (*kind = 0; *kind < KIND_COUNT; ++*kind)
        if (!strcasecmp(job_kinds[*kind].name, word))
            return NULL;
    for (size_t i = 0; i < KIND_COUNT; i++) {
        spelling_offer(&spelling, job_kinds[i].name);
        buffer_printf(&all, "%s%s", i ? ", " : "", job_kinds[i].name);
    }
    return text_suggest(error_remedy(bad_input("unknown section '%.80s'", word),
                                     "write [KIND] or [KIND NAME]; the kinds are %s",
                                     buffer_text(&all)),
                        &spelling);
}

struct perfrig_error *kind_check_name(enum kind_id kind, const char **name)
{
    const char *word = job_kinds[kind].name;

    if (kind == KIND_RUN && **name)
        return bad_input("[run] takes no name");
    if (strlen(*name) > JOB_NAME_BYTES)
        return bad_input("a section's name may be at most %d bytes long", JOB_NAME_BYTES);
    for (const char *c = *name; *c; c++)
        if ((unsigned char)*c < ' ' || is_among(*c, "[]\x7f") || starts_with(c, "${"))
            return bad_input(
                "a section's name cannot hold brackets, variables or control characters");
    if (!**name && !(*name = job_kinds[kind].default_name))
        return error_remedy(bad_input("[%s] needs a name", word), "write [%s NAME]", word);
    return NULL;
}

static const struct key *find_key(enum kind_id kind, const char *name)
{
    for (const struct key *key = job_kinds[kind].keys; key->name; key++)
        if (kind_has_key(kind, key) && !strcmp(key->name, name))
            return key;
    return NULL;
}

static struct perfrig_error *unknown_key(enum kind_id kind, const char *name)
{
    LOCAL_BUFFER(all);
    struct perfrig_error *error = bad_input("unknown key '%s' in [%s]", name, job_kinds[kind].name);
    struct spelling spelling = {.word = name};

    for (const struct key *key = job_kinds[kind].keys; key->name; key++) {
        if (!kind_has_key(kind, key))
            continue;
        spelling_offer(&spelling, key->name);
        buffer_printf(&all, "%s%s", all.length ? ", " : "", key->name);
    }
    for (enum kind_id other = 0; other < KIND_COUNT && spelling.distance != 1; other++)
        if (find_key(other, name))
            return error_remedy(error, "it belongs in [%s]", job_kinds[other].name);
    return text_suggest(error_remedy(error, "its keys are %s", buffer_text(&all)), &spelling);
}

struct perfrig_error *entry_set_key(struct arena *arena, struct entry *entry, enum kind_id kind,
                                    const char *word)
{
    TRY_ALLOC(entry->name = text_lower(arena, word));
    entry->key = find_key(kind, entry->name);
    if (!entry->key && job_kinds[kind].has_options && *word &&
        !word[strspn(word, LETTERS DIGITS "_-.")])
        entry->key = &job_option_key;
    return entry->key ? NULL
                      : error_topic(unknown_key(kind, entry->name), job_kinds[kind].name, NULL);
}

const struct entry *section_get(const struct section *section, const char *name)
{
    VEC_FOREACH (entry, &section->entries)
        if (!strcmp(entry->name, name))
            return entry;
    return NULL;
}

const char *section_place(const struct section *section, const char *name)
{
    const struct entry *entry = section_get(section, name);

    return entry ? entry->place : section->place;
}

struct perfrig_error *section_add(struct arena *arena, struct section *section, struct entry entry)
{
    size_t limit = job_kinds[section->kind].has_options ? JOB_OPTIONS : JOB_SECTION_KEYS;
    const struct entry *earlier =
        entry.key->flags & KEY_REPEATS ? NULL : section_get(section, entry.name);

    if (earlier)
        return error_remedy(bad_input("'%s' is already set at %s", entry.name, earlier->place),
                            "keep one of the two");
    if (section->entries.count == limit)
        return bad_input("the section has more than %zu keys", limit);
    TRY_ALLOC(VEC_PUSH(arena, &section->entries, entry));
    return NULL;
}

void section_remove(struct section *section, const char *name)
{
    size_t kept = 0;

    VEC_FOREACH (entry, &section->entries)
        if (strcmp(entry->name, name) != 0)
            section->entries.items[kept++] = *entry;
    section->entries.count = kept;
}
