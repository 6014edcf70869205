#include <math.h>

#include "expr/program.h"

static double apply(enum operation operation, double a, double b)
{
    switch (operation) {
    case OP_NEGATE:
        return 0 - a; /* never a negative zero */
    case OP_NOT:
        return a == 0;
    case OP_ABS:
        return fabs(a);
    case OP_ADD:
        return a + b;
    case OP_SUBTRACT:
        return a - b;
    case OP_MULTIPLY:
        return a * b;
    case OP_DIVIDE:
        return a / b;
    case OP_RATIO:
        return b == 0 ? 0 : a / b;
    case OP_LESS:
        return a < b;
    case OP_LESS_EQUAL:
        return a <= b;
    case OP_GREATER:
        return a > b;
    case OP_GREATER_EQUAL:
        return a >= b;
    case OP_EQUAL:
        return a == b;
    case OP_NOT_EQUAL:
        return a != b;
    case OP_AND:
        return a != 0 && b != 0;
    case OP_OR:
        return a != 0 || b != 0;
    case OP_MIN:
        return fmin(a, b);
    case OP_MAX:
        return fmax(a, b);
    default:
        return NAN;
    }
}

static struct expr_value null_value(const char *reason)
{
    return (struct expr_value){NAN, reason};
}

static struct expr_value combine(enum operation operation, struct expr_value a, struct expr_value b)
{
    if (isnan(a.number) || isnan(b.number))
        return isnan(a.number) ? a : b;
    if (operation == OP_DIVIDE && b.number == 0)
        return null_value("division by zero");
    return (struct expr_value){apply(operation, a.number, b.number), NULL};
}

/* A null makes all that is computed from it null, so one in a branch not taken does no harm. */
struct expr_value expr_evaluate(const struct expr *expr, expr_lookup_fn lookup, void *context)
{
    struct expr_value below[STACK_LIMIT], top = {0};
    size_t depth = 0;

    VEC_FOREACH (step, &expr->steps) {
        if (step->operation <= OP_NAME) {
            below[depth++] = top;
            top = step->name ? lookup(context, step->name) : step->value;
        } else if (step->operation < OP_ADD) {
            top = combine(step->operation, top, top);
        } else if (step->operation < OP_CHOOSE && depth) {
            top = combine(step->operation, below[--depth], top);
        } else if (depth > 1) {
            struct expr_value condition = below[--depth], first = below[--depth];

            top = isnan(condition.number) ? condition : condition.number != 0 ? first : top;
        }
        if (isinf(top.number))
            top = null_value("the result is too large");
    }
    top.reason = isnan(top.number) ? top.reason ?: "an operand has no value" : NULL;
    return top;
}

size_t expr_name_count(const struct expr *expr)
{
    return expr->names.count;
}

const char *expr_name(const struct expr *expr, size_t index)
{
    return expr->names.items[index];
}

const string_list *expr_untaken_names(const struct expr *expr)
{
    return &expr->untaken_names;
}

const string_list *expr_names(const struct expr *expr)
{
    return &expr->names;
}

const char *expr_unknown_part(const struct expr *expr)
{
    VEC_FOREACH (step, &expr->steps)
        if (step->operation == OP_NUMBER && isnan(step->value.number))
            return step->value.reason;
    return NULL;
}
