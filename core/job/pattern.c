/* The regular expression of `extract`. */
#include <regex.h>

#include "job/values.h"

#define DEPTH_LIMIT 16

static const char *bracket_end(const char *c)
{
    c += 1 + (c[1] == '^');
    for (c += *c == ']'; *c && *c != ']'; c++)
        if (starts_with(c, "[:") && strstr(c, ":]"))
            c = strstr(c, ":]") + 1;
    return *c ? c : c - 1;
}

static size_t most_repeats(const char *c)
{
    char *end;

    if (*c != '{')
        return *c == '+' ? 2 : 1;

    size_t least = strtoul(c + 1, &end, 10);
    size_t most = *end == ',' ? strtoul(end + 1, NULL, 10) : 0;
    return MIN(MAX(least, most), JOB_PATTERN_SIZE) + 1;
}

/* regcomp() writes repetitions out, so a short pattern can take it minutes. */
static struct perfrig_error *check_size(const char *text)
{
    size_t starts[DEPTH_LIMIT], depth = 0, size = 0, latest = 0;

    for (const char *c = text; *c; c++) {
        if (is_among(*c, "*+?{")) {
            size += latest * (most_repeats(c) - 1) + 1;
            c += *c == '{' && strchr(c, '}') ? strcspn(c, "}") : 0;
            if (is_among(c[1], "*+?{"))
                return error_remedy(bad_input("POSIX patterns have no '%.2s'", c),
                                    "instead of a lazy match, leave out what ends it, as in [^,]*");
        } else if (*c == '(') {
            if (depth == DEPTH_LIMIT)
                return bad_input("the pattern is nested more than %d deep", DEPTH_LIMIT);
            starts[depth++] = size++;
        } else if (*c == ')' && depth) {
            latest = size - starts[--depth];
        } else {
            c = *c == '[' ? bracket_end(c) : c + (*c == '\\' && c[1]);
            size += latest = 1;
        }
        if (size > JOB_PATTERN_SIZE)
            return bad_input("with its repetitions, the pattern is longer than %d",
                             JOB_PATTERN_SIZE);
    }
    return NULL;
}

/* These would compile, and match a letter. */
static struct perfrig_error *check_escapes(const char *text)
{
    for (const char *c = text; (c = strchr(c, '\\')) && c[1]; c += 2)
        if (is_among(c[1], "dDtnr"))
            return error_remedy(bad_input("POSIX patterns have no '%.2s'", c),
                                "write [0-9] for a digit, and [[:space:]] for white space");
    return NULL;
}

struct perfrig_error *value_pattern(struct builder *builder, const struct key *key,
                                    const char *text, void *field)
{
    char problem[128];
    regex_t pattern;

    TRY(check_escapes(text));
    TRY(check_size(text));

    int status = regcomp(&pattern, text, REG_EXTENDED);
    TRY_ALLOC(status != REG_ESPACE);
    if (status) {
        regerror(status, &pattern, problem, sizeof(problem));
        return bad_input("'%.80s' is not a regular expression: %s", text, problem);
    }
    regfree(&pattern);
    return *text ? value_text(builder, key, text, field) : bad_input("the pattern is empty");
}
