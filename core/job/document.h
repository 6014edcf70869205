/* A job as it was written: sections of known keys, whose values are not yet read. */
#ifndef CORE_JOB_DOCUMENT_H
#define CORE_JOB_DOCUMENT_H

#include "job/keys.h"

struct section {
    enum kind_id kind;
    const char *name;
    const char *place;
    enum origin origin;
    entry_list entries;
};

struct document {
    struct arena *arena;
    VEC(struct section *) sections;
    string_list files; /* that the request led to */
};

/* The place of a command that was given as arguments. */
#define COMMAND_PLACE "--"

/* Declares `section` as each section of a kind in turn. */
#define SECTION_FOREACH(section, document, kind)                                                   \
    for (struct section * section, **section##_at = (document)->sections.items;                    \
         (section = document_next(document, kind, &section##_at));)

struct section *document_next(const struct document *document, enum kind_id kind,
                              struct section ***position);
struct section *document_find(const struct document *document, enum kind_id kind, const char *name);
struct section *document_first(const struct document *document, enum kind_id kind);
size_t document_count(const struct document *document, enum kind_id kind);
/* Adds a copy of the model, and gives it in `added` unless that is NULL. */
struct perfrig_error *document_add(struct document *document, struct section model,
                                   struct section **added);
void document_remove(struct document *document, enum kind_id kind);
/* Moves another's sections in. A key that both set is an error, unless the other `overrides`. */
struct perfrig_error *document_merge(struct document *document, const struct document *other,
                                     bool overrides);

struct perfrig_error *kind_find(const char *word, enum kind_id *kind);
/* Checks the name that a header gives, or supplies the default for "". */
struct perfrig_error *kind_check_name(enum kind_id kind, const char **name);
/* Sets the entry's key and name. */
struct perfrig_error *entry_set_key(struct arena *arena, struct entry *entry, enum kind_id kind,
                                    const char *word);

/* The first of that name, or NULL. */
const struct entry *section_get(const struct section *section, const char *name);
/* Where that key is, or else the section. */
const char *section_place(const struct section *section, const char *name);
struct perfrig_error *section_add(struct arena *arena, struct section *section, struct entry entry);
void section_remove(struct section *section, const char *name);

#endif
