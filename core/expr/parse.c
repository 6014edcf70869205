#include <math.h>
#include <string.h>

#include "base/units.h"
#include "expr/program.h"
#include "lib/buffer.h"

#define SPACE " \t\r\n"
#define DIGITS "0123456789"
#define QUOTING_HINT "put an event that holds / or : in quotes, as in \"msr/tsc/\" / seconds"

enum level {
    LEVEL_IF,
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
} functions[] = {{"min", OP_MIN}, {"max", OP_MAX}, {"abs", OP_ABS}, {"d_ratio", OP_RATIO}};

struct parser {
    struct arena *arena;
    const struct expr_constants *constants;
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
    bool is_truth = operation == OP_NOT || (operation >= OP_LESS && operation <= OP_OR);

    return emit(parser, (struct step){.operation = operation, .is_truth = is_truth});
}

static struct perfrig_error *emit_name(struct parser *parser, const char *start, size_t length)
{
    const char *name = arena_strndup(parser->arena, start, length);

    TRY_ALLOC(name);
    return emit(parser, (struct step){.operation = OP_NAME, .name = name});
}

/* Adds the names in a range of steps that the list lacks. */
static struct perfrig_error *list_names(struct parser *parser, size_t from, size_t to,
                                        string_list *names)
{
    for (const struct step *step = parser->expr->steps.items + from; from < to; from++, step++) {
        bool is_new = step->name;

        VEC_FOREACH (known, names)
            is_new = is_new && strcmp(*known, step->name) != 0;
        if (is_new)
            TRY_ALLOC(VEC_PUSH(parser->arena, names, step->name));
    }
    return NULL;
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

    TRY(parse_nested(parser, LEVEL_IF));
    if (function->operation == OP_ABS)
        return emit_operation(parser, OP_ABS);
    if (!is_at(parser, ","))
        return expected(parser, "a second argument");
    for (size_t count = 2; is_at(parser, ","); count++) {
        if (function->operation == OP_RATIO && count > 2)
            return expected(parser, "')'");
        has_thousands |= is_at_thousands(parser);
        /* min(a, 1,000) would be 0. */
        if (has_thousands && count > 2)
            return error_remedy(
                error_new(PERFRIG_BAD_INPUT, "a comma in %s() looks like part of a number",
                          function->name),
                "write 1000 for 1,000, and a space after each comma between arguments");
        advance(parser, 1);
        TRY(parse_nested(parser, LEVEL_IF));
        TRY(emit_operation(parser, function->operation));
    }
    return NULL;
}

/* unknown("REASON") has no value, for that reason. */
static struct perfrig_error *parse_unknown(struct parser *parser)
{
    const char *start = parser->cursor + 1, *end = is_at(parser, "\"") ? strchr(start, '"') : NULL;
    struct step step = {.operation = OP_NUMBER, .value.number = NAN};

    if (!end || end == start)
        return expected(parser, "a reason in double quotes");
    TRY_ALLOC(step.value.reason = arena_strndup(parser->arena, start, (size_t)(end - start)));
    advance(parser, (size_t)(end - start) + 2);
    return take(parser, ")") ? emit(parser, step) : expected(parser, "')'");
}

static struct perfrig_error *parse_name_or_call(struct parser *parser, size_t length)
{
    const char *name = parser->cursor;

    advance(parser, length);
    if (!take(parser, "("))
        return emit_name(parser, name, length);
    if (length == strlen("unknown") && !strncasecmp(name, "unknown", length))
        return parse_unknown(parser);
    for (const struct function *f = functions; f < functions + ARRAY_LENGTH(functions); f++) {
        if (strlen(f->name) != length || strncasecmp(f->name, name, length) != 0)
            continue;
        TRY(parse_arguments(parser, f));
        return take(parser, ")") ? NULL : expected(parser, "')'");
    }
    return error_remedy(
        error_new(PERFRIG_BAD_INPUT, "there is no function '%.*s'", (int)length, name),
        "the functions are min, max, abs, d_ratio and unknown");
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
    return emit(parser, (struct step){.operation = OP_NUMBER, .value.number = number});
}

static struct perfrig_error *parse_constant(struct parser *parser)
{
    size_t length = 0;

    while (is_name_part(parser->cursor[1 + length]))
        length++;

    const char *name = arena_strndup(parser->arena, parser->cursor + 1, length);
    struct step step = {.operation = OP_NUMBER};
    TRY_ALLOC(name);
    TRY(parser->constants->find(parser->constants->context, name, &step.value));
    advance(parser, 1 + length);
    return emit(parser, step);
}

static struct perfrig_error *parse_operand(struct parser *parser)
{
    size_t length = name_length(parser->cursor);

    if (take(parser, "-")) {
        TRY(parse_nested(parser, LEVEL_SIGN));
        return emit_operation(parser, OP_NEGATE);
    }
    if (take(parser, "(")) {
        TRY(parse_nested(parser, LEVEL_IF));
        return take(parser, ")") ? NULL : expected(parser, "')'");
    }
    if (is_at(parser, "\"") || is_at(parser, "'"))
        return parse_quoted(parser);
    if (is_at(parser, "#") && parser->constants)
        return parse_constant(parser);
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

static struct expr_value not_yet_known(void *context, const char *name)
{
    (void)context, (void)name;
    return (struct expr_value){NAN, NULL};
}

static bool ends_in_truth(const struct expr *expr, size_t end)
{
    return expr->steps.items[end - 1].is_truth;
}

/* The steps of A, the condition and B start at these places, and end with the expression. */
static struct perfrig_error *choose(struct parser *parser, size_t a, size_t condition, size_t b)
{
    struct expr *expr = parser->expr;
    struct step *steps = expr->steps.items;
    size_t end = expr->steps.count;
    bool is_truth = ends_in_truth(expr, condition) && ends_in_truth(expr, end);
    const struct expr part = {.steps = {.items = steps + condition, .count = b - condition}};
    double decision = expr_evaluate(&part, not_yet_known, NULL).number;

    if (isnan(decision))
        return emit(parser, (struct step){.operation = OP_CHOOSE, .is_truth = is_truth});
    if (decision != 0) {
        TRY(list_names(parser, b, end, &expr->untaken_names));
        expr->steps.count = condition;
    } else {
        TRY(list_names(parser, a, condition, &expr->untaken_names));
        memmove(steps + a, steps + b, (end - b) * sizeof(*steps));
        expr->steps.count = a + end - b;
    }
    /* By both branches, so that a job is valid on all machines or on none. */
    steps[expr->steps.count - 1].is_truth = is_truth;
    return NULL;
}

static struct perfrig_error *parse_if(struct parser *parser)
{
    size_t a = parser->expr->steps.count;

    TRY(parse_level(parser, LEVEL_OR));
    if (!take(parser, "if"))
        return NULL;

    size_t condition = parser->expr->steps.count;
    TRY(parse_level(parser, LEVEL_OR));
    if (!take(parser, "else"))
        return expected(parser, "'else'");

    size_t b = parser->expr->steps.count;
    TRY(parse_nested(parser, LEVEL_IF));
    return choose(parser, a, condition, b);
}

static struct perfrig_error *parse_level(struct parser *parser, enum level level)
{
    const struct infix *infix;

    if (level == LEVEL_IF)
        return parse_if(parser);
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

struct perfrig_error *expr_parse(struct arena *arena, const char *text,
                                 const struct expr_constants *constants, const struct expr **expr)
{
    struct parser parser = {arena, constants, ARENA_NEW(arena, struct expr), text, text, 0};

    TRY_ALLOC(parser.expr);
    advance(&parser, 0);
    TRY(parse_if(&parser));
    if (*parser.cursor)
        return expected(&parser, "an operator");
    *expr = parser.expr;
    return list_names(&parser, 0, parser.expr->steps.count, &parser.expr->names);
}

bool expr_awaits_operand(const char *text)
{
    bool awaits = true;

    for (const char *c = text; *(c += strspn(c, SPACE));) {
        size_t word = name_length(c);
        const char *closing = strchr("\"'", *c) ? strchr(c + 1, *c) : NULL;

        /* A word after an operand is an operator, unless it is the rest of a number such as 1e6. */
        if (word && c > text && is_name_part(c[-1]))
            awaits = false;
        else if (word)
            awaits = !awaits || (word == 3 && !strncasecmp(c, "not", 3));
        else
            awaits = !closing && !is_name_part(*c) && !strchr(")}", *c);
        c = closing ? closing + 1 : c + MAX(word, 1);
    }
    return awaits;
}

const char *expr_replace_name(struct arena *arena, const char *text, const char *name,
                              const char *replacement)
{
    LOCAL_BUFFER(result);

    for (size_t length; *text; text += length) {
        const char *closing = strchr("\"'", *text) ? strchr(text + 1, *text) : NULL;
        size_t quotes = closing ? 2 : 0;

        length = closing ? (size_t)(closing - text) + 1 : MAX(name_length(text), 1);
        if (length - quotes == strlen(name) && !strncmp(text + quotes / 2, name, length - quotes))
            buffer_puts(&result, replacement);
        else
            buffer_append(&result, text, length);
    }
    return result.failed ? NULL : arena_strdup(arena, buffer_text(&result));
}

bool expr_is_condition(const struct expr *expr)
{
    return ends_in_truth(expr, expr->steps.count);
}
