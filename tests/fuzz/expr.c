/* Expressions: whatever parses gives a finite number, or a null with its reason. */
#include "expr/expr.h"

#include <math.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct expr_value lookup(void *context, const char *name)
{
    (void)context;
    return (struct expr_value){*name == 'n' ? NAN : (double)strlen(name) - 1, NULL};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_free) struct arena arena = {0};
    AUTO_FREE char *text = strndup((const char *)data, size);
    const struct expr *expr = NULL;
    struct perfrig_error *error = text ? expr_parse(&arena, text, NULL, &expr) : error_no_memory();

    if (!error) {
        struct expr_value value = expr_evaluate(expr, lookup, NULL);

        if (!isfinite(value.number) && !value.reason)
            abort();
    }
    error_free(error);
    return 0;
}
