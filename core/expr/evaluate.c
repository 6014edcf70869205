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

/* A null anywhere makes the whole null, so the first one ends the work. */
struct expr_value expr_evaluate(const struct expr *expr, expr_lookup_fn lookup, void *context)
{
    double below[STACK_LIMIT];
    size_t depth = 0;
    double top = 0;

    VEC_FOREACH (step, &expr->steps) {
        if (step->operation == OP_NUMBER) {
            below[depth++] = top;
            top = step->number;
        } else if (step->operation == OP_NAME) {
            struct expr_value operand = lookup(context, step->name);

            if (isnan(operand.number))
                return null_value(operand.reason ? operand.reason : "an operand has no value");
            below[depth++] = top;
            top = operand.number;
        } else if (step->operation < OP_ADD) {
            top = apply(step->operation, top, 0);
        } else if (step->operation == OP_DIVIDE && top == 0) {
            return null_value("division by zero");
        } else if (depth) {
            top = apply(step->operation, below[--depth], top);
        }
        if (isinf(top))
            return null_value("the result is too large");
    }
    return (struct expr_value){top, NULL};
}

size_t expr_name_count(const struct expr *expr)
{
    return expr->names.count;
}

const char *expr_name(const struct expr *expr, size_t index)
{
    return expr->names.items[index];
}
