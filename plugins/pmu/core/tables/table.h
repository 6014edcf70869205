/* Reads the rows of a compiled table, which may be damaged. */
#ifndef PMU_CORE_TABLES_TABLE_H
#define PMU_CORE_TABLES_TABLE_H

#include "form.h"

struct table {
    const char *name;
    const char *rows, *end;
    const char *damage; /* the first thing in it that could not be read, and why; or NULL */
};

/* False unless the bytes are a whole table of this version. They must outlast it. */
bool table_init(struct table *table, const char *bytes, size_t size);

struct table_cursor {
    const char *next, *end;
    const char *kind, *name;
};

/* The table may be NULL. Without a name, it gives all rows of the kind. */
struct table_cursor table_seek(const struct table *table, const char *kind, const char *name);
bool table_next(struct table_cursor *cursor, struct table_row *row);

/* Fills the struct table_row `row` with each one in turn. */
#define TABLE_FOREACH(row, table, kind, name)                                                      \
    for (struct table_cursor row##_at = table_seek(table, kind, name);                             \
         table_next(&row##_at, &(row));)

/* The factor that a row's scale starts with, and in *unit what follows it. */
double table_scale(const struct table_row *row, const char **unit);

#endif
