#include "lib/names.h"

#include <search.h>
#include <stdlib.h>

struct name {
    size_t index;
    char string[];
};

static int compare_strings(const void *left, const void *right)
{
    return strcmp(left, right);
}

static struct name *name_of(char *string)
{
    return (struct name *)(void *)(string - offsetof(struct name, string));
}

static void free_name(void *string)
{
    free(name_of(string));
}

size_t names_find(const struct names *names, const char *string)
{
    char **found = tfind(string, &names->tree, compare_strings);

    return found ? name_of(*found)->index : NO_NAME;
}

size_t names_add(struct names *names, const char *string)
{
    size_t index = names_find(names, string);

    if (index != NO_NAME)
        return index;
    size_t size = strlen(string) + 1;
    struct name *name = malloc(sizeof(*name) + size);
    const char *copy = name ? memcpy(name->string, string, size) : NULL;

    if (!copy || !buffer_room(&names->list, sizeof(copy)) ||
        !tsearch(copy, &names->tree, compare_strings)) {
        free(name);
        names->failed = true;
        return NO_NAME;
    }
    buffer_append(&names->list, &copy, sizeof(copy));
    return name->index = names->count++;
}

const char *names_at(const struct names *names, size_t index)
{
    const char *string;

    memcpy(&string, names->list.data + index * sizeof(string), sizeof(string));
    return string;
}

void names_free(struct names *names)
{
    tdestroy(names->tree, free_name);
    buffer_free(&names->list);
    *names = (struct names){0};
}
