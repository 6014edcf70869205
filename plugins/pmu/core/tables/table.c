#include "table.h"

#include <math.h>

bool table_init(struct table *table, const char *bytes, size_t size)
{
    size_t header = strlen(TABLE_HEADER), trailer = strlen(TABLE_TRAILER);

    if (size < header + trailer || memcmp(bytes, TABLE_HEADER, header) != 0 ||
        memcmp(bytes + size - trailer - 1, "\n" TABLE_TRAILER, trailer + 1) != 0)
        return false;
    table->rows = bytes + header;
    table->end = bytes + size - trailer;
    return true;
}

/* Gives the start of the next line. The texts that a damaged one lacks are "". */
static const char *read_row(const char *line, const char *end, struct table_row *row)
{
    const char *texts[ROW_TEXTS], *newline = memchr(line, '\n', (size_t)(end - line));
    bool is_whole = true;

    for (size_t i = 0; i < ROW_TEXTS; i++) {
        const char *nul = memchr(line, '\0', (size_t)(newline - line));

        texts[i] = nul ? line : "";
        line = nul ? nul + 1 : line;
        is_whole &= nul != NULL;
    }
    memcpy(row, texts, sizeof(texts));
    if (!is_whole || line != newline)
        row->problem = "its row is damaged";
    return newline + 1;
}

struct table_cursor table_seek(const struct table *table, const char *kind, const char *name)
{
    if (!table || !table->rows)
        return (struct table_cursor){0};

    const char *low = table->rows, *high = table->end;
    while (low < high) {
        const char *newline = memrchr(low, '\n', (size_t)(high - low) / 2);
        const char *middle = newline ? newline + 1 : low;
        struct table_row row;
        const char *next = read_row(middle, table->end, &row);

        if (table_compare(kind, name ?: "", &row) > 0)
            low = next;
        else
            high = middle;
    }
    return (struct table_cursor){low, table->end, kind, name};
}

bool table_next(struct table_cursor *cursor, struct table_row *row)
{
    if (cursor->next == cursor->end)
        return false;
    cursor->next = read_row(cursor->next, cursor->end, row);
    return !table_compare(cursor->kind, cursor->name ?: row->name, row);
}

double table_scale(const struct table_row *row, const char **unit)
{
    char *end;
    double factor = strtod(row->scale, &end);

    *unit = end;
    return isfinite(factor) && factor > 0 ? factor : 1;
}
