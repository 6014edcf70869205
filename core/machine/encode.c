/* Turns a list of terms into an attr, by a PMU's format and events folders. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "lib/spelling.h"
#include "lib/vec.h"
#include "machine/sysroot.h"

struct term {
    const char *name;
    const char *value;  /* NULL if bare */
    const char *format; /* "config:0-7,32-35"; NULL unless the term sets bits */
    bool is_whole_word;
};

typedef VEC(struct term) term_list;

struct encoder {
    struct machine *machine;
    const struct perfrig_sysfs_pmu *pmu;
    struct arena scratch;
    const char *event; /* the named event among the terms, as sysfs spells it */
    term_list preset;  /* its terms */
    term_list given;   /* the others */
    struct perfrig_encoding *encoding;
};

static const struct word {
    const char *name;
    const char *format;
    size_t offset;
} words[] = {
    {"config", "config:0-63", offsetof(struct perfrig_attr, config)},
    {"config1", "config1:0-63", offsetof(struct perfrig_attr, config1)},
    {"config2", "config2:0-63", offsetof(struct perfrig_attr, config2)},
    {"config3", "config3:0-63", offsetof(struct perfrig_attr, config3)},
    {"config4", "config4:0-63", offsetof(struct perfrig_attr, config4)},
};

static const char *const settings[] = {"name", "period", "freq"};

static const struct word *find_word(const char *name, size_t length)
{
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strlen(words[i].name) == length && !strncmp(name, words[i].name, length))
            return &words[i];
    return NULL;
}

static bool is_setting(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(settings); i++)
        if (!strcmp(name, settings[i]))
            return true;
    return false;
}

static const char *copy_trimmed(struct arena *arena, const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (start < end && isspace((unsigned char)end[-1]))
        end--;
    return arena_strndup(arena, start, (size_t)(end - start));
}

/* Commas inside quotes, as in name='a,b', split nothing. */
static const char *end_of_term(const char *text)
{
    for (bool quoted = false; *text && (quoted || *text != ','); text++)
        quoted ^= *text == '\'';
    return text;
}

static struct perfrig_error *split_terms(struct arena *arena, const char *text, term_list *terms)
{
    for (bool more = text[strspn(text, " \t")]; more;) {
        const char *end = end_of_term(text);
        const char *equals = memchr(text, '=', (size_t)(end - text));
        struct term term = {.name = copy_trimmed(arena, text, equals ? equals : end)};

        TRY_ALLOC(term.name);
        if (!term.name[0])
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "a term has no name"),
                                "write terms as in event=0x3c,umask=1");
        if (equals)
            TRY_ALLOC(term.value = copy_trimmed(arena, equals + 1, end));
        TRY_ALLOC(VEC_PUSH(arena, terms, term));
        more = *end;
        text = end + more;
    }
    return NULL;
}

static struct perfrig_error *find_format(struct encoder *encoder, struct term *term)
{
    const struct word *word = find_word(term->name, strlen(term->name));

    term->is_whole_word = word;
    term->format = word ? word->format : NULL;
    if (word || strchr(term->name, '/'))
        return NULL;
    return machine_readf(encoder->machine, &term->format, PERFRIG_PMU_FOLDER "/%s/format/%s",
                         encoder->pmu->name, term->name);
}

static struct perfrig_error *list_entries(struct encoder *encoder, const char *folder,
                                          perfrig_name_fn visit, void *context)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), PERFRIG_PMU_FOLDER "/%s/%s", encoder->pmu->name, folder);
    return machine_list_folder(encoder->machine, path, visit, context);
}

/* Names with a dot describe an event: its scale, unit and so on. */
static struct perfrig_error *offer_entry(void *spelling, const char *name)
{
    if (!strchr(name, '.'))
        spelling_offer(spelling, name);
    return NULL;
}

/* Leaves *event NULL if there is none of that name, in any letter case. */
static struct perfrig_error *find_event(struct encoder *encoder, const char *name,
                                        const char **event)
{
    struct spelling spelling = {.word = name};

    TRY(list_entries(encoder, "events", offer_entry, &spelling));
    *event = NULL;
    if (!strcasecmp(spelling.best, name) && name[0])
        TRY_ALLOC(*event = arena_strdup(&encoder->scratch, spelling.best));
    return NULL;
}

static struct perfrig_error *unknown_term(struct encoder *encoder, const struct term *term)
{
    struct spelling spelling = {.word = term->name};

    if (!term->value)
        TRY(list_entries(encoder, "events", offer_entry, &spelling));
    TRY(list_entries(encoder, "format", offer_entry, &spelling));
    spelling_offer(&spelling, words[0].name);
    for (size_t i = 0; term->value && i < ARRAY_LENGTH(settings); i++)
        spelling_offer(&spelling, settings[i]);

    struct perfrig_error *error =
        error_new(PERFRIG_BAD_INPUT, "the PMU %s has no %s '%s'", encoder->pmu->name,
                  term->value ? "term" : "event", term->name);
    if (spelling.best[0])
        return error_remedy(error, "did you mean '%s'?", spelling.best);
    return error_remedy(error, term->value ? "`perfrig list pmus` shows its terms"
                                           : "`perfrig list events` shows its events");
}

static bool is_hex(const char *digits)
{
    return digits[0] && !digits[strspn(digits, "0123456789abcdefABCDEF")];
}

static bool has_hex_prefix(const char *text)
{
    return !strncasecmp(text, "0x", 2);
}

/* Rewrites r1a8 as config=0x1a8. */
static struct perfrig_error *expand_raw_code(struct encoder *encoder, struct term *term)
{
    const char *digits = term->name + 1 + 2 * has_hex_prefix(term->name + 1);

    if (term->value || term->name[0] != 'r' || !is_hex(digits))
        return unknown_term(encoder, term);
    term->name = words[0].name;
    TRY_ALLOC(term->value = arena_printf(&encoder->scratch, "0x%s", digits));
    return find_format(encoder, term);
}

static const struct term *find_term(const term_list *terms, const char *name)
{
    VEC_FOREACH (term, terms)
        if (!strcmp(term->name, name))
            return term;
    return NULL;
}

static struct perfrig_error *classify(struct encoder *encoder, struct term term)
{
    const char *event = NULL;

    TRY(find_format(encoder, &term));
    if (!term.format && !term.value)
        TRY(find_event(encoder, term.name, &event));
    else if (term.value && !strcmp(term.name, "event") && isalpha((unsigned char)term.value[0]))
        TRY(find_event(encoder, term.value, &event));
    if (event && encoder->event)
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "'%s' and '%s' are two events", encoder->event, event),
            "write each in its own %s/.../", encoder->pmu->name);
    if (event) {
        encoder->event = event;
        return NULL;
    }

    if (!term.format && !is_setting(term.name))
        TRY(expand_raw_code(encoder, &term));
    if (find_term(&encoder->given, term.name))
        return error_new(PERFRIG_BAD_INPUT, "the term '%s' is given twice", term.name);
    TRY_ALLOC(VEC_PUSH(&encoder->scratch, &encoder->given, term));
    return NULL;
}

static struct perfrig_error *parse_value(const struct term *term, uint64_t *value)
{
    const char *text = term->value ? term->value : "0x1";
    bool hex = has_hex_prefix(text);

    if (hex ? !is_hex(text + 2) : !text[0] || text[strspn(text, "0123456789")])
        return error_remedy(
            error_new(PERFRIG_BAD_INPUT, "%s=%s: that is not a number", term->name, text),
            "write it in decimal, or in hexadecimal after 0x");
    errno = 0;
    *value = strtoull(text, NULL, hex ? 16 : 10);
    if (errno)
        return error_new(PERFRIG_BAD_INPUT, "%s=%s does not fit in 64 bits", term->name, text);
    return NULL;
}

/* "0-7,32-35" as a mask; 0 if it is malformed. */
static uint64_t parse_bits(const char *text)
{
    uint64_t mask = 0;

    for (char *end; isdigit((unsigned char)*text); text = end + 1) {
        unsigned long first = strtoul(text, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        if (last < first || last > 63)
            return 0;
        mask |= UINT64_MAX >> (63 - last) & UINT64_MAX << first;
        if (*end != ',')
            return end[strspn(end, " \r\n")] ? 0 : mask;
    }
    return 0;
}

static struct perfrig_error *set_bits(struct encoder *encoder, const struct term *term,
                                      bool replace)
{
    const char *colon = strchr(term->format, ':');
    const struct word *word = colon ? find_word(term->format, colon - term->format) : NULL;
    uint64_t mask = word ? parse_bits(colon + 1) : 0;
    uint64_t value, bits = 0;

    if (!mask)
        return error_new(PERFRIG_UNAVAILABLE, "the format of %s's term '%s' is not understood: %s",
                         encoder->pmu->name, term->name, term->format);
    TRY(parse_value(term, &value));
    for (uint64_t rest = mask; rest; rest &= rest - 1, value >>= 1)
        bits |= value & 1 ? rest & -rest : 0;
    if (value)
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "%s=%s is too large for the PMU %s",
                                      term->name, term->value, encoder->pmu->name),
                            "the most that it takes is 0x%" PRIx64,
                            UINT64_MAX >> (64 - __builtin_popcountll(mask)));

    uint64_t *field = (uint64_t *)(void *)((char *)&encoder->encoding->attr + word->offset);
    *field = (replace ? *field & ~mask : *field) | bits;
    return NULL;
}

static struct perfrig_error *set_rate(struct perfrig_attr *attr, const struct term *term)
{
    TRY(parse_value(term, &attr->sample_period));
    if (!term->value || !attr->sample_period)
        return error_new(PERFRIG_BAD_INPUT, "the term '%s' needs a value above 0", term->name);
    attr->flags = strcmp(term->name, "freq") ? 0 : PERFRIG_ATTR_FREQ;
    return NULL;
}

static struct perfrig_error *apply_term(struct encoder *encoder, const struct term *term,
                                        bool replace)
{
    if (term->format)
        return set_bits(encoder, term, replace);
    return strcmp(term->name, "name") ? set_rate(&encoder->encoding->attr, term) : NULL;
}

static struct perfrig_error *read_property(struct encoder *encoder, const char *suffix,
                                           const char **text)
{
    return machine_readf(encoder->machine, text, PERFRIG_PMU_FOLDER "/%s/events/%s%s",
                         encoder->pmu->name, encoder->event, suffix);
}

/* A program that uses the library may have set a locale with a decimal comma. */
static struct perfrig_error *parse_scale(struct encoder *encoder, const char *text)
{
    locale_t plain = newlocale(LC_NUMERIC_MASK, "C", (locale_t)0);
    char *end;

    TRY_ALLOC(plain);
    double scale = strtod_l(text, &end, plain);
    freelocale(plain);
    if (end[strspn(end, " \r\n")] || !isfinite(scale) || scale <= 0)
        return error_new(PERFRIG_UNAVAILABLE, "the scale of %s/%s/ is not understood: %s",
                         encoder->pmu->name, encoder->event, text);
    encoder->encoding->scale = scale;
    return NULL;
}

static struct perfrig_error *read_properties(struct encoder *encoder)
{
    const char *scale, *unit, *per_package, *snapshot;

    TRY(read_property(encoder, ".scale", &scale));
    TRY(read_property(encoder, ".unit", &unit));
    TRY(read_property(encoder, ".per-pkg", &per_package));
    TRY(read_property(encoder, ".snapshot", &snapshot));
    encoder->encoding->unit = unit ? unit : "";
    encoder->encoding->is_per_socket = per_package && per_package[0] != '0';
    encoder->encoding->is_gauge = snapshot && snapshot[0] != '0';
    return scale ? parse_scale(encoder, scale) : NULL;
}

static struct perfrig_error *apply_event(struct encoder *encoder)
{
    const char *text;

    TRY(read_property(encoder, "", &text));
    if (!text)
        return error_errno(PERFRIG_UNAVAILABLE, errno, "cannot read the terms of %s/%s/",
                           encoder->pmu->name, encoder->event);
    TRY(split_terms(&encoder->scratch, text, &encoder->preset));
    VEC_FOREACH (term, &encoder->preset) {
        if (find_term(&encoder->given, term->name))
            continue;
        if (term->value && !strcmp(term->value, "?"))
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' needs a value for '%s'",
                                          encoder->event, term->name),
                                "write %s/%s,%s=N/", encoder->pmu->name, encoder->event,
                                term->name);
        TRY(find_format(encoder, term));
        if (!term->format && !is_setting(term->name))
            return error_new(PERFRIG_UNAVAILABLE, "%s/%s/ uses the term '%s', which has no format",
                             encoder->pmu->name, encoder->event, term->name);
        TRY(apply_term(encoder, term, false));
    }
    return read_properties(encoder);
}

/* The narrower wins, in whatever order they are written: event, then config words, then terms. */
static struct perfrig_error *encode(struct encoder *encoder, const char *text)
{
    term_list terms = {0};

    TRY(split_terms(&encoder->scratch, text, &terms));
    VEC_FOREACH (term, &terms)
        TRY(classify(encoder, *term));
    if (find_term(&encoder->given, "period") && find_term(&encoder->given, "freq"))
        return error_new(PERFRIG_BAD_INPUT, "an event takes 'period' or 'freq', not both");
    if (encoder->event)
        TRY(apply_event(encoder));
    VEC_FOREACH (term, &encoder->given)
        if (term->is_whole_word)
            TRY(apply_term(encoder, term, true));
    VEC_FOREACH (term, &encoder->given)
        if (!term->is_whole_word)
            TRY(apply_term(encoder, term, true));
    return NULL;
}

struct perfrig_error *machine_encode(struct machine *machine, const struct perfrig_sysfs_pmu *pmu,
                                     const char *terms, const struct perfrig_encoding **encoding)
{
    MACHINE_LOCK(machine);
    struct perfrig_encoding made = {.attr.type = pmu->type, .scale = 1, .unit = ""};
    struct encoder encoder = {.machine = machine, .pmu = pmu, .encoding = &made};
    struct perfrig_error *error = encode(&encoder, terms);

    arena_free(&encoder.scratch);
    TRY(error);
    TRY_ALLOC(*encoding = arena_copy(&machine->arena, &made, sizeof(made)));
    return NULL;
}
