/* Growing arrays. A zeroed one is empty; growing moves the items. */
#ifndef LIB_VEC_H
#define LIB_VEC_H

#include "lib/arena.h"

#define VEC(type)                                                                                  \
    struct {                                                                                       \
        __typeof__(type) *items;                                                                   \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

/* Makes room for one more item: in the arena, or on the heap if that is NULL. */
bool vec_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t item_size);

/* Appends an item; false without memory. */
#define VEC_PUSH(arena, vec, ...)                                                                  \
    (((vec)->count < (vec)->capacity ||                                                            \
      vec_grow(arena, &(vec)->items, (vec)->count, &(vec)->capacity, sizeof(*(vec)->items))) &&    \
     ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Declares `item` as a pointer to each item in turn. */
#define VEC_FOREACH(item, vec)                                                                     \
    for (__typeof__(*(vec)->items) *item = (vec)->items;                                           \
         item && item != (vec)->items + (vec)->count; item++)

/* Only for those that grew on the heap. */
#define VEC_FREE(vec) (free((vec)->items), (vec)->items = NULL, (vec)->count = (vec)->capacity = 0)

typedef VEC(const char *) string_list;

#endif
