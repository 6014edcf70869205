#include "columns.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\n"

static const char *const column_names[COLUMN_COUNT] = {
    "Ir", "I1mr", "ILmr", "Dr", "D1mr", "DLmr", "Dw", "D1mw", "DLmw", "Bc", "Bcm", "Bi", "Bim",
};

struct columns columns_named(char *names)
{
    struct columns columns = {0};

    for (char *rest, *name = strtok_r(names, SPACES, &rest); name && columns.count < MOST_COLUMNS;
         name = strtok_r(NULL, SPACES, &rest)) {
        enum column column = 0;

        while (column < COLUMN_COUNT && strcmp(name, column_names[column]) != 0)
            column++;
        columns.order[columns.count++] = column;
        columns.present |= column < COLUMN_COUNT ? UINT64_C(1) << column : 0;
    }
    return columns;
}

/* Callgrind leaves out the zeros at the end. */
void columns_add(const struct columns *columns, char *numbers, uint64_t sums[static COLUMN_COUNT])
{
    for (size_t i = 0; i < columns->count; i++) {
        uint64_t number = strtoull(numbers, &numbers, 10);

        if (columns->order[i] < COLUMN_COUNT)
            sums[columns->order[i]] += number;
    }
}

uint64_t columns_sum(const uint64_t sums[static COLUMN_COUNT], uint64_t wanted)
{
    uint64_t sum = 0;

    for (int column = 0; column < COLUMN_COUNT; column++)
        sum += wanted >> column & 1 ? sums[column] : 0;
    return sum;
}
