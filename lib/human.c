#include "lib/human.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "lib/macros.h"

#define SIGNIFICANT_DIGITS 4

/* Digits come from integers, so that no locale has a say. */
static struct human fixed_point(const char *sign, uint64_t digits, int decimals)
{
    struct human human = {{0}};
    char plain[24];
    int whole = snprintf(plain, sizeof(plain), "%0*" PRIu64, decimals + 1, digits) - decimals;
    char *at = stpcpy(human.text, sign);

    for (int i = 0; plain[i]; i++) {
        if (i == whole)
            *at++ = '.';
        else if (i && i < whole && (whole - i) % 3 == 0)
            *at++ = ',';
        *at++ = plain[i];
    }
    return human;
}

static struct human with_suffix(struct human human, const char *gap, const char *suffix)
{
    size_t length = strlen(human.text);

    snprintf(human.text + length, sizeof(human.text) - length, "%s%s", gap, suffix);
    return human;
}

static struct human rounded(const char *sign, double size, int decimals)
{
    return fixed_point(sign, (uint64_t)round(size * pow(10, decimals)), decimals);
}

static struct human significant(double value)
{
    const char *sign = value < 0 ? "-" : "";
    double size = fabs(value);

    if (!isfinite(value))
        return (struct human){"-"};
    if (size == 0)
        return (struct human){"0"};
    /* The factor counts 9.9996 as 10. */
    int exponent = (int)floor(log10(size) + log10(1.00005));
    if (exponent < -6 || exponent > 18) {
        char suffix[16];

        snprintf(suffix, sizeof(suffix), "%d", exponent);
        return with_suffix(rounded(sign, size / powl(10, exponent), SIGNIFICANT_DIGITS - 1), "e",
                           suffix);
    }
    return rounded(sign, size,
                   exponent < SIGNIFICANT_DIGITS ? SIGNIFICANT_DIGITS - 1 - exponent : 0);
}

struct human human_count(uint64_t value)
{
    return fixed_point("", value, 0);
}

struct human human_number(double value)
{
    if (fabs(value) < 1e18 && value == floor(value))
        return rounded(value < 0 ? "-" : "", fabs(value), 0);
    return significant(value);
}

struct human human_share(double share)
{
    if (!isfinite(share))
        return (struct human){"-"};
    if (share > 0 && share < 0.0005)
        return (struct human){"<0.1%"};
    if (share >= 0.9995 && share < 1)
        return (struct human){">99.9%"};
    if (share <= 0 || share == 1 || share >= 10)
        return with_suffix(human_number(100 * share), "", "%");
    return with_suffix(rounded("", 100 * share, 1), "", "%");
}

struct human human_change(double ratio)
{
    if (isfinite(ratio) && (ratio >= 10 || ratio < 0))
        return with_suffix(significant(ratio), "", "x");
    return human_percent_change(ratio);
}

struct human human_percent_change(double ratio)
{
    double percent = 100 * fabs(ratio - 1);

    if (!isfinite(percent))
        return (struct human){"-"};
    if (ratio == 1)
        return (struct human){"0%"};
    if (percent >= 1e15)
        return with_suffix(significant(100 * (ratio - 1)), "", "%");
    if (percent >= 900)
        return with_suffix(rounded(ratio < 1 ? "-" : "+", percent, 0), "", "%");
    return with_suffix(rounded(ratio < 1 ? "-" : "+", percent, percent < 0.995 ? 2 : 1), "", "%");
}

struct human_scale human_scale(double size, const char *unit)
{
    static const struct ladder {
        double step;
        const char *units[6];
    } ladders[] = {
        {1000, {"ns", "us", "ms", "s"}},
        {1024, {"B", "KiB", "MiB", "GiB", "TiB"}},
    };
    bool is_bytes = !strcmp(unit, "bytes") || !strcmp(unit, "Bytes");

    for (const struct ladder *ladder = ladders; ladder < ladders + ARRAY_LENGTH(ladders); ladder++)
        for (size_t i = 0; ladder->units[i]; i++) {
            double divisor = 1;

            if (strcmp(ladder->units[i], is_bytes ? "B" : unit) != 0)
                continue;
            for (; ladder->units[i + 1] && fabs(size) / divisor >= ladder->step; i++)
                divisor *= ladder->step;
            return (struct human_scale){divisor, ladder->units[i]};
        }
    return (struct human_scale){1, unit};
}

struct human human_scaled(double value, struct human_scale scale)
{
    return scale.divisor == 1 ? human_number(value) : significant(value / scale.divisor);
}

struct human human_duration(double nanoseconds)
{
    struct human_scale scale = human_scale(nanoseconds, "ns");

    return with_suffix(human_scaled(nanoseconds, scale), " ", scale.unit);
}
