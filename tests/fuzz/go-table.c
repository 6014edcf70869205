/* Go's table of functions: every name that is listed ends within the bytes. */
#include <stdlib.h>

#include "symbols/go_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool check(void *end, const struct elf_function *function)
{
    if (function->name + strlen(function->name) >= (const char *)end || !function->size)
        abort();
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    go_table_list(data, size, (struct code_segment){.size = 64, .address = 4096}, check,
                  (void *)(data + size));
    return 0;
}
