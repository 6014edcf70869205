#include "common/results/items.h"

#include "common/results/facts.h"

/* Does it hold what a reader would take it to be, if it were absent? */
static bool is_default(const struct field *field, const void *item)
{
    const void *member = (const char *)item + field->offset;

    switch (field->kind) {
    case FIELD_DOUBLE:
        return !isfinite(*(const double *)member);
    case FIELD_U64:
        return !*(const uint64_t *)member;
    case FIELD_U32:
    case FIELD_CHOICE:
        return !*(const uint32_t *)member;
    case FIELD_RANK:
        return *(const int32_t *)member < 0;
    case FIELD_FLAG:
        return !(*(const uint32_t *)member & field->bit);
    case FIELD_MEASURE:
        return !run_measure_is_known(field->measure, item) &&
               !run_measure_reason(field->measure, item);
    default:
        return field->kind < FIELD_LIST ? !field_object(field, item)
                                        : !field_list(field, item).count;
    }
}

bool field_is_written(const struct field *field, const void *item)
{
    if (field->applies && !field->applies(item))
        return false;
    return (field->presence != FIELD_OPTIONAL && field->kind != FIELD_TEXT) ||
           !is_default(field, item);
}

static bool is_known(const struct field *field, const void *item)
{
    if (field->known_in)
        return *(const uint32_t *)(const void *)((const char *)item + field->known_in) & field->bit;
    if (field->measure)
        return run_measure_is_known(field->measure, item);
    if (field->kind == FIELD_COUNT)
        return count_has_value(item);
    if (field->presence == FIELD_NULL_IF_0)
        return !is_default(field, item);
    return !field->is_known || field->is_known(item);
}

json_t *element_json(const struct field *field, const void *element)
{
    const struct perfrig_pair *pair = element;

    if (field->kind == FIELD_PAIRS)
        return json_pack("[oo]", value_text(pair->key), value_text(pair->value));
    return field->kind == FIELD_TEXTS ? value_text(element) : item_json(field->type, element);
}

static json_t *list_json(const struct field *field, struct item_list list)
{
    json_t *all = field->kind == FIELD_MAP ? json_object() : json_array();

    for (size_t i = 0; i < list.count; i++) {
        const struct perfrig_pair *pair = list.items[i];

        if (field->kind == FIELD_MAP)
            value_set(&all, pair->key, value_text(pair->value));
        else
            value_append(&all, element_json(field, list.items[i]));
    }
    return all;
}

json_t *field_json(const struct field *field, const void *item)
{
    const void *member = (const char *)item + field->offset;
    const struct perfrig_count *count = item;

    if (!is_known(field, item))
        return json_null();
    switch (field->kind) {
    case FIELD_TEXT:
        return value_text(*(const char *const *)member);
    case FIELD_DOUBLE:
        return value_number(*(const double *)member);
    case FIELD_U64:
    case FIELD_MEASURE:
        return value_u64(*(const uint64_t *)member);
    case FIELD_U32:
    case FIELD_RANK:
        return json_integer(*(const int32_t *)member);
    case FIELD_FLAG:
        return json_boolean(!is_default(field, item));
    case FIELD_CHOICE:
        return json_string(field->word(*(const uint32_t *)member));
    case FIELD_COUNT:
        return count->flags & PERFRIG_COUNT_INTEGER ? value_u64(count->integer)
                                                    : json_real(count->value);
    case FIELD_GROUP:
        return item_json(field->type, item);
    case FIELD_OBJECT:
    case FIELD_INLINE:
        return item_json(field->type, field_object(field, item));
    default:
        return list_json(field, field_list(field, item));
    }
}

json_t *item_json(const struct item_type *type, const void *item)
{
    json_t *object = json_object();

    FOR_EACH_FIELD (field, type)
        if (field_is_written(field, item))
            value_set(&object, field->key, field_json(field, item));
    return object;
}
