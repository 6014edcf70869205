#include "job/values.h"

#include <inttypes.h>
#include <math.h>

#include "base/units.h"
#include "job/constants.h"
#include "lib/clock.h"

#define UNUSED __attribute__((unused))
#define PARSER(name)                                                                               \
    struct perfrig_error *name(struct builder *builder UNUSED, const struct key *key UNUSED,       \
                               const char *text, void *field)

static bool is_in_range(const struct key *key, uint64_t value)
{
    return value >= key->min && (!key->max || value <= key->max);
}

PARSER(value_bool)
{
    return units_parse_bool(text, field);
}

PARSER(value_integer)
{
    TRY(units_parse_integer(text, field));
    if (!is_in_range(key, *(uint64_t *)field))
        return bad_input("%s is not between %" PRIu64 " and %" PRIu64, text, key->min, key->max);
    return NULL;
}

PARSER(value_status)
{
    uint64_t status;

    TRY(value_integer(builder, key, text, &status));
    *(int *)field = (int)status;
    return NULL;
}

PARSER(value_duration)
{
    TRY(units_parse_duration(text, field));
    if (!is_in_range(key, *(uint64_t *)field))
        return error_remedy(bad_input("%s is less than %" PRIu64 "ms", text, key->min / NS_PER_MS),
                            "to do without, leave the key out");
    return NULL;
}

PARSER(value_size)
{
    TRY(units_parse_size(text, field));
    if (!is_in_range(key, *(uint64_t *)field))
        return bad_input("%s is not between %" PRIu64 "K and %" PRIu64 "G", text, key->min >> 10,
                         key->max >> 30);
    return NULL;
}

PARSER(value_share)
{
    return units_parse_share(text, field);
}

PARSER(value_confidence)
{
    double *confidence = field;

    TRY(units_parse_share(text, confidence));
    if (*confidence < 0.5 || *confidence >= 1)
        return bad_input("%s is not at least 50%% and below 100%%", text);
    return NULL;
}

static bool scan_signed(const char **text, double *number)
{
    bool is_negative = *(*text += strspn(*text, BLANKS)) == '-';
    size_t length = units_scan_number(*text + is_negative, number);

    *text += is_negative + length;
    *text += strspn(*text, BLANKS);
    *number = is_negative ? -*number : *number;
    return length && isfinite(*number);
}

PARSER(value_range)
{
    struct job_range *range = field;
    const char *at = text;

    if (scan_signed(&at, &range->low) && !strncasecmp(at, "to", 2) &&
        (at += 2, scan_signed(&at, &range->high)) && !*at && range->low < range->high)
        return NULL;
    return error_remedy(bad_input("'%.80s' is not a range", text),
                        "write the lower number first, as in 0 to 100");
}

PARSER(value_choice)
{
    return text_choose(key->form, text, field);
}

PARSER(value_switch)
{
    unsigned position;

    TRY(text_choose(key->form, text, &position));
    *(bool *)field = position;
    return NULL;
}

PARSER(value_bits)
{
    unsigned position;

    TRY(text_choose(key->form, text, &position));
    *(uint64_t *)field |= UINT64_C(1) << position;
    return NULL;
}

PARSER(value_text)
{
    *(const char **)field = text;
    return NULL;
}

PARSER(value_item)
{
    TRY_ALLOC(VEC_PUSH(builder->arena, (string_list *)field, text));
    return NULL;
}

PARSER(value_path)
{
    const char *home = getenv("HOME");

    if (!*text)
        return bad_input("the path is empty");
    if (home && starts_with(text, "~/"))
        TRY_ALLOC(text = arena_printf(builder->arena, "%s%s", home, text + 1));
    return value_text(builder, key, text, field);
}

PARSER(value_folder)
{
    TRY(value_path(builder, key, text, &text));
    if (*text != '/' && builder->entry->folder)
        TRY_ALLOC(text = arena_printf(builder->arena, "%s%s", builder->entry->folder, text));
    return value_item(builder, key, text, field);
}

PARSER(value_plugin)
{
    if (!*text || text[strspn(text, LETTERS DIGITS "_-")])
        return error_remedy(bad_input("'%s' is not the name of a plugin", text),
                            "set 'type' to one that 'perfrig list plugins' shows");
    TRY_ALLOC(*(const char **)field = text_lower(builder->arena, text));
    return NULL;
}

PARSER(value_cpus)
{
    struct cpuset *cpus = ARENA_NEW(builder->arena, struct cpuset);

    TRY_ALLOC(cpus);
    TRY(cpuset_parse(text, cpus));
    *(const struct cpuset **)field = cpus;
    return cpuset_count(cpus) ? NULL : bad_input("the list of CPUs is empty");
}

/* "a / b" is a quoted value, but "msr/tsc/" is a quoted name. */
static const char *expression_text(struct arena *arena, const char *text)
{
    const char *inside = text_unquote(arena, text);
    struct spec spec;

    if (!inside || inside == text)
        return inside;

    struct perfrig_error *error = spec_parse(arena, inside, &spec);
    bool is_name =
        !error && (strpbrk(inside, "/:") || !strpbrk(inside, "*+=")) && !is_among(*inside, DIGITS);
    error_free(error);
    return is_name ? text : inside;
}

PARSER(value_expression)
{
    TRY_ALLOC(text = expression_text(builder->arena, text));
    return expr_parse(builder->arena, text, &(struct expr_constants){constants_find, builder},
                      field);
}

PARSER(value_assertion)
{
    struct job_check *check = field;

    /* It is shown in results, so its variables stay unexpanded. */
    check->assertion_text = builder->entry->value;
    return value_expression(builder, key, text, &check->assertion);
}

/* The capitalised NAME= of a second assignment, as a shell would take it; or NULL. */
static const char *second_assignment(const char *value)
{
    for (const char *c = value; *(c += strcspn(c, " \t"));) {
        c += strspn(c, " \t");

        size_t length = text_identifier_length(c);
        if (length && c[length] == '=' && strspn(c, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_" DIGITS) == length)
            return c;
    }
    return NULL;
}

PARSER(value_variable)
{
    int length = (int)text_identifier_length(text);
    const char *equals = text + length + strspn(text + length, " \t");

    if (!length || *equals != '=')
        return bad_input("expected NAME=VALUE");

    /* Quotes that came out of a variable are part of its value. */
    const char *written = strchr(builder->entry->value, '=');
    const char *value = equals + 1 + (equals > text + length ? strspn(equals + 1, " \t") : 0);
    if (written && is_among(written[1 + strspn(written + 1, " \t")], "\"'"))
        TRY_ALLOC(value = text_unquote(builder->arena, value));
    else if (written && second_assignment(written + 1))
        return error_remedy(bad_input("it sets one variable, but seems to hold several"),
                            "give each an env line of its own, or put the value in quotes");
    TRY_ALLOC(text = arena_printf(builder->arena, "%.*s=%s", length, text, value));
    return value_item(builder, key, text, field);
}

PARSER(value_tag)
{
    size_t length = strspn(text, LETTERS DIGITS "_-.");
    const char *equals = text + length + strspn(text + length, " \t");

    if (!length || *equals != '=')
        return error_remedy(bad_input("'%.80s' is not KEY=VALUE", text),
                            "write such as commit=1a2b3c; a key has letters, digits, _, - and .");

    /* Quotes that came out of a variable are part of its value. */
    const char *written = strchr(builder->entry->value, '=');
    struct perfrig_pair tag = {arena_strndup(builder->arena, text, length),
                               equals + 1 + strspn(equals + 1, " \t")};
    if (written && is_among(written[1 + strspn(written + 1, " \t")], "\"'"))
        tag.value = text_unquote(builder->arena, tag.value);
    TRY_ALLOC(tag.key && tag.value && VEC_PUSH(builder->arena, (pair_list *)field, tag));
    return NULL;
}

PARSER(value_repeat)
{
    if (strcasecmp(text, "auto") != 0)
        return error_remedy(value_integer(builder, key, text, field),
                            "write a number such as 10, or auto");
    *(uint64_t *)field = 0;
    return NULL;
}

PARSER(value_seed)
{
    struct job_run *run = field;

    run->has_seed = true;
    return value_integer(builder, key, text, &run->seed);
}

PARSER(value_target)
{
    static const struct key pid_range = {.min = 1, .max = INT32_MAX};
    struct job_run *run = field;
    size_t length = strcspn(text, ":");
    const char *word = text_trim(builder->arena, text, length);
    const char *rest = text[length] ? text + length + 1 + strspn(text + length + 1, " \t") : "";
    unsigned target;

    TRY_ALLOC(word);
    TRY(text_choose("workload|system|pid|cgroup|helper", word, &target));
    run->helper = target > TARGET_CGROUP ? rest : NULL;
    run->target = run->helper ? TARGET_PID : target;
    if ((run->target == TARGET_PID || run->target == TARGET_CGROUP) != (*rest != '\0'))
        return bad_input("'%s' is not one of %s", text, key->form);
    if (run->target == TARGET_CGROUP)
        run->cgroup = rest;
    return target == TARGET_PID ? value_status(builder, &pid_range, rest, &run->pid) : NULL;
}

PARSER(value_max_lost)
{
    struct job_sampling *sampling = field;

    sampling->has_max_lost = true;
    if (!strchr(text, '%'))
        return error_remedy(units_parse_integer(text, &sampling->max_lost),
                            "write a number of samples, or a share such as 1%%");
    TRY(units_parse_share(text, &sampling->max_lost_share));
    return sampling->max_lost_share > 1 ? bad_input("%s is more than all", text) : NULL;
}
