#ifndef CORE_CLI_LIST_METRICS_H
#define CORE_CLI_LIST_METRICS_H

#include "cli/inventory.h"

/* Prints those that match, or appends them to `items` unless that is NULL. */
struct perfrig_error *list_metrics(struct inventory *inventory, const char *filter, json_t *items);

#endif
