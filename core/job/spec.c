#include "job/spec.h"

#include "job/text.h"

/* In the order of enum spec_modifier. */
#define FLAG_LETTERS "ukhIGHDeS"
#define NAME_CHARACTERS LETTERS DIGITS "_-.:=*?@+"

static struct perfrig_error *read_modifiers(struct spec *spec, const char *letters)
{
    unsigned precise = 0;

    for (const char *c = letters; *c; c++) {
        const char *flags = FLAG_LETTERS;
        const char *flag = strchr(flags, *c);

        if (flag)
            spec->modifiers |= 1U << (flag - flags);
        else if (*c == 'P')
            spec->precise = PRECISE_MAX;
        else if (*c == 'p' && ++precise > 3)
            return bad_input("the highest precision is ppp");
        else if (*c != 'p' && *c != ':')
            return error_remedy(bad_input("'%s' holds an unknown modifier", letters),
                                "the modifiers are u k h I G H D e S p P");
    }
    spec->precise = MAX(spec->precise, precise);
    return NULL;
}

/* Where the trailing ":u:pp" starts; in "sched:sched_switch" that is the end. */
static size_t bare_name_length(const char *text)
{
    size_t length = strlen(text);

    for (const char *colon; (colon = memrchr(text, ':', length));) {
        size_t count = length - (size_t)(colon + 1 - text);

        if (!count || strspn(colon + 1, MODIFIER_LETTERS) != count)
            break;
        length -= count + 1;
    }
    return length;
}

static bool repeats_a_modifier(const char *letters)
{
    for (const char *c = letters; *c && *c != ':'; c++)
        if (*c != 'p' && memchr(letters, *c, (size_t)(c - letters)))
            return true;
    return false;
}

/* Where the modifiers start. */
static const char *find_modifiers(const char *text)
{
    const char *end = text + bare_name_length(text);

    if (!text_holds_path(text))
        return strchr(text, '/') ? strrchr(text, '/') + 1 : end;

    /* A symbol such as `up`, `Heap::up` or `keep` is spelled with their letters, and is none. */
    const char *slash = strchr(text, '/');
    while (*end &&
           ((slash && end == strchr(slash, ':')) || end[-1] == ':' || repeats_a_modifier(end + 1)))
        end = strchrnul(end + 1, ':');
    return end;
}

/* What follows the prefix is the backend's to judge. */
static struct perfrig_error *read_path(struct arena *arena, struct spec *spec)
{
    bool is_quoted = false;

    for (const char *c = spec->body; *c; c++) {
        is_quoted ^= *c == '"';
        if (!is_quoted && is_among(*c, BLANKS))
            return error_remedy(
                bad_input("it holds a space"),
                "separate events with commas, or put the path or symbol in double quotes");
    }
    if (is_quoted)
        return bad_input("the closing \" is missing");
    TRY_ALLOC(spec->prefix = arena_strndup(arena, spec->body, strcspn(spec->body, ":")));
    return NULL;
}

static struct perfrig_error *check_name(const char *name)
{
    char stray = name[strspn(name, NAME_CHARACTERS)];

    if (is_among(stray, BLANKS))
        return error_remedy(bad_input("an event's name holds no spaces"),
                            "separate events with commas");
    if (stray & 0x80)
        return error_remedy(bad_input("an event's name is plain ASCII"),
                            "retype any dash, quote or space that was pasted from a document");
    if (stray)
        return bad_input("an event's name cannot hold '%c'", stray);
    if (!*name || *name == ':' || name[strlen(name) - 1] == ':')
        return bad_input("a name or a modifier is missing");
    return NULL;
}

static struct perfrig_error *add_term(struct arena *arena, const char *term, struct spec *spec,
                                      struct buffer *body)
{
    size_t key_length = strcspn(term, "=");
    const char *rest = term + key_length + (term[key_length] == '=');
    const char *key = text_trim(arena, term, key_length);
    const char *value = text_unquote(arena, text_trim(arena, rest, strlen(rest)));

    TRY_ALLOC(key && value);
    if (!*key || (term[key_length] && !*value) || strpbrk(key, BLANKS))
        return bad_input("'%s' is not a term such as event=0x3c", term);
    if (!strcmp(key, "name") && *value) {
        if (spec->name)
            return bad_input("it has two names");
        spec->name = value;
        return NULL;
    }
    buffer_printf(body, "%s%s%s%s", body->length ? "," : "", key, *value ? "=" : "", value);
    return NULL;
}

static struct perfrig_error *read_terms(struct arena *arena, const char *text, struct spec *spec)
{
    LOCAL_BUFFER(body);
    string_list terms = {0};

    if (*text)
        TRY(text_split(arena, text, ',', false, &terms));
    VEC_FOREACH (term, &terms)
        TRY(add_term(arena, *term, spec, &body));
    TRY_ALLOC(!body.failed && (spec->body = arena_strdup(arena, buffer_text(&body))));

    /* cycles/name=total/ only renames a bare event. */
    if (spec->name && !*spec->body) {
        spec->body = spec->pmu;
        spec->pmu = NULL;
    }
    return NULL;
}

static struct perfrig_error *read_spec(struct arena *arena, const char *text, struct spec *spec)
{
    const char *first = strchr(text, '/');
    const char *last = strrchr(text, '/');

    if (!first || text_holds_path(text)) {
        const char *modifiers = find_modifiers(text);

        TRY_ALLOC(spec->body = arena_strndup(arena, text, (size_t)(modifiers - text)));
        TRY(text_holds_path(text) ? read_path(arena, spec) : check_name(spec->body));
        return read_modifiers(spec, modifiers);
    }
    if (first == last)
        return bad_input("the closing / is missing");

    const char *terms = text_trim(arena, first + 1, (size_t)(last - first) - 1);
    TRY_ALLOC(terms && (spec->pmu = arena_strndup(arena, text, (size_t)(first - text))));
    TRY(check_name(spec->pmu));
    TRY(read_terms(arena, terms, spec));
    if (strchr(spec->body, '/'))
        return error_remedy(bad_input("it has too many slashes"), "separate events with commas");
    return read_modifiers(spec, last + 1);
}

struct perfrig_error *spec_parse(struct arena *arena, const char *text, struct spec *spec)
{
    *spec = (struct spec){.text = text_trim(arena, text, strlen(text))};
    TRY_ALLOC(spec->text);
    return error_context(read_spec(arena, spec->text, spec), "event '%.200s'", spec->text);
}

struct perfrig_error *spec_add_modifiers(struct arena *arena, struct spec *spec,
                                         const char *letters)
{
    LOCAL_BUFFER(text);
    const char *own = find_modifiers(spec->text);
    const char *colon = *own || (own[-1] == '/' && !spec->prefix) ? "" : ":";
    unsigned written = 0;

    TRY(read_modifiers(spec, letters));
    buffer_puts(&text, spec->text);
    for (const char *c = own; *c; c++)
        written += *c == 'p';
    for (const char *c = letters; *c; c++) {
        bool is_new = *c == 'p' ? written++ < MIN(spec->precise, 3) : !strchr(own, *c);

        if (*c != ':' && is_new) {
            buffer_printf(&text, "%s%c", colon, *c);
            colon = "";
        }
    }
    TRY_ALLOC(!text.failed && (spec->text = arena_strdup(arena, buffer_text(&text))));

    /* After a path alone, they would read as its symbol. */
    if (spec->prefix && find_modifiers(spec->text) != spec->text + strlen(spec->body))
        return error_remedy(
            bad_input("event '%.200s' cannot take its group's modifiers", spec->body),
            "name a symbol after the path, or take the event out of the group");
    return NULL;
}
