/* Metric expressions. */
#ifndef CORE_EXPR_EXPR_H
#define CORE_EXPR_EXPR_H

#include "base/error.h"
#include "lib/vec.h"

#define EXPR_DEPTH_LIMIT 64  /* of brackets, calls and signs */
#define EXPR_SIZE_LIMIT 4096 /* operands and operators */

struct expr;

struct expr_value {
    double number;      /* NaN for null; truth is 1 or 0 */
    const char *reason; /* why it is null */
};

/* Gives an operand's value. A reason must last as long as the caller needs the result. */
typedef struct expr_value (*expr_lookup_fn)(void *context, const char *name);

/* What gives `#name` its value, while the expression is parsed. */
struct expr_constants {
    struct perfrig_error *(*find)(void *context, const char *name, struct expr_value *value);
    void *context;
};

/* An `if` that the constants decide leaves only the branch that is taken. */
struct perfrig_error *expr_parse(struct arena *arena, const char *text,
                                 const struct expr_constants *constants, const struct expr **expr);
/* Whether an operand must follow this much of an expression. */
bool expr_awaits_operand(const char *text);
/* Allocates nothing; any thread may call it. */
struct expr_value expr_evaluate(const struct expr *expr, expr_lookup_fn lookup, void *context);
/* Whether it ends in a comparison or in logic, and so gives a truth. */
bool expr_is_condition(const struct expr *expr);
/* The distinct operand names, without quotes. */
size_t expr_name_count(const struct expr *expr);
const char *expr_name(const struct expr *expr, size_t index);
const string_list *expr_names(const struct expr *expr);
/* Those of the branches that were left out, which other parts of it may use too. */
const string_list *expr_untaken_names(const struct expr *expr);
/* Why a constant in it, or a call of unknown(), has no value; NULL if there is none such. */
const char *expr_unknown_part(const struct expr *expr);
/* An expression's text with other text for each use of a name. NULL without memory. */
const char *expr_replace_name(struct arena *arena, const char *text, const char *name,
                              const char *replacement);

#endif
