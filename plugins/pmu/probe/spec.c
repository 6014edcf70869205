#include "spec.h"

#include <perfrig/status.h>
#include <stdio.h>
#include <string.h>

#include "lib/spelling.h"

/* Above any distance between two spellings. */
#define DISTANCE_OF_A_PART 100

static const struct {
    const char *prefix;
    const char *form;
} kinds[] = {
    [PROBE_ENTRY] = {"uprobe:", "write uprobe:PATH:FUNCTION"},
    [PROBE_RETURN] = {"uretprobe:", "write uretprobe:PATH:FUNCTION"},
    [PROBE_USDT] = {"usdt:", "write usdt:PATH:PROVIDER:NAME"},
    [PROBE_KERNEL] = {"kprobe:", "write kprobe:FUNCTION"},
};

/* Takes the text up to a colon outside quotes, or with is_last all of it. NULL without memory. */
static const char *take_field(struct arena *arena, const char **text, bool is_last)
{
    char *field = arena_strdup(arena, *text), *to = field;
    bool is_quoted = false;

    if (!field)
        return NULL;
    for (; **text && (is_last || is_quoted || **text != ':'); ++*text) {
        if (**text == '"')
            is_quoted = !is_quoted;
        else
            *to++ = **text;
    }
    *to = '\0';
    *text += **text == ':';
    return field;
}

struct perfrig_error *probe_spec_parse(const struct perfrig_host *host, struct arena *arena,
                                       const char *text, struct probe_spec *spec)
{
    *spec = (struct probe_spec){0};
    while (spec->kind < PROBE_KERNEL && !starts_with(text, kinds[spec->kind].prefix))
        spec->kind++;
    text += strlen(kinds[spec->kind].prefix);
    if (spec->kind != PROBE_KERNEL)
        TRY_ALLOC(host, spec->path = take_field(arena, &text, false));
    if (spec->kind == PROBE_USDT)
        TRY_ALLOC(host, spec->provider = strchr(text, ':') ? take_field(arena, &text, false) : "*");
    /* bpftrace needs this word to match demangled names. */
    else if (spec->path && starts_with(text, "cpp:") && text[strlen("cpp:")] != ':')
        text += strlen("cpp:");
    TRY_ALLOC(host, spec->name = take_field(arena, &text, true));

    if (!*spec->name || (spec->path && !*spec->path) || (spec->provider && !*spec->provider))
        return host->error(host, PERFRIG_BAD_INPUT, kinds[spec->kind].form, "a part is missing");
    if (spec->kind != PROBE_USDT && *spec->name >= '0' && *spec->name <= '9')
        return host->error(host, PERFRIG_BAD_INPUT, kinds[spec->kind].form,
                           "a probe goes on a function, and not on an address");
    return NULL;
}

bool probe_name_matches(const char *pattern, const char *name)
{
    const char *after_star = NULL, *retry = NULL;

    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

void near_names_offer(struct near_names *near, const char *name)
{
    struct spelling spelling = {.word = near->word};
    size_t length = strlen(name), place = 0;

    if (length >= sizeof(near->best->name))
        return;
    spelling_offer(&spelling, name);
    /* A method without its class is no misspelling, but is what people type. */
    if (!spelling.best[0] && !strstr(name, near->word))
        return;

    size_t distance = spelling.best[0] ? spelling.distance : DISTANCE_OF_A_PART + length;
    for (size_t i = 0; i < near->count; i++) {
        if (!strcmp(near->best[i].name, name))
            return;
        place += near->best[i].distance <= distance;
    }
    if (place == ARRAY_LENGTH(near->best))
        return;
    near->count = MIN(near->count + 1, ARRAY_LENGTH(near->best));
    memmove(&near->best[place + 1], &near->best[place],
            (near->count - 1 - place) * sizeof(*near->best));
    memcpy(near->best[place].name, name, length + 1);
    near->best[place].distance = distance;
}

const char *near_names_remedy(const struct near_names *near, struct arena *arena,
                              const char *fallback)
{
    const char *names = "";

    for (size_t i = 0; names && i < near->count; i++) {
        const char *joint = i + 1 < near->count ? ", " : " or ";

        names = arena_printf(arena, "%s%s%s", names, i ? joint : "", near->best[i].name);
    }
    return near->count && names ? arena_printf(arena, "did you mean %s?", names) ?: fallback
                                : fallback;
}
