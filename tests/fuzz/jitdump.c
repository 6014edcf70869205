/* jitdump files: every function that is read has a name within the table. */
#include "symbols/jitdump.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(jitdump_free) struct jitdump dump = {0};
    FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;

    if (!file)
        return 0;
    /* Twice, as a growing file is. */
    jitdump_read(&dump, file, size / 2);
    rewind(file);
    jitdump_read(&dump, file, size);
    fclose(file);
    VEC_FOREACH (function, &dump.table.functions)
        if (function->name + strlen(table_name(&dump.table, function)) >= dump.table.names.length)
            abort();
    return 0;
}
