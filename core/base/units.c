#include "base/units.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
/* Leaves room to add a few of them to a clock reading. */
#define LARGEST_QUANTITY 0x1p60

struct unit {
    const char *names; /* each between bars */
    double factor;
};

struct quantity {
    const char *what;
    const char *remedy;
    struct unit units[8];
};

static const struct quantity duration = {
    "duration",
    "write a number with ns, us, ms, s, min, h or d, such as 250ms or 1.5s",
    {
        {"|ns|nsec|", 1},
        {"|us|usec|µs|μs|", 1e3},
        {"|ms|msec|", 1e6},
        {"|s|sec|secs|second|seconds|", 1e9},
        {"|m|min|mins|minute|minutes|", 60e9},
        {"|h|hour|hours|", 3600e9},
        {"|d|day|days|", 86400e9},
    },
};

static const struct quantity size = {
    "size",
    "write a number with B, K, M or G, such as 512K or 4M",
    {
        {"|b|byte|bytes|", 1},
        {"|k|kb|kib|", 0x1p10},
        {"|m|mb|mib|", 0x1p20},
        {"|g|gb|gib|", 0x1p30},
    },
};

static const struct quantity percentage = {
    "share",
    "write a percentage, such as 2% or 0.5%",
    {{"|%|", 1}},
};

static bool is_one_of(const char *word, const char *names)
{
    size_t length = strlen(word);

    if (!length || strchr(word, '|'))
        return false;
    for (const char *bar = names; bar; bar = strchr(bar + 1, '|'))
        if (!strncasecmp(bar + 1, word, length) && bar[1 + length] == '|')
            return true;
    return false;
}

size_t units_scan_number(const char *text, double *value)
{
    char *end;

    if (!strspn(text + (*text == '.'), DIGITS))
        return 0;

    /* A program that embeds the library may have chosen a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return 0;
    *value = strtod_l(text, &end, plain);
    freelocale(plain);
    return (size_t)(end - text);
}

struct perfrig_error *units_parse_bool(const char *text, bool *value)
{
    *value = is_one_of(text, "|yes|true|on|1|");
    if (*value || is_one_of(text, "|no|false|off|0|"))
        return NULL;
    return error_new(PERFRIG_BAD_INPUT, "'%s' is neither yes nor no", text);
}

struct perfrig_error *units_parse_integer(const char *text, uint64_t *value)
{
    bool is_hex = !strncasecmp(text, "0x", 2);
    const char *digits = is_hex ? text + 2 : text;
    size_t length = strspn(digits, is_hex ? DIGITS "abcdefABCDEF" : DIGITS);

    if (!length || digits[length])
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' is not a whole number", text),
                            "write digits only, with no sign, separator or unit, such as 10000");
    errno = 0;
    *value = strtoull(digits, NULL, is_hex ? 16 : 10);
    return errno ? error_new(PERFRIG_BAD_INPUT, "'%s' is too large", text) : NULL;
}

static struct perfrig_error *parse_quantity(const struct quantity *quantity, const char *text,
                                            double *value)
{
    /* In hexadecimal, units such as B and d would be taken for digits. */
    size_t length = strncasecmp(text, "0x", 2) ? units_scan_number(text, value) : 0;
    const char *name = text + length + strspn(text + length, " \t");

    if (length && !*name && *value == 0)
        return NULL;
    if (length && !*name)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' has no unit", text), "%s",
                            quantity->remedy);
    for (const struct unit *unit = quantity->units; length && unit->names; unit++) {
        if (!is_one_of(name, unit->names))
            continue;
        *value *= unit->factor;
        if (*value > LARGEST_QUANTITY)
            return error_new(PERFRIG_BAD_INPUT, "'%s' is too large", text);
        return NULL;
    }
    return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' is not a %s", text, quantity->what),
                        "%s", quantity->remedy);
}

static struct perfrig_error *parse_whole_quantity(const struct quantity *quantity, const char *text,
                                                  uint64_t *whole)
{
    double value = 0;

    TRY(parse_quantity(quantity, text, &value));
    *whole = (uint64_t)llround(value);
    /* Zero tends to mean "off", which is not what a tiny amount asks for. */
    if (value > 0 && !*whole)
        return error_new(PERFRIG_BAD_INPUT, "'%s' is too small", text);
    return NULL;
}

struct perfrig_error *units_parse_duration(const char *text, uint64_t *ns)
{
    return parse_whole_quantity(&duration, text, ns);
}

struct perfrig_error *units_parse_size(const char *text, uint64_t *bytes)
{
    return parse_whole_quantity(&size, text, bytes);
}

struct perfrig_error *units_parse_share(const char *text, double *share)
{
    TRY(parse_quantity(&percentage, text, share));
    *share /= 100;
    return NULL;
}
