#include "lib/names.h"

#include <string.h>

struct name {
    size_t index;
    char string[];
};

size_t names_find(const struct names *names, const char *string)
{
    const struct name *name = map_get(&names->by_string, string, strlen(string));

    return name ? name->index : NO_NAME;
}

size_t names_add(struct names *names, const char *string)
{
    size_t length = strlen(string);
    struct name **slot = (struct name **)map_slot(&names->by_string, string, length);

    if (slot && *slot)
        return (*slot)->index;

    struct name *name = arena_alloc(&names->by_string.keys, 1, sizeof(*name) + length + 1);
    if (!slot || !name || !VEC_PUSH(NULL, names, memcpy(name->string, string, length))) {
        names->failed = true;
        return NO_NAME;
    }
    *slot = name;
    return name->index = names->count - 1;
}

void names_free(struct names *names)
{
    map_free(&names->by_string);
    VEC_FREE(names);
    names->failed = false;
}
