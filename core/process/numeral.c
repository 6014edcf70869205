#include "process/numeral.h"

#include <ctype.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#include "lib/macros.h"

#define LONGEST 400 /* DBL_MAX with %f has 316 characters */

/* With commas, as in 1,234,567 and 12,34,567. */
#define GROUPED "[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}"
/* An apostrophe, an underscore, or in UTF-8 a space that does not break, or a curled apostrophe. */
#define OTHER_MARK "('|_|\xc2\xa0|\xe2\x80[\x89\x99\xaf])"
/* As C and Fortran write it, or as a power: 1.5x10^6, 2^10. */
#define EXPONENT "((\\.?[eE][-+]?|\\.?[dD][-+]|((x|\\*|\xc3\x97)10)?\\^[-+]?)[0-9]+)"
#define SIGN "(-|\xe2\x88\x92)?"

/* All that is written as one number. A terminal's colour codes are there to be told from them. */
static const char numeral[] =
    SIGN "([0-9]+((\\.[0-9]+)+|(\\.[0-9]{3})*,[0-9]+)?|\\.[0-9]+"
         "|" GROUPED "(\\.[0-9]+)?"
         "|[0-9]{1,3}(" OTHER_MARK "[0-9]{3})+([.,][0-9]+)?)" EXPONENT "?"
         "|0[xX][0-9a-fA-F]+|[0-9]+\\.[0-9]+[kKMGT]\\b"
         "|(0*[1-9][0-9]*(:[0-5][0-9])+|(0*[1-9][0-9]*[hm])+[0-9]+)([.,][0-9]+)?"
         "|\x1b\\[[0-9;]*[A-Za-z]";

/* 1,234 is not among them, since half the world writes a fraction so. */
static const char surely_grouped[] =
    "^[-+]?[1-9][0-9]{0,2}((,[0-9]{2,3})+,[0-9]{3}(\\.[0-9]+)?|,[0-9]{3}\\.[0-9]+)$";

/* Finds nothing without memory, and leaves ENOMEM in errno. */
static bool find(const char *pattern, const char *text, int at, struct span *found)
{
    regmatch_t match;
    regex_t compiled;

    if (regcomp(&compiled, pattern, REG_EXTENDED))
        return false;

    bool is_found = false;
    for (int from = 0; !is_found && !regexec(&compiled, text + from, 1, &match, 0);) {
        *found = (struct span){from + match.rm_so, from + match.rm_eo};
        is_found = found->end > at;
        from = found->end;
    }
    regfree(&compiled);
    return is_found;
}

struct span span_trim(const char *text, struct span span)
{
    while (span.start < span.end && isspace((unsigned char)text[span.start]))
        span.start++;
    while (span.start < span.end && isspace((unsigned char)text[span.end - 1]))
        span.end--;
    return span;
}

static bool is_in_word(char byte)
{
    return byte && !isspace((unsigned char)byte);
}

/* In 8,1024,3.5 or a,7,42 the commas part fields, as they make no one number. */
static void part_fields(char *word)
{
    struct span found;

    for (char *run = word; *(run += strcspn(run, "0123456789,"));) {
        int length = (int)strspn(run, "0123456789.,");
        char next = run[length];

        /* Punctuation after it is not a part of it, unless another field follows. */
        while (!isalnum((unsigned char)next) && length > 1 &&
               !isdigit((unsigned char)run[length - 1]))
            length--;
        next = run[length];
        run[length] = '\0';
        if (strchr(run, ',') &&
            !find("^([0-9]+(\\.[0-9]{3})*,[0-9]+|" GROUPED "(\\.[0-9]+)?)$", run, 0, &found))
            for (char *comma = run; (comma = strchr(comma, ','));)
                *comma = ' ';
        run += length;
        *run = next;
    }
}

/* The dash of run-5 is no sign, the dot of done...5 no point, and cpu1:25 is not a time. */
static void part_labels(char *word)
{
    for (char *c = word + strlen(word); c-- > word + 1;) {
        char *before = c - 1;

        if (*c == ':')
            while (before > word && isdigit((unsigned char)*before))
                before--;

        bool is_exponent = *c == '-' && before > word && strchr("eEdD", *before) &&
                           strchr("0123456789.", before[-1]);
        /* A colour code ends in a letter too. */
        char *code = memrchr(word, '\x1b', (size_t)(c - word));
        bool is_coloured = code && code + 1 + strspn(code + 1, "[0123456789;") == before;
        bool follows_word = isalpha((unsigned char)*before) && !is_exponent && !is_coloured;

        if (strchr("-.:", *c) &&
            (follows_word || *before == *c || (*c == '-' && isdigit((unsigned char)*before))))
            *c = ' ';
    }
}

struct span numeral_around(const char *text, int length, struct span part)
{
    struct span around = part, whole = part, found;
    char word[3 * LONGEST + 1] = "";

    if (part.end - part.start > LONGEST)
        return part;
    while (around.start > MAX(part.start - LONGEST, 0) && is_in_word(text[around.start - 1]))
        around.start--;
    while (around.end < MIN(part.end + LONGEST, length) && is_in_word(text[around.end]))
        around.end++;
    if (around.start == part.start && around.end == part.end)
        return part;

    memcpy(word, text + around.start, (size_t)(around.end - around.start));
    part_fields(word);
    part_labels(word);
    if (find(numeral, word, part.start - around.start, &found))
        whole.start = MIN(around.start + found.start, part.start);
    if (find(numeral, word, part.end - 1 - around.start, &found) &&
        around.start + found.start < part.end)
        whole.end = around.start + found.end;
    return whole;
}

bool numeral_may_go_on(const char *text, int length, struct span part)
{
    while (part.end < length && text[part.end] && strchr(".,eE+-", text[part.end]))
        part.end++;
    return part.end == length;
}

bool numeral_read(const char *text, struct span span, double *value)
{
    char plain[LONGEST + 1] = "", *end = plain;
    struct span found;

    if (span.end - span.start > LONGEST)
        return false;
    memcpy(plain, text + span.start, (size_t)(span.end - span.start));
    if (strchr(plain, ',') && find(surely_grouped, plain, 0, &found)) {
        for (const char *c = plain; *c; c++)
            if (*c != ',')
                *end++ = *c;
        *end = '\0';
    }
    *value = strtod(plain, &end);
    return end > plain && !*end && isfinite(*value);
}
