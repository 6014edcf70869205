#include "records/codec.h"

void copy_words(void *to, const void *from, size_t count, bool is_swapped)
{
    size_t size = count * sizeof(uint64_t);

    if (!from)
        memset(to, 0, size);
    else if (!is_swapped)
        memcpy(to, from, size);
    else
        for (size_t at = 0; at < size; at += sizeof(uint64_t))
            memcpy((char *)to + at, &(uint64_t){load_u64((const char *)from + at, true)},
                   sizeof(uint64_t));
}
