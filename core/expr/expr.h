/* Metric expressions. */
#ifndef CORE_EXPR_EXPR_H
#define CORE_EXPR_EXPR_H

#include "base/error.h"
#include "lib/arena.h"

#define EXPR_DEPTH_LIMIT 64  /* of brackets, calls and signs */
#define EXPR_SIZE_LIMIT 4096 /* operands and operators */

struct expr;

struct expr_value {
    double number;      /* NaN for null; truth is 1 or 0 */
    const char *reason; /* why it is null */
};

/* Gives an operand's value. A reason must last as long as the caller needs the result. */
typedef struct expr_value (*expr_lookup_fn)(void *context, const char *name);

struct perfrig_error *expr_parse(struct arena *arena, const char *text, const struct expr **expr);
/* Allocates nothing; any thread may call it. */
struct expr_value expr_evaluate(const struct expr *expr, expr_lookup_fn lookup, void *context);
/* Whether it ends in a comparison or in logic, and so gives a truth. */
bool expr_is_condition(const struct expr *expr);
/* The distinct operand names, without quotes. */
size_t expr_name_count(const struct expr *expr);
const char *expr_name(const struct expr *expr, size_t index);

#endif
