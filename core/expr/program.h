/* An expression's compiled form: steps for a stack machine, in postfix order. */
#ifndef CORE_EXPR_PROGRAM_H
#define CORE_EXPR_PROGRAM_H

#include "expr/expr.h"
#include "lib/vec.h"

/* Each level of nesting leaves one value waiting for each precedence and a call, two for an `if`.
 */
#define STACK_LIMIT (8 * (EXPR_DEPTH_LIMIT + 1) + 1)

enum operation {
    OP_NUMBER,
    OP_NAME,
    OP_NEGATE, /* from here on they take one operand, */
    OP_NOT,
    OP_ABS,
    OP_ADD, /* and from here on two */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_LESS,
    OP_LESS_EQUAL,
    OP_GREATER,
    OP_GREATER_EQUAL,
    OP_EQUAL,
    OP_NOT_EQUAL,
    OP_AND,
    OP_OR,
    OP_MIN,
    OP_MAX,
    OP_RATIO,
    OP_CHOOSE, /* three: A if CONDITION else B */
};

struct step {
    enum operation operation;
    struct expr_value value;
    const char *name;
    bool is_truth;
};

struct expr {
    VEC(struct step) steps;
    string_list names;
    string_list untaken_names;
};

#endif
