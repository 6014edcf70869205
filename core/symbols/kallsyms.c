#include "symbols/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>

/* The kernel allows a name 512 bytes. */
#define LONGEST_LINE 4096
/* No function is longer; this bounds the last one of a list. */
#define LONGEST_FUNCTION (256 * 1024)

/* What recorders name the kernel's mapping after. */
static const char *const anchor_names[] = {"_text", "_stext"};

struct module {
    char *label;
    struct table table;
};

struct kallsyms {
    const char *path;
    VEC(struct module) modules; /* the kernel itself is the one with no label */
    uint64_t anchors[ARRAY_LENGTH(anchor_names)];
    int code;
    pthread_t thread;
    bool has_thread;
    atomic_bool is_unwanted;
};

/* "ADDRESS TYPE NAME", then "\t[MODULE]" where it is in one. */
struct line {
    uint64_t address;
    char type;
    char *name;
    char *module;
};

static bool parse_line(char *text, struct line *line)
{
    /* Not strtoull, which takes a tenth of the time that a report waits for this list. */
    for (line->address = 0; isxdigit((unsigned char)*text); text++)
        line->address = line->address << 4 | (uint64_t)((*text & 15) + 9 * (*text > '9'));
    if (text[0] != ' ' || !text[1] || text[2] != ' ')
        return false;
    line->type = text[1];
    line->name = text + 3;
    line->module = line->name + strcspn(line->name, " \t\r\n");
    if (*line->module)
        *line->module++ = '\0';
    if (*line->module) {
        line->module += strspn(line->module, " \t\r\n");
        line->module[strcspn(line->module, "\r\n")] = '\0';
    }
    return true;
}

/* From the end, since a module's lines stand together. */
static struct module *find_module(const struct kallsyms *kallsyms, const char *label)
{
    for (size_t i = kallsyms->modules.count; i--;)
        if (!strcmp(kallsyms->modules.items[i].label, label))
            return &kallsyms->modules.items[i];
    return NULL;
}

static struct module *add_module(struct kallsyms *kallsyms, const char *label)
{
    struct module module = {.label = strdup(label)};

    if (module.label && VEC_PUSH(NULL, &kallsyms->modules, module))
        return &kallsyms->modules.items[kallsyms->modules.count - 1];
    free(module.label);
    return NULL;
}

/* Sizes are not listed, so what is not a function is added with no name, to end the one before. */
static bool add_line(struct kallsyms *kallsyms, const struct line *line)
{
    struct module *module = find_module(kallsyms, line->module);
    /* The linker's marks start with one underscore. Half of all names start with two. */
    bool may_be_mark = line->name[0] == '_' && line->name[1] != '_';
    bool is_end =
        may_be_mark && (!strcmp(line->name, "_etext") || !strcmp(line->name, "_einittext"));
    bool is_code = !is_end && strchr("tTwW", line->type);

    if (!module && !(module = add_module(kallsyms, line->module)))
        return false;

    for (size_t i = 0; may_be_mark && !*line->module && i < ARRAY_LENGTH(anchor_names); i++)
        if (!strcmp(line->name, anchor_names[i]))
            kallsyms->anchors[i] = line->address;

    struct table *table = &module->table;
    size_t count = table->functions.count;
    if (!is_code && !*line->module && count &&
        !*table_name(table, &table->functions.items[count - 1]))
        return true;
    /* Of aliases, the kernel lists a section's bounds first, and perf shows the last. */
    return table_add(table, line->address, LONGEST_FUNCTION, is_code ? line->name : "",
                     is_code ? count + 1 : 0);
}

static int read_lines(struct kallsyms *kallsyms, FILE *file)
{
    char text[LONGEST_LINE];
    struct line line;

    __fsetlocking(file, FSETLOCKING_BYCALLER);
    while (!kallsyms->is_unwanted && fgets(text, sizeof(text), file)) {
        if (!strchr(text, '\n') && !feof(file))
            return ferror(file) ? errno : EILSEQ;
        if (parse_line(text, &line) && line.address && !add_line(kallsyms, &line))
            return ENOMEM;
    }
    return feof(file) ? 0 : errno;
}

static void *read_file(void *self)
{
    struct kallsyms *kallsyms = self;
    FILE *file = fopen(kallsyms->path, "re");
    char buffer[16 << 10];

    /* stdio would read a file of /proc 1 KiB at a time. */
    if (file)
        setvbuf(file, buffer, _IOFBF, sizeof(buffer));

    kallsyms->code = file ? read_lines(kallsyms, file) : errno;
    if (file)
        fclose(file);
    VEC_FOREACH (module, &kallsyms->modules)
        table_settle(&module->table);
    return NULL;
}

struct kallsyms *kallsyms_open(const char *path)
{
    struct kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));
    sigset_t all, before;

    if (!kallsyms)
        return NULL;
    kallsyms->path = path;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    kallsyms->has_thread = !pthread_create(&kallsyms->thread, NULL, read_file, kallsyms);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!kallsyms->has_thread)
        read_file(kallsyms);
    return kallsyms;
}

static void wait_for(struct kallsyms *kallsyms)
{
    if (kallsyms->has_thread)
        pthread_join(kallsyms->thread, NULL);
    kallsyms->has_thread = false;
}

int kallsyms_find(struct kallsyms *kallsyms, const char *label, struct table **table)
{
    wait_for(kallsyms);

    struct module *module = kallsyms->code ? NULL : find_module(kallsyms, label);
    *table = module ? &module->table : NULL;
    return kallsyms->code;
}

uint64_t kallsyms_anchor(const struct kallsyms *kallsyms, const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(anchor_names); i++)
        if (!strcmp(name, anchor_names[i]))
            return kallsyms->anchors[i];
    return 0;
}

void kallsyms_close(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    kallsyms->is_unwanted = true;
    wait_for(kallsyms);
    VEC_FOREACH (module, &kallsyms->modules) {
        free(module->label);
        table_free(&module->table);
    }
    VEC_FREE(&kallsyms->modules);
    free(kallsyms);
}
