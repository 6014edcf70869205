/* The columns that the option `columns` adds after the fixed ones. */
#ifndef SINK_CSV_COLUMNS_H
#define SINK_CSV_COLUMNS_H

#include <perfrig/sink.h>

#include "lib/buffer.h"
#include "lib/map.h"
#include "lib/vec.h"

/* A zeroed one has none. */
struct columns {
    struct arena arena;
    bool wants_all;
    string_list names;
    struct map by_workload;    /* a label -> a text for each column; NULL for the group's */
    const char *const *fields; /* those of the run at hand */
};

struct perfrig_error *columns_open(struct columns *columns, const struct perfrig_host *host);
struct perfrig_error *columns_begin(struct columns *columns, const struct perfrig_host *host,
                                    const struct perfrig_results *results);
void columns_choose_workload(struct columns *columns, const char *label);
/* These put a comma before each. */
void columns_add_header(const struct columns *columns, struct buffer *text);
void columns_add_fields(const struct columns *columns, const char *group, struct buffer *text);
void columns_free(struct columns *columns);

#endif
