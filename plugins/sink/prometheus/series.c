#include "series.h"

#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "common/render/escape.h"

struct family_list {
    const char *help;
    const char *type;
    bool is_counter; /* or else its series are levels */
    struct series *first;
    struct series *last;
};

void add_label(struct buffer *labels, const char *name, const char *value)
{
    LOCAL_BUFFER(valid);

    if (!*value)
        return;
    escape_utf8(&valid, value);
    buffer_puts(labels, labels->length ? "," : "");
    buffer_puts(labels, name);
    buffer_puts(labels, "=\"");
    for (const char *at = buffer_text(&valid); *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            buffer_putc(labels, '\\');
        buffer_putc(labels, *at == '\n' ? 'n' : *at);
    }
    buffer_putc(labels, '"');
    labels->failed |= valid.failed;
}

static int compare_series(const void *left, const void *right)
{
    return strcmp(((const struct series *)left)->key, ((const struct series *)right)->key);
}

static struct family_list *list_at(struct series_set *set, size_t index)
{
    return buffer_element(&set->lists, index, sizeof(struct family_list));
}

static void append(struct family_list *list, struct series *series)
{
    series->next = NULL;
    *(list->last ? &list->last->next : &list->first) = series;
    list->last = series;
}

static struct series *make_series(struct series_set *set, struct family family)
{
    struct family_list *list = list_at(set, names_add(&set->families, family.name));
    struct series *series = list ? calloc(1, sizeof(*series) + set->key.length + 1) : NULL;

    if (!series)
        return NULL;
    series->key = memcpy(series + 1, set->key.data, set->key.length);
    series->per_unit = 1;
    if (!tsearch(series, &set->tree, compare_series)) {
        free(series);
        return NULL;
    }
    list->help = family.help;
    list->is_counter = family.part || !strcmp(strrchr(family.name, '_'), "_total");
    list->type = family.part ? "histogram" : list->is_counter ? "counter" : "gauge";
    append(list, series);
    return series;
}

struct series *series_get(struct series_set *set, struct family family, struct buffer *labels)
{
    buffer_clear(&set->key);
    buffer_puts(&set->key, family.name);
    buffer_puts(&set->key, family.part ?: "");
    if (labels->length) {
        buffer_putc(&set->key, '{');
        buffer_append(&set->key, labels->data, labels->length);
        buffer_putc(&set->key, '}');
    }
    set->failed |= set->key.failed || labels->failed;
    if (set->failed)
        return NULL;

    struct series wanted = {.key = buffer_text(&set->key)};
    struct series **found = tfind(&wanted, &set->tree, compare_series);
    struct series *series = found ? *found : make_series(set, family);
    set->failed = !series;
    if (series) {
        series->is_absent = false;
        series->is_fresh = true;
    }
    return series;
}

void series_end_run(struct series_set *set)
{
    for (size_t i = 0; i < set->families.count && !set->failed; i++)
        for (struct series *it = list_at(set, i)->first; it && list_at(set, i)->is_counter;
             it = it->next) {
            it->earlier += it->this_run;
            it->this_run = 0;
        }
}

static void forget_stale(struct series_set *set, struct family_list *list)
{
    struct series *next = list->first;

    list->first = list->last = NULL;
    for (struct series *series; (series = next);) {
        next = series->next;
        if (series->is_transient && !series->is_fresh) {
            tdelete(series, &set->tree, compare_series);
            free(series);
        } else {
            series->is_fresh = false;
            append(list, series);
        }
    }
}

void series_sweep(struct series_set *set)
{
    for (size_t i = 0; i < set->families.count && !set->failed; i++)
        forget_stale(set, list_at(set, i));
}

static void expose_family(const char *name, const struct family_list *list, struct buffer *text)
{
    bool has_head = false;

    for (const struct series *series = list->first; series; series = series->next) {
        double value = (double)((series->earlier + series->this_run) / series->per_unit);

        if (series->is_absent || !isfinite(value))
            continue;
        if (!has_head)
            buffer_printf(text, "# HELP %s %s\n# TYPE %s %s\n", name, list->help, name, list->type);
        has_head = true;
        buffer_puts(text, series->key);
        buffer_putc(text, ' ');
        buffer_real(text, value);
        buffer_putc(text, '\n');
    }
}

void series_expose(struct series_set *set, struct buffer *text)
{
    text->failed |= set->failed;
    for (size_t i = 0; i < set->families.count && !set->failed; i++)
        expose_family(names_at(&set->families, i), list_at(set, i), text);
}

void series_free(struct series_set *set)
{
    tdestroy(set->tree, free);
    names_free(&set->families);
    buffer_free(&set->lists);
    buffer_free(&set->key);
}
