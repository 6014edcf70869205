#include "plugin/output/path_codes.h"

#include <inttypes.h>
#include <string.h>

#include "lib/clock.h"

struct perfrig_error *path_codes_check(const char *pattern)
{
    if (!*pattern)
        return error_new(PERFRIG_BAD_INPUT, "the path is empty");
    for (const char *code = pattern; (code = strchr(code, '%')); code += 2)
        if (!code[1] || !strchr("hrtn%", code[1]))
            return error_remedy(
                error_new(PERFRIG_BAD_INPUT, "unknown %% code in the path '%s'", pattern),
                "%%h is the host, %%r the rank, %%t the start time, %%n the dump, and %%%% a %%");
    return NULL;
}

bool path_codes_use(const char *pattern, char code)
{
    for (; (pattern = strchr(pattern, '%')); pattern += 2)
        if (pattern[1] == code)
            return true;
    return false;
}

/* The name may come from someone else's file, so it must not lead to another folder. */
static void put_hostname(const char *name, struct buffer *path)
{
    if (!name || !*name)
        name = "unknown";
    for (const char *letter = name; *letter; letter++) {
        bool is_unsafe = *letter == '/' || (*letter == '.' && letter == name);

        buffer_append(path, is_unsafe ? "_" : letter, 1);
    }
}

static void put_time(uint64_t ns, struct buffer *path)
{
    time_t seconds = (time_t)(ns / NS_PER_S);
    struct tm parts = {0};
    char text[32];

    gmtime_r(&seconds, &parts);
    buffer_append(path, text, strftime(text, sizeof(text), "%Y%m%dT%H%M%SZ", &parts));
}

void path_codes_expand(const char *pattern, const struct perfrig_origin *origin,
                       uint64_t dump_number, struct buffer *path)
{
    for (; *pattern; pattern++) {
        if (*pattern != '%' || *++pattern == '%')
            buffer_append(path, pattern, 1);
        else if (*pattern == 'h')
            put_hostname(origin->hostname, path);
        else if (*pattern == 'r')
            buffer_printf(path, "%d", MAX(origin->rank, 0));
        else if (*pattern == 't')
            put_time(origin->start_unix_ns, path);
        else
            buffer_printf(path, "%" PRIu64, dump_number);
    }
}

void path_codes_add_rank(const char *pattern, struct buffer *with_rank)
{
    const char *name = basename(pattern);
    const char *extension = strrchr(name, '.');

    if (!extension || extension == name)
        extension = strchr(name, '\0');
    buffer_printf(with_rank, "%.*s.%%r%s", (int)(extension - pattern), pattern, extension);
}
