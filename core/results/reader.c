#include "results/reader.h"

#include <errno.h>
#include <stdio.h>

#include "lib/buffer.h"
#include "lib/map.h"

static const char no_reason[] = "the file gives no reason";

static struct perfrig_error *read_members(struct arena *arena, json_t *object,
                                          const struct item_type *type, void *item);

static struct perfrig_error *expected(const char *what)
{
    return error_new(PERFRIG_BAD_INPUT, "expected %s", what);
}

/* Puts a key before the path of an error, which may be NULL. */
static struct perfrig_error *within(struct perfrig_error *error, const char *key)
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

static struct perfrig_error *read_text(struct arena *arena, json_t *value, const char **text)
{
    if (!json_is_string(value))
        return expected("a string");
    TRY_ALLOC(*text = arena_strdup(arena, json_string_value(value)));
    return NULL;
}

/* NULL unless the value is a string of digits. */
static const char *digits_of(json_t *value)
{
    const char *text = json_string_value(value);

    return text && *text && !text[strspn(text, "0123456789")] ? text : NULL;
}

/* Other tools write whole numbers back with a fraction or an exponent. */
static bool is_whole_below(json_t *value, double limit)
{
    double real = json_number_value(value);

    return json_is_number(value) && real >= 0 && real < limit && real == floor(real);
}

static bool get_u64(json_t *value, uint64_t *number)
{
    errno = 0;
    if (digits_of(value))
        *number = strtoull(digits_of(value), NULL, 10);
    else if (!is_whole_below(value, 0x1p64))
        return false;
    else if (json_is_real(value))
        *number = (uint64_t)json_real_value(value);
    else
        *number = (uint64_t)json_integer_value(value);
    return !errno;
}

static struct perfrig_error *read_double(json_t *value, double *number)
{
    *number = digits_of(value) ? strtod(digits_of(value), NULL) : json_number_value(value);
    if (!isfinite(*number) || !(digits_of(value) || json_is_number(value)))
        return expected("a number or null");
    return NULL;
}

static struct perfrig_error *read_choice(json_t *value, const struct field *field, uint32_t *index)
{
    for (*index = 0; strcmp(field->word(*index), "unknown") != 0; ++*index)
        if (!strcmp(json_string_value(value) ?: "", field->word(*index)))
            return NULL;
    return error_new(PERFRIG_BAD_INPUT, "expected a word such as \"%s\"", field->word(0));
}

static struct perfrig_error *finish_count(struct perfrig_count *count)
{
    bool has_value = !isnan(count->value);

    if (has_value != (count->status < PERFRIG_NOT_COUNTED))
        return error_new(PERFRIG_BAD_INPUT, "its status is \"%s\", but it has %s value",
                         perfrig_count_status_name(count->status), has_value ? "a" : "no");
    count->event = count->event ?: count->name;
    count->reason = has_value ? NULL : count->reason ?: no_reason;
    return NULL;
}

static void finish_metric(struct perfrig_metric *metric)
{
    metric->reason = isnan(metric->value) ? metric->reason ?: no_reason : NULL;
}

static void finish_check(struct perfrig_check *check)
{
    if (check->verdict != PERFRIG_VERDICT_INCONCLUSIVE)
        check->is_fatal = check->verdict != PERFRIG_VERDICT_PASS;
    check->baseline = check->measure ? check->baseline ?: "" : NULL;
}

static struct perfrig_error *finish_workload(struct arena *arena, struct perfrig_workload *workload)
{
    LOCAL_BUFFER(label);

    for (size_t i = 1; i < workload->run_count && !workload->merged_count; i++)
        if (workload->runs[i]->rank != workload->runs[0]->rank)
            return error_new(PERFRIG_BAD_INPUT, "it has several ranks' runs, but no \"merged\"");
    if (workload->label)
        return NULL;
    buffer_puts(&label, workload->name);
    for (size_t i = 0; i < workload->param_count; i++)
        buffer_printf(&label, "%c%s=%s", i ? ',' : '[', workload->params[i]->key,
                      workload->params[i]->value);
    buffer_puts(&label, workload->param_count ? "]" : "");
    TRY_ALLOC(!label.failed && (workload->label = arena_strdup(arena, buffer_text(&label))));
    return NULL;
}

static struct perfrig_error *read_item(struct arena *arena, json_t *object,
                                       const struct item_type *type, const void **kept)
{
    void *item = arena_alloc(arena, 1, type == &run_type ? saved_run_type.size : type->size);

    TRY_ALLOC(*kept = item);
    TRY(read_members(arena, object, type, item));
    /* The rest is what the tables cannot say. */
    if (type == &run_type)
        return read_members(arena, object, &saved_run_type, item);
    if (type == &count_type)
        return finish_count(item);
    if (type == &workload_type)
        return finish_workload(arena, item);
    if (type == &metric_type)
        finish_metric(item);
    if (type == &check_type)
        finish_check(item);
    return NULL;
}

static struct perfrig_error *read_pair(struct arena *arena, const char *key, json_t *value,
                                       const void **kept)
{
    struct perfrig_pair *pair = ARENA_NEW(arena, struct perfrig_pair);

    if (!key)
        return expected("a pair of strings");
    TRY_ALLOC((*kept = pair) && (pair->key = arena_strdup(arena, key)));
    return read_text(arena, value, &pair->value);
}

static struct perfrig_error *read_element(struct arena *arena, json_t *value,
                                          const struct field *field, const void **kept)
{
    if (field->kind == FIELD_LIST)
        return read_item(arena, value, field->type, kept);
    if (field->kind == FIELD_PAIRS)
        return read_pair(arena, json_string_value(json_array_get(value, 0)),
                         json_array_get(value, 1), kept);
    if (!json_is_string(value))
        return expected("a string");
    TRY_ALLOC(*kept = arena_strdup(arena, json_string_value(value)));
    return NULL;
}

/* Some tools write an empty array as {} or null, or an empty object as []. */
static struct perfrig_error *read_list(struct arena *arena, json_t *list, const struct field *field,
                                       void *item)
{
    size_t count = json_array_size(list) + json_object_size(list), index = 0;
    const void **items = arena_alloc(arena, count, sizeof(*items));
    bool is_empty = !count && (json_is_array(list) || json_is_object(list) || json_is_null(list));
    const char *key;
    json_t *value;

    if (!is_empty && json_typeof(list) != (field->kind == FIELD_MAP ? JSON_OBJECT : JSON_ARRAY))
        return expected(field->kind == FIELD_MAP ? "an object" : "an array");
    TRY_ALLOC(items);
    field_set_list(field, item, (struct item_list){items, count});
    json_object_foreach (list, key, value)
        TRY(read_pair(arena, key, value, &items[index++]));
    json_array_foreach (list, index, value) {
        struct perfrig_error *error = read_element(arena, value, field, &items[index]);
        char place[32];

        if (error) {
            snprintf(place, sizeof(place), "[%zu]", index);
            return within(error, place);
        }
    }
    return NULL;
}

static struct perfrig_error *read_field(struct arena *arena, json_t *value,
                                        const struct field *field, void *item)
{
    void *member = (char *)item + field->offset;
    struct perfrig_count *count = item;
    const void *object = NULL;

    if (field->known_in)
        *(uint32_t *)(void *)((char *)item + field->known_in) |= field->bit;
    switch (field->kind) {
    case FIELD_TEXT:
        return read_text(arena, value, member);
    case FIELD_COUNT:
        if (!json_is_real(value) && get_u64(value, &count->integer))
            count->flags |= PERFRIG_COUNT_INTEGER;
        return read_double(value, member);
    case FIELD_DOUBLE:
        return read_double(value, member);
    case FIELD_U64:
    case FIELD_MEASURE:
        if (!get_u64(value, member))
            return expected("a whole number from 0 to 2^64 - 1");
        if (field->measure)
            run_measure_set(field->measure, item, *(uint64_t *)member);
        return NULL;
    case FIELD_U32:
    case FIELD_RANK:
        if (!is_whole_below(value, 0x1p31))
            return expected("a whole number from 0 to 2^31 - 1");
        *(int32_t *)member = (int32_t)json_number_value(value);
        return NULL;
    case FIELD_FLAG:
        *(uint32_t *)member |= (json_is_true(value) ? field->bit : 0) | field->given_bit;
        return json_is_boolean(value) ? NULL : expected("true or false");
    case FIELD_CHOICE:
        return read_choice(value, field, member);
    case FIELD_GROUP:
        return read_members(arena, value, field->type, item);
    case FIELD_OBJECT:
    case FIELD_INLINE:
        TRY(read_item(arena, value, field->type, &object));
        field_set_object(field, item, object);
        return NULL;
    default:
        return read_list(arena, value, field, item);
    }
}

static void set_absent(const struct field *field, void *item)
{
    void *member = (char *)item + field->offset;

    if (field->kind == FIELD_TEXT)
        *(const char **)member = field->text;
    else if (field->kind == FIELD_DOUBLE || field->kind == FIELD_COUNT)
        *(double *)member = NAN;
    else if (field->kind == FIELD_RANK)
        *(int32_t *)member = -1;
    else if (field->default_from)
        memcpy(member, (char *)item + field->default_from, sizeof(uint64_t));
    else if (field->kind == FIELD_GROUP)
        FOR_EACH_FIELD (inner, field->type)
            set_absent(inner, item);
}

static struct perfrig_error *read_members(struct arena *arena, json_t *object,
                                          const struct item_type *type, void *item)
{
    if (!json_is_object(object))
        return expected("an object");
    FOR_EACH_FIELD (field, type) {
        json_t *value = json_object_get(object, field->key);

        if (field->kind == FIELD_INLINE)
            TRY(read_field(arena, object, field, item));
        else if (value && (!json_is_null(value) || field->kind == FIELD_LIST))
            TRY(within(read_field(arena, value, field, item), field->key));
        else if (field->presence == FIELD_REQUIRED)
            return error_new(PERFRIG_BAD_INPUT, "\"%s\" is missing", field->key);
        else
            set_absent(field, item);
    }
    return NULL;
}

static void link_runs(const struct perfrig_run *const *runs, size_t count, const char *label,
                      const char *hostname)
{
    for (size_t i = 0; i < count; i++) {
        struct perfrig_run *run = (struct perfrig_run *)runs[i];

        run->workload = label;
        run->hostname = run->hostname ?: hostname;
    }
}

struct perfrig_error *read_results(struct arena *arena, json_t *root,
                                   struct perfrig_results *results)
{
    CLEANUP(map_free) struct map labels = {0};

    TRY(read_members(arena, root, &results_type, results));
    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *workload = results->workloads[i];
        const char *hostname = results->origin->hostname;
        void **seen = map_slot(&labels, workload->label, strlen(workload->label));

        TRY_ALLOC(seen);
        if (*seen)
            return error_new(PERFRIG_BAD_INPUT, "two workloads are called '%s'", workload->label);
        *seen = results;
        link_runs(workload->runs, workload->run_count, workload->label, hostname);
        link_runs(workload->merged, workload->merged_count, workload->label, hostname);
    }
    return NULL;
}
