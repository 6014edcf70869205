#include <math.h>
#include <string.h>

#include "base/units.h"
#include "expr/program.h"

#define SPACE " \t\r\n"
#define DIGITS "0123456789"
#define QUOTING_HINT "put an event that holds / or : in quotes, as in \"msr/tsc/\" / seconds"

enum level {
    LEVEL_OR,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_COMPARISON,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_SIGN,
};

/* Longer tokens come before their prefixes. */
static const struct infix {
    const char *token;
    enum level level;
    enum operation operation;
} infixes[] = {
    {"or", LEVEL_OR, OP_OR},
    {"and", LEVEL_AND, OP_AND},
    {"<=", LEVEL_COMPARISON, OP_LESS_EQUAL},
    {">=", LEVEL_COMPARISON, OP_GREATER_EQUAL},
    {"==", LEVEL_COMPARISON, OP_EQUAL},
    {"!=", LEVEL_COMPARISON, OP_NOT_EQUAL},
    {"<", LEVEL_COMPARISON, OP_LESS},
    {">", LEVEL_COMPARISON, OP_GREATER},
    {"+", LEVEL_SUM, OP_ADD},
    {"-", LEVEL_SUM, OP_SUBTRACT},
    {"*", LEVEL_PRODUCT, OP_MULTIPLY},
    {"/", LEVEL_PRODUCT, OP_DIVIDE},
};

static const struct function {
    const char *name;
    enum operation operation;
} functions[] = {{"min", OP_MIN}, {"max", OP_MAX}, {"abs", OP_ABS}};

struct parser {
    struct arena *arena;
    struct expr *expr;
    const char *text;
    const char *cursor; /* never at a space */
    unsigned depth;
};

static struct perfrig_error *parse_level(struct parser *parser, enum level level);

static bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || (c & 0x80);
}

static bool is_name_part(char c)
{
    return is_letter(c) || (c >= '0' && c <= '9') || c == '.';
}

static size_t name_length(const char *text)
{
    size_t length = 0;

    if (is_letter(*text))
        while (is_name_part(text[length]) ||
               (text[length] == '-' && is_name_part(text[length + 1])))
            length++;
    return length;
}

static void advance(struct parser *parser, size_t length)
{
    parser->cursor += length;
    parser->cursor += strspn(parser->cursor, SPACE);
}

static bool is_at(const struct parser *parser, const char *token)
{
    size_t length = strlen(token);

    return !strncasecmp(parser->cursor, token, length) &&
           (!is_letter(*token) || name_length(parser->cursor) == length);
}

static bool take(struct parser *parser, const char *token)
{
    if (!is_at(parser, token))
        return false;
    advance(parser, strlen(token));
    return true;
}

static const char *hint_for(const struct parser *parser)
{
    const char *slash = strchr(parser->text, '/');

    if (*parser->cursor && strchr("&|!", *parser->cursor))
        return "the logical operators are and, or, not";
    if (*parser->cursor == ':' ||
        (slash && slash > parser->text && is_name_part(slash[-1]) && is_letter(slash[1])))
        return QUOTING_HINT;
    if (*parser->cursor == '=')
        return "the comparisons are < <= > >= == !=";
    if (*parser->cursor == ',')
        return "write numbers with a decimal point and no separators, such as 50000 or 1.5";
    return NULL;
}

static struct perfrig_error *expected(const struct parser *parser, const char *what)
{
    const char *hint = hint_for(parser);
    struct perfrig_error *error =
        *parser->cursor
            ? error_new(PERFRIG_BAD_INPUT, "expected %s at '%.40s'", what, parser->cursor)
            : error_new(PERFRIG_BAD_INPUT, "expected %s at the end of '%.80s'", what, parser->text);

    return hint ? error_remedy(error, "%s", hint) : error;
}

static struct perfrig_error *emit(struct parser *parser, struct step step)
{
    if (parser->expr->steps.count == EXPR_SIZE_LIMIT)
        return error_new(PERFRIG_BAD_INPUT,
                         "the expression has more than %d operands and operators", EXPR_SIZE_LIMIT);
    TRY_ALLOC(VEC_PUSH(parser->arena, &parser->expr->steps, step));
    return NULL;
}

static struct perfrig_error *emit_operation(struct parser *parser, enum operation operation)
{
    return emit(parser, (struct step){.operation = operation});
}

static struct perfrig_error *emit_name(struct parser *parser, const char *start, size_t length)
{
    VEC_FOREACH (known, &parser->expr->names)
        if (!strncmp(*known, start, length) && !(*known)[length])
            return emit(parser, (struct step){.operation = OP_NAME, .name = *known});

    const char *name = arena_strndup(parser->arena, start, length);
    TRY_ALLOC(name && VEC_PUSH(parser->arena, &parser->expr->names, name));
    return emit(parser, (struct step){.operation = OP_NAME, .name = name});
}

static struct perfrig_error *parse_nested(struct parser *parser, enum level level)
{
    if (++parser->depth > EXPR_DEPTH_LIMIT)
        return error_new(PERFRIG_BAD_INPUT, "the expression is nested more than %d deep",
                         EXPR_DEPTH_LIMIT);
    TRY(parse_level(parser, level));
    parser->depth--;
    return NULL;
}

static bool is_at_thousands(const struct parser *parser)
{
    const char *comma = parser->cursor;
    const char *number = comma;

    while (number > parser->text && strchr(DIGITS, number[-1]))
        number--;
    return *comma == ',' && number < comma && !is_name_part(number[-1]) &&
           strspn(comma + 1, DIGITS) == 3;
}

static struct perfrig_error *parse_arguments(struct parser *parser, const struct function *function)
{
    bool has_thousands = false;

    TRY(parse_nested(parser, LEVEL_OR));
    if (function->operation == OP_ABS)
        return emit_operation(parser, OP_ABS);
    if (!is_at(parser, ","))
        return expected(parser, "a second argument");
    for (size_t count = 2; is_at(parser, ","); count++) {
        has_thousands |= is_at_thousands(parser);
        /* min(a, 1,000) would be 0. */
        if (has_thousands && count > 2)
            return error_remedy(
                error_new(PERFRIG_BAD_INPUT, "a comma in %s() looks like part of a number",
                          function->name),
                "write 1000 for 1,000, and a space after each comma between arguments");
        advance(parser, 1);
        TRY(parse_nested(parser, LEVEL_OR));
        TRY(emit_operation(parser, function->operation));
    }
    return NULL;
}

static struct perfrig_error *parse_name_or_call(struct parser *parser, size_t length)
{
    const char *name = parser->cursor;

    advance(parser, length);
    if (!take(parser, "("))
        return emit_name(parser, name, length);
    for (const struct function *f = functions; f < functions + ARRAY_LENGTH(functions); f++) {
        if (strlen(f->name) != length || strncasecmp(f->name, name, length) != 0)
            continue;
        TRY(parse_arguments(parser, f));
        return take(parser, ")") ? NULL : expected(parser, "')'");
    }
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "there is no function '%.*s'", (int)length, name),
        "the functions are min, max and abs");
}

static struct perfrig_error *parse_quoted(struct parser *parser)
{
    const char *name = parser->cursor + 1;
    const char *end = strchr(name, *parser->cursor);

    if (!end || end == name)
        return expected(parser, "a name and a closing quote");
    advance(parser, (size_t)(end - name) + 2);
    return emit_name(parser, name, (size_t)(end - name));
}

/* Units are refused: `seconds < 2s` and `wall_time < 2s` would need different factors. */
static struct perfrig_error *parse_number(struct parser *parser)
{
    const char *start = parser->cursor;
    double number;
    size_t length = units_scan_number(start, &number);

    if (!length)
        return expected(parser, "a number or a name");
    if (is_name_part(start[length]) || start[length] == '%' || isinf(number))
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%.*s' is not a number",
                                      (int)strcspn(start, SPACE "()"), start),
                            "numbers take no unit here: times are in ns and sizes in bytes, so "
                            "200 ms is 200e6; quote a name that starts with a digit");
    advance(parser, length);
    return emit(parser, (struct step){.operation = OP_NUMBER, .number = number});
}

static struct perfrig_error *parse_operand(struct parser *parser)
{
    size_t length = name_length(parser->cursor);

    if (take(parser, "-")) {
        TRY(parse_nested(parser, LEVEL_SIGN));
        return emit_operation(parser, OP_NEGATE);
    }
    if (take(parser, "(")) {
        TRY(parse_nested(parser, LEVEL_OR));
        return take(parser, ")") ? NULL : expected(parser, "')'");
    }
    if (is_at(parser, "\"") || is_at(parser, "'"))
        return parse_quoted(parser);
    if (length && !is_at(parser, "and") && !is_at(parser, "or") && !is_at(parser, "not"))
        return parse_name_or_call(parser, length);
    return parse_number(parser);
}

static const struct infix *take_infix(struct parser *parser, enum level level)
{
    for (const struct infix *infix = infixes; infix < infixes + ARRAY_LENGTH(infixes); infix++)
        if (infix->level == level && take(parser, infix->token))
            return infix;
    return NULL;
}

static struct perfrig_error *parse_level(struct parser *parser, enum level level)
{
    const struct infix *infix;

    if (level == LEVEL_SIGN)
        return parse_operand(parser);
    if (level == LEVEL_NOT && take(parser, "not")) {
        TRY(parse_nested(parser, LEVEL_NOT));
        return emit_operation(parser, OP_NOT);
    }
    TRY(parse_level(parser, level + 1));
    for (bool is_first = true; (infix = take_infix(parser, level)); is_first = false) {
        if (level == LEVEL_COMPARISON && !is_first)
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "comparisons cannot be chained"),
                                "write a < b and b < c");
        TRY(parse_level(parser, level + 1));
        TRY(emit_operation(parser, infix->operation));
    }
    return NULL;
}

struct perfrig_error *expr_parse(struct arena *arena, const char *text, const struct expr **expr)
{
    struct parser parser = {arena, ARENA_NEW(arena, struct expr), text, text, 0};

    TRY_ALLOC(parser.expr);
    advance(&parser, 0);
    TRY(parse_level(&parser, LEVEL_OR));
    if (*parser.cursor)
        return expected(&parser, "an operator");
    *expr = parser.expr;
    return NULL;
}

bool expr_is_condition(const struct expr *expr)
{
    enum operation last = expr->steps.items[expr->steps.count - 1].operation;

    return last == OP_NOT || (last >= OP_LESS && last <= OP_OR);
}
