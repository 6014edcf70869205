#include "results/fields.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct perfrig_error *fields_expected(const char *what)
{
    return error_new(PERFRIG_BAD_INPUT, "expected %s", what);
}

struct perfrig_error *fields_within(struct perfrig_error *error, const char *key)
{
    char path[256];

    if (!error || error->status != PERFRIG_BAD_INPUT)
        return error;

    const char *inner = error->place ?: "";
    snprintf(path, sizeof(path), "%s%s%s", key, *inner && *inner != '[' ? "." : "", inner);
    free(error->place);
    error->place = NULL;
    return error_at(error, path);
}

bool fields_is_empty(json_t *value)
{
    return !value || json_is_null(value) || (json_is_array(value) && !json_array_size(value)) ||
           (json_is_object(value) && !json_object_size(value));
}

struct perfrig_error *fields_read_text(struct arena *arena, json_t *value, const char **text)
{
    if (!json_is_string(value))
        return fields_expected("a string");
    TRY_ALLOC(*text = arena_strdup(arena, json_string_value(value)));
    return NULL;
}

struct perfrig_error *fields_read_u64(json_t *value, uint64_t *number)
{
    const char *digits = json_string_value(value);
    double real = json_real_value(value);

    if (json_is_integer(value) && json_integer_value(value) >= 0) {
        *number = (uint64_t)json_integer_value(value);
        return NULL;
    }
    /* Tools such as jq write large integers back with an exponent. */
    if (json_is_real(value) && real >= 0 && real < 0x1p64 && real == floor(real)) {
        *number = (uint64_t)real;
        return NULL;
    }
    if (digits && *digits && !digits[strspn(digits, "0123456789")]) {
        errno = 0;
        *number = strtoull(digits, NULL, 10);
        if (!errno)
            return NULL;
    }
    return fields_expected("a whole number from 0 to 2^64 - 1");
}

static struct perfrig_error *read_small_number(json_t *value, int32_t *number)
{
    double real = json_is_number(value) ? json_number_value(value) : -1;

    if (real < 0 || real > INT32_MAX || real != floor(real))
        return fields_expected("a whole number from 0 to 2^31 - 1");
    *number = (int32_t)real;
    return NULL;
}

static struct perfrig_error *read_double(json_t *value, double *number)
{
    const char *digits = json_string_value(value);

    if (json_is_number(value))
        *number = json_number_value(value);
    else if (!digits || !*digits || digits[strspn(digits, "0123456789")] ||
             !isfinite(*number = strtod(digits, NULL)))
        return fields_expected("a number or null");
    return NULL;
}

static struct perfrig_error *read_choice(json_t *value, const char *const *choices, uint32_t *index)
{
    const char *word = json_string_value(value) ?: "";

    for (*index = 0; choices[*index]; ++*index)
        if (!strcmp(word, choices[*index]))
            return NULL;
    return error_new(PERFRIG_BAD_INPUT, "expected a word such as \"%s\"", choices[0]);
}

static struct perfrig_error *read_object(struct arena *arena, json_t *value,
                                         const struct shape *shape, void **item)
{
    TRY_ALLOC(*item = arena_alloc(arena, 1, shape->size));
    TRY(fields_read(arena, value, shape->fields, *item));
    return shape->finish ? shape->finish(arena, value, *item) : NULL;
}

static struct perfrig_error *read_list(struct arena *arena, json_t *value,
                                       const struct shape *shape, char *target)
{
    size_t count = json_array_size(value);
    void **items = arena_alloc(arena, count, sizeof(*items));

    if (!json_is_array(value) && !fields_is_empty(value))
        return fields_expected("an array");
    TRY_ALLOC(items);
    for (size_t i = 0; i < count; i++) {
        struct perfrig_error *error =
            read_object(arena, json_array_get(value, i), shape, items + i);
        char index[32];

        if (error) {
            snprintf(index, sizeof(index), "[%zu]", i);
            return fields_within(error, index);
        }
    }
    memcpy(target, &items, sizeof(items));
    memcpy(target + sizeof(items), &count, sizeof(count));
    return NULL;
}

static struct perfrig_error *read_field(struct arena *arena, json_t *value,
                                        const struct field *field, void *target)
{
    void *object = NULL;

    switch (field->type) {
    case FIELD_TEXT:
        return fields_read_text(arena, value, target);
    case FIELD_DOUBLE:
        return read_double(value, target);
    case FIELD_U64:
        return fields_read_u64(value, target);
    case FIELD_U32:
    case FIELD_I32:
    case FIELD_RANK:
        return read_small_number(value, target);
    case FIELD_FLAG:
        *(uint32_t *)target |= json_is_true(value) ? field->bit : 0;
        return json_is_boolean(value) ? NULL : fields_expected("true or false");
    case FIELD_CHOICE:
        return read_choice(value, field->choices, target);
    case FIELD_OBJECT:
        TRY(read_object(arena, value, field->shape, &object));
        memcpy(target, &object, sizeof(object));
        return NULL;
    case FIELD_LIST:
        return read_list(arena, value, field->shape, target);
    }
    return NULL;
}

struct perfrig_error *fields_read(struct arena *arena, json_t *object, const struct field *fields,
                                  void *item)
{
    if (!json_is_object(object))
        return fields_expected("an object");
    for (const struct field *field = fields; field->key; field++) {
        json_t *value = json_object_get(object, field->key);
        void *target = (char *)item + field->offset;

        if (value && (!json_is_null(value) || field->type == FIELD_LIST))
            TRY(fields_within(read_field(arena, value, field, target), field->key));
        else if (field->is_required)
            return error_new(PERFRIG_BAD_INPUT, "\"%s\" is missing", field->key);
        else if (field->type == FIELD_TEXT)
            *(const char **)target = field->text;
        else if (field->type == FIELD_DOUBLE)
            *(double *)target = NAN;
        else if (field->type == FIELD_RANK)
            *(int32_t *)target = -1;
    }
    return NULL;
}
