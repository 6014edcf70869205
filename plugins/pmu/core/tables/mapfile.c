#include "mapfile.h"

#include <errno.h>
#include <regex.h>
#include <stdio.h>

#include "form.h"
#include "lib/file.h"

#define MAPFILE_LIMIT (1 << 20)
#define ID_SIZE 128
#define MIDR_VERSION 0x00f0000f

int mapfile_read(struct arena *arena, const char *arch_folder, mapping_list *mappings)
{
    LOCAL_BUFFER(text);
    const char *path = arena_printf(arena, "%s/" MAPFILE, arch_folder);
    int code = path ? file_read(path, MAPFILE_LIMIT, &text) : ENOMEM;
    char *rest = code ? NULL : arena_strdup(arena, buffer_text(&text));

    if (!rest)
        return code ?: ENOMEM;
    if (starts_with(rest, "\xef\xbb\xbf"))
        rest += 3;
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        struct mapping mapping = {strsep(&line, ","), .arch_folder = arch_folder};

        strsep(&line, ","); /* the version */
        mapping.name = strsep(&line, ",");
        if (mapping.name && *mapping.cpus != '#' && strcmp(mapping.name, "Filename") != 0 &&
            !VEC_PUSH(arena, mappings, mapping))
            return ENOMEM;
    }
    return 0;
}

bool matches_whole(const char *pattern, const char *text)
{
    /* Compiling takes time, and most patterns differ from the text in their first letters. */
    size_t plain = strcspn(pattern, "|()[]{}.*+?\\^$");
    bool is_sure = plain && (pattern[plain] == '(' || !strchr(pattern, '|'));
    regmatch_t match;
    regex_t regex;

    if (!pattern[plain])
        return !strcmp(pattern, text);
    if ((is_sure && strncmp(pattern, text, plain - 1) != 0) ||
        regcomp(&regex, pattern, REG_EXTENDED))
        return false;

    bool matches = !regexec(&regex, text, 1, &match, 0) && !match.rm_so && !text[match.rm_eo];
    regfree(&regex);
    return matches;
}

bool mapfile_fits_midr(const char *cpus, const char *id)
{
    unsigned long long wanted = strtoull(cpus, NULL, 16), own = strtoull(id, NULL, 16);

    return starts_with(cpus, "0x") && !((wanted ^ own) & ~(unsigned long long)MIDR_VERSION) &&
           (own & MIDR_VERSION) >= (wanted & MIDR_VERSION);
}

static size_t count_dashes(const char *text)
{
    size_t dashes = 0;

    for (bool is_in_set = false; *text; text++) {
        is_in_set = *text == '[' || (is_in_set && *text != ']');
        dashes += *text == '-' && !is_in_set;
    }
    return dashes;
}

const struct mapping *mapfile_find(const mapping_list *mappings, const char *id)
{
    const char *stepping = strrchr(id, '-');
    char model[ID_SIZE];

    snprintf(model, sizeof(model), "%.*s", stepping ? (int)(stepping - id) : 0, id);
    VEC_FOREACH (mapping, mappings)
        if (stepping ? matches_whole(mapping->cpus, count_dashes(mapping->cpus) > 2 ? id : model)
                     : mapfile_fits_midr(mapping->cpus, id))
            return mapping;
    return NULL;
}

const char *mapfile_table_path(struct arena *arena, const char *arch_folder, const char *name)
{
    char *path = arena_printf(arena, "%s/%s" TABLE_SUFFIX, arch_folder, name);

    for (char *c = path ? path + strlen(arch_folder) + 1 : NULL; c && (c = strchr(c, '/'));)
        *c = '-';
    return path;
}
