/* The results' structs as JSON, by the tables of lib/results/format.c. */
#ifndef COMMON_RESULTS_ITEMS_H
#define COMMON_RESULTS_ITEMS_H

#include "common/render/document.h"
#include "lib/results/format.h"

json_t *item_json(const struct item_type *type, const void *item);
bool field_is_written(const struct field *field, const void *item);
json_t *field_json(const struct field *field, const void *item);
/* One element of a field that is a list. */
json_t *element_json(const struct field *field, const void *element);

#endif
