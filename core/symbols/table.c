#include "symbols/table.h"

#include <string.h>

bool table_add(struct table *table, uint64_t start, uint64_t size, const char *name, uint64_t rank)
{
    struct function function = {start, MIN(size, UINT32_MAX), table->names.length, {rank}};

    if (table->names.length > UINT32_MAX)
        return false;
    buffer_append(&table->names, name, strlen(name) + 1);
    return !table->names.failed && VEC_PUSH(NULL, &table->functions, function);
}

static int by_address(const void *left, const void *right)
{
    const struct function *a = left, *b = right;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->name > b->name) - (a->name < b->name);
}

static void measure_overlaps(struct table *table)
{
    const struct function *functions = table->functions.items;

    table->largest_outer_size = 0;
    for (size_t i = 1; i < table->functions.count; i++)
        if (functions[i].start - functions[i - 1].start < functions[i - 1].size)
            table->largest_outer_size = MAX(table->largest_outer_size, functions[i - 1].size);
}

void table_sort(struct table *table)
{
    struct function *functions = table->functions.items;
    size_t sorted = 1;

    while (sorted < table->functions.count &&
           functions[sorted - 1].start <= functions[sorted].start)
        sorted++;
    if (sorted < table->functions.count)
        qsort(functions, table->functions.count, sizeof(*functions), by_address);
    measure_overlaps(table);
}

void table_settle(struct table *table)
{
    struct function *last = NULL;
    uint64_t covered = 0;
    size_t count = 0;

    table_sort(table);
    VEC_FOREACH (next, &table->functions) {
        if (last && last->start == next->start) {
            if (next->rank > last->rank)
                *last = *next;
            continue;
        }
        if (last && (last->rank & RANK_SIZED))
            covered = MAX(covered, last->start + last->size);
        if (next->start < covered && !(next->rank & RANK_SIZED))
            continue; /* a label inside a function */
        if (last && !(last->rank & RANK_SIZED))
            last->size = MIN(last->size, next->start - last->start);
        last = &table->functions.items[count++];
        *last = *next;
    }
    table->functions.count = count;
    VEC_FOREACH (function, &table->functions)
        function->symbol = NULL;
    measure_overlaps(table);
}

static size_t first_starting_after(const struct table *table, uint64_t address)
{
    size_t low = 0, high = table->functions.count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (table->functions.items[middle].start > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct function *table_find(const struct table *table, uint64_t address,
                            const struct function *inner)
{
    struct function *functions = table->functions.items;
    size_t index = inner ? (size_t)(inner - functions) : first_starting_after(table, address);

    while (index--) {
        uint64_t offset = address - functions[index].start;

        if (offset < functions[index].size)
            return &functions[index];
        if (offset >= table->largest_outer_size)
            break;
    }
    return NULL;
}

void table_free(struct table *table)
{
    VEC_FREE(&table->functions);
    buffer_free(&table->names);
    *table = (struct table){0};
}
