#include "functions.h"

#include <ctype.h>

#include "columns.h"
#include "lib/buffer.h"

struct reading {
    const struct perfrig_pass *pass;
    struct columns columns;
    struct buffer function;
    uint64_t sums[COLUMN_COUNT];
};

static void end_function(struct reading *reading)
{
    const struct perfrig_pass *pass = reading->pass;
    const char *name = buffer_text(&reading->function);
    bool is_nameless = !strcmp(name, "???") || starts_with(name, "0x");

    for (size_t i = 0; i < pass->cookie_count; i++) {
        uint64_t value = columns_sum(reading->sums, pass->cookies[i]);

        /* Cachegrind does not tell libraries apart. */
        if (value && !reading->function.failed)
            pass->add_function(pass->context, i, is_nameless ? NULL : name, "", value);
    }
    memset(reading->sums, 0, sizeof(reading->sums));
    buffer_clear(&reading->function);
}

void valgrind_functions_read(FILE *file, const struct perfrig_pass *pass)
{
    struct reading reading = {.pass = pass};
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    bool is_of_call = false; /* the line after calls= has the callee's costs */

    while (getline(&line, &capacity, file) > 0) {
        if (starts_with(line, "events:")) {
            reading.columns = columns_named(line + strlen("events:"));
        } else if (starts_with(line, "fn=")) {
            end_function(&reading);
            buffer_append(&reading.function, line + strlen("fn="),
                          strcspn(line + strlen("fn="), "\n"));
        } else if (isdigit((unsigned char)*line) && !is_of_call) {
            columns_add(&reading.columns, line + strcspn(line, " "), reading.sums);
        }
        is_of_call = starts_with(line, "calls=");
    }
    end_function(&reading);
    buffer_free(&reading.function);
}
