/* Named ranges of addresses. A zeroed table is empty. */
#ifndef CORE_SYMBOLS_TABLE_H
#define CORE_SYMBOLS_TABLE_H

#include "lib/buffer.h"
#include "lib/vec.h"

struct function {
    uint64_t start;
    uint32_t size;
    uint32_t name; /* an offset in the table's names */
    union {
        uint64_t rank; /* until table_settle: of several at one address, the highest stays */
        struct symbol *symbol; /* after it: made when a sample first needs it */
    };
};

/* In a rank: the size is known. Otherwise it is a limit, and the next function ends this one. */
#define RANK_SIZED (UINT64_C(1) << 63)

struct table {
    VEC(struct function) functions;
    struct buffer names;
    uint32_t largest_outer_size; /* of the functions that reach past the start of the next */
};

/* False without memory. */
bool table_add(struct table *table, uint64_t start, uint64_t size, const char *name, uint64_t rank);
/* Call one of these before any search. The second also picks among aliases, and sets sizes. */
void table_sort(struct table *table);
void table_settle(struct table *table);
/* The innermost function that holds the address, or the next one out from `inner`; or NULL. */
struct function *table_find(const struct table *table, uint64_t address,
                            const struct function *inner);
void table_free(struct table *table);

static inline const char *table_name(const struct table *table, const struct function *function)
{
    return table->names.data + function->name;
}

#endif
