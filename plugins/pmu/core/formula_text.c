#include "formula_text.h"

#include <ctype.h>
#include <errno.h>

#include "common/pmu/generic.h"
#include "vendor.h"

#define SPACE " \t"

struct translator {
    const struct formula_context *context;
    const char *cursor;
    struct formula_text *result;
    bool is_threshold_of_self;
};

/* An event as a formula writes it: NAME, NAME:k, PMU@TERMS@k or NAME@TERMS@. */
struct operand {
    struct buffer head;
    struct buffer terms;
    struct buffer modifiers;
    bool has_terms;
};

static void operand_free(struct operand *operand)
{
    buffer_free(&operand->head);
    buffer_free(&operand->terms);
    buffer_free(&operand->modifiers);
}

uint32_t formula_level(const struct table_row *row)
{
    static const char *const marks[] = {"TopdownL", "PipelineL"};

    for (size_t i = 0; i < ARRAY_LENGTH(marks); i++)
        for (const char *at = row->groups; (at = strcasestr(at, marks[i])); at++)
            if (isdigit((unsigned char)at[strlen(marks[i])]) &&
                (at == row->groups || at[-1] == ';'))
                return (uint32_t)(at[strlen(marks[i])] - '0');
    return 0;
}

double formula_scale(const struct table_row *row, const char **unit)
{
    double scale = table_scale(row, unit);

    if (!formula_level(row) || (**unit && **unit != '%' && !strstr(*unit, "percent")))
        return scale;
    *unit = "%";
    return *row->scale ? scale : 100;
}

bool formula_find(const struct formula_context *context, const char *name, struct table_row *row)
{
    struct table_row each;
    bool is_found = false;

    TABLE_FOREACH (each, context->table, ROW_METRIC, name) {
        if (!strcmp(each.name, name) && (!*each.pmu || !strcmp(each.pmu, context->row->pmu))) {
            *row = each;
            is_found = true;
        }
    }
    return is_found;
}

void formula_add_name(const struct formula_context *context, const char *name, struct buffer *text)
{
    if (context->is_of_kind)
        buffer_printf(text, "%s.", context->core->pmus.items[context->kind]->name);
    buffer_puts(text, name);
}

struct perfrig_error *formula_has_core_event(const struct core *core, size_t kind, const char *name,
                                             bool *has)
{
    *has = vendor_find_core_event(core, kind, name, &(struct table_row){0}) ||
           generic_event_parse(name, &(struct perfrig_attr){0});
    return *has || kind >= core->pmus.count
               ? NULL
               : sysfs_has_event(core->host, core->pmus.items[kind], name, has);
}

/* A backslash makes the next character a part of the word. */
static void read_word(struct translator *translator, struct buffer *word)
{
    const char *c = translator->cursor;

    for (; isalnum((unsigned char)*c) || *c == '_' || *c == '.' || (*c == '\\' && c[1]); c++)
        buffer_putc(word, *c == '\\' ? *++c : *c);
    translator->cursor = c;
}

static bool take(struct translator *translator, char mark)
{
    bool is_there = *translator->cursor == mark;

    translator->cursor += is_there;
    return is_there;
}

static void read_operand(struct translator *translator, struct operand *operand)
{
    read_word(translator, &operand->head);
    if ((operand->has_terms = take(translator, '@'))) {
        for (const char *c; *(c = translator->cursor) && *c != '@'; translator->cursor++)
            if (*c != '\\')
                buffer_putc(&operand->terms, *c);
        if (!take(translator, '@'))
            translator->result->problem = "an event in its formula lacks the closing @";
    }
    if (take(translator, ':') || operand->has_terms)
        read_word(translator, &operand->modifiers);
    translator->result->text.failed |=
        operand->head.failed || operand->terms.failed || operand->modifiers.failed;
}

/* Sampling alone measures it, but newer tables give what is usual. */
static void add_retire_latency(struct translator *translator, const char *name)
{
    struct table_row row;

    if (vendor_find_core_event(translator->context->core, translator->context->kind, name, &row) &&
        *row.latency)
        buffer_puts(&translator->result->text, row.latency);
    else
        buffer_printf(&translator->result->text,
                      "unknown(\"it needs the retire latency of %s, which these tables lack\")",
                      name);
}

static const char *core_pmu(const struct formula_context *context)
{
    return context->is_of_kind ? context->core->pmus.items[context->kind]->name : "cpu";
}

/* The tables name the core's PMU as their authors' machines do. */
static const char *own_pmu(const struct formula_context *context, const char *pmu)
{
    if (!strcmp(pmu, "cpu") || starts_with(pmu, "armv8_") ||
        (!context->core->is_hybrid && vendor_is_of_cores(pmu)))
        return core_pmu(context);
    return strcmp(pmu, "imc") ? pmu : "uncore_imc";
}

static struct perfrig_error *add_event(struct translator *translator, const struct operand *operand)
{
    const struct formula_context *context = translator->context;
    const char *head = buffer_text(&operand->head), *terms = buffer_text(&operand->terms);
    const char *modifiers = buffer_text(&operand->modifiers);
    struct buffer *text = &translator->result->text;
    struct table_row row = {.name = head, .pmu = ""}, each;
    bool is_of_cores = false, is_named = false;

    TABLE_FOREACH (each, context->table, ROW_EVENT, head) {
        row = each;
        is_named = true;
    }
    if (context->is_of_kind || !strcmp(head, context->row->name))
        TRY(formula_has_core_event(context->core, context->kind, head, &is_of_cores));

    if (strchr(modifiers, 'R'))
        add_retire_latency(translator, operand->has_terms ? terms : head);
    else if (operand->has_terms && is_named)
        buffer_printf(text, "\"%s/%s,%s/%s\"",
                      vendor_is_of_cores(row.pmu) ? core_pmu(context) : row.pmu, row.name, terms,
                      modifiers);
    else if (operand->has_terms)
        buffer_printf(text, "\"%s/%s/%s\"", own_pmu(context, head), terms, modifiers);
    else if (is_of_cores)
        buffer_printf(text, "\"%s/%s/%s\"", core_pmu(context), row.name, modifiers);
    else if (*modifiers)
        buffer_printf(text, "\"%s:%s\"", row.name, modifiers);
    else
        buffer_puts(text, strcmp(head, "TSC") ? row.name : "\"msr/tsc/\"");
    return NULL;
}

static void add_metric(struct translator *translator, const struct table_row *row)
{
    struct buffer *text = &translator->result->text;
    struct formula_context context = *translator->context;
    const char *unit;
    double scale = formula_scale(row, &unit);

    context.is_of_kind &= !strcmp(row->pmu, context.row->pmu);
    buffer_puts(text, scale == 1 ? "" : "(");
    formula_add_name(&context, row->name, text);
    if (scale != 1) {
        buffer_puts(text, " / ");
        buffer_real(text, scale);
        buffer_putc(text, ')');
    }
}

/* The functions that ask about the machine, and so have their answers at once. */
static struct perfrig_error *answer(struct translator *translator, const char *function)
{
    const struct formula_context *context = translator->context;
    CLEANUP(operand_free) struct operand argument = {0};
    AUTO_PMU_LIST pmus = {0};
    bool has = false;

    translator->cursor += strspn(translator->cursor, SPACE "(");
    read_operand(translator, &argument);
    translator->cursor += strspn(translator->cursor, SPACE);
    if (!take(translator, ')'))
        translator->result->problem = "a bracket in its formula is not closed";

    const char *name = buffer_text(argument.has_terms ? &argument.terms : &argument.head);
    if (!strcmp(function, "strcmp_cpuid_str")) {
        errno = 0;
        has = mapfile_fits_midr(name, context->core->ids[context->kind]) ||
              mapfile_find(&(mapping_list){&(struct mapping){.cpus = name}, 1, 1},
                           context->core->ids[context->kind]);
        TRY_ALLOC(context->core->host, errno != ENOMEM);
    } else {
        TRY(vendor_find_uncore_event(context->core, name, &(struct table_row){0}, &pmus));
        TRY(formula_has_core_event(context->core, context->kind, name, &has));
    }

    bool counts = !strcmp(function, "source_count");
    translator->result->needs_whole_machine |= counts;
    buffer_u64(&translator->result->text, counts ? MAX(pmus.count, 1) : has || pmus.count);
    return NULL;
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcmp(word, *words) != 0)
        words++;
    return *words;
}

#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

static struct perfrig_error *add_word(struct translator *translator)
{
    const struct formula_context *context = translator->context;
    CLEANUP(operand_free) struct operand operand = {0};
    struct buffer *text = &translator->result->text;
    struct table_row row;

    read_operand(translator, &operand);

    const char *word = buffer_text(&operand.head);
    bool may_be_metric =
        !operand.has_terms && !operand.modifiers.length &&
        (translator->is_threshold_of_self || strcmp(word, context->row->name) != 0);
    if (IS_ONE_OF(word, "has_event", "source_count", "strcmp_cpuid_str"))
        return answer(translator, word);
    if (IS_ONE_OF(word, "if", "else") ||
        translator->cursor[strspn(translator->cursor, SPACE)] == '(')
        buffer_puts(text, word);
    else if (IS_ONE_OF(word, "duration_time"))
        buffer_puts(text, "seconds");
    else if (IS_ONE_OF(word, "user_time", "system_time"))
        buffer_printf(text, "(%s / 1e9)", word);
    else if (may_be_metric && formula_find(context, word, &row))
        add_metric(translator, &row);
    else
        return add_event(translator, &operand);
    return NULL;
}

static void add_number(struct translator *translator)
{
    const char *start = translator->cursor;
    char *end;
    double number = strtod(start, &end);

    translator->cursor = MAX(end, start + 1);
    if (!strncasecmp(start, "0x", 2) && number < 0x1p64)
        buffer_real(&translator->result->text, number);
    else
        buffer_append(&translator->result->text, start, (size_t)(translator->cursor - start));
}

static void add_constant(struct translator *translator)
{
    struct formula_text *result = translator->result;

    result->needs_whole_machine |= !strncasecmp(translator->cursor, "#num_", strlen("#num_"));
    buffer_putc(&result->text, *translator->cursor++);
    read_word(translator, &result->text);
}

/* A minus gets spaces, since a name in a job may hold one. */
static void add_mark(struct translator *translator)
{
    static const char marks[] = "&|^-";
    static const char *const words[] = {"and", "or", "!=", "-"};
    struct buffer *text = &translator->result->text;
    char mark = *translator->cursor++;
    const char *known = strchr(marks, mark);

    if (!known) {
        buffer_putc(text, mark);
        return;
    }
    translator->cursor += strspn(translator->cursor, SPACE);
    buffer_printf(text, "%s%s ", text->length && text->data[text->length - 1] == ' ' ? "" : " ",
                  words[known - marks]);
}

struct perfrig_error *formula_translate(const struct formula_context *context,
                                        const char *expression, struct formula_text *result)
{
    struct translator translator = {context, expression, result, expression != context->row->body};

    /* != binds more tightly than `and`, where ^ binds less tightly than &. */
    if (strchr(expression, '^') && strchr(expression, '&'))
        result->problem = "its formula mixes ^ and &, which this perfrig does not read";
    for (unsigned char c; (c = (unsigned char)*translator.cursor);) {
        if (isdigit(c) || c == '.')
            add_number(&translator);
        else if (c == '#')
            add_constant(&translator);
        else if (isalpha(c) || c == '_')
            TRY(add_word(&translator));
        else
            add_mark(&translator);
    }
    TRY_ALLOC(context->core->host, !result->text.failed);
    return NULL;
}
