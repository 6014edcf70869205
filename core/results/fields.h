/* Fills structs from JSON objects, by tables of their fields. */
#ifndef CORE_RESULTS_FIELDS_H
#define CORE_RESULTS_FIELDS_H

#include <jansson.h>

#include "base/error.h"
#include "lib/arena.h"

/* An absent field and a null one are the same. They leave 0, except as said here. */
enum field_type {
    FIELD_TEXT,   /* const char *; `text` if absent */
    FIELD_DOUBLE, /* NaN if absent */
    FIELD_U64,    /* a number, or a string of digits */
    FIELD_U32,
    FIELD_I32,    /* not negative */
    FIELD_RANK,   /* likewise, but -1 if absent */
    FIELD_FLAG,   /* true sets `bit` in a uint32_t */
    FIELD_CHOICE, /* uint32_t: the index in `choices` */
    FIELD_OBJECT, /* a pointer to a `shape` */
    FIELD_LIST,   /* pointers to `shape`s, and then a size_t that counts them */
};

struct field {
    const char *key; /* NULL ends the table */
    enum field_type type;
    size_t offset;
    bool is_required;
    uint32_t bit;
    const char *text;
    const char *const *choices; /* ends in NULL */
    const struct shape *shape;
};

struct shape {
    size_t size;
    const struct field *fields;
    /* Does what the table cannot say; may be NULL. */
    struct perfrig_error *(*finish)(struct arena *arena, json_t *object, void *item);
};

/* An error's place is the path to what is wrong, such as "runs[2].wall_ns". */
struct perfrig_error *fields_read(struct arena *arena, json_t *object, const struct field *fields,
                                  void *item);
/* Some tools write an empty array as {} or null, or an empty object as []. */
bool fields_is_empty(json_t *value);
struct perfrig_error *fields_read_text(struct arena *arena, json_t *value, const char **text);
struct perfrig_error *fields_read_u64(json_t *value, uint64_t *number);
/* Makes the error for a value that is not what it should be. */
struct perfrig_error *fields_expected(const char *what) NEVER_NULL;
/* Puts a key before the path of an error, which may be NULL. */
struct perfrig_error *fields_within(struct perfrig_error *error, const char *key);

#endif
