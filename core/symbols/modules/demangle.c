/* C++ and Rust names, without hashes. */
#include <fnmatch.h>
#include <libiberty/demangle.h>
#include <stdio.h>

#include "base/install.h"
#include "symbols/module.h"

/* libiberty's own limit is 1,024. It takes about 100 bytes of the stack for each character. */
#define LONGEST_NAME 16384

static char *put_utf8(char *to, unsigned character)
{
    int more = (character > 0x7f) + (character > 0x7ff) + (character > 0xffff);

    *to++ = (char)(more ? 0xff80 >> more | character >> 6 * more : character);
    while (more--)
        *to++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return to;
}

/* libiberty leaves the rest of a name's part as it is, from the first letter outside ASCII on. */
static void finish_legacy_rust(char *name)
{
    static const struct {
        const char *text;
        char character;
    } codes[] = {{"$SP$", '@'}, {"$BP$", '*'}, {"$RF$", '&'}, {"$LT$", '<'},
                 {"$GT$", '>'}, {"$LP$", '('}, {"$RP$", ')'}, {"$C$", ','}};
    char *to = name, *end;

    for (const char *from = name; *from;) {
        size_t code = 0;
        unsigned long character =
            from[0] == '$' && from[1] == 'u' ? strtoul(from + 2, &end, 16) : 0;

        while (code < ARRAY_LENGTH(codes) && !starts_with(from, codes[code].text))
            code++;
        if (character && character <= 0x10ffff && *end == '$') {
            to = put_utf8(to, (unsigned)character);
            from = end + 1;
        } else if (code < ARRAY_LENGTH(codes)) {
            *to++ = codes[code].character;
            from += strlen(codes[code].text);
        } else if (starts_with(from, "..")) {
            to = mempcpy(to, "::", 2);
            from += 2;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

static char *demangle(const char *name, bool with_parameters)
{
    int options = DMGL_AUTO | (strlen(name) <= LONGEST_NAME ? DMGL_NO_RECURSE_LIMIT : 0);
    char *plain =
        cplus_demangle(name, options | (with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0));
    char *clone = plain ? strstr(plain, " [clone ") : NULL;

    if (clone)
        *clone = '\0';
    if (plain && strchr(plain, '$') && !fnmatch("_ZN*17h????????????????E*", name, 0))
        finish_legacy_rust(plain);
    return plain;
}

MODULE_EXPORT const struct demangle_module perfrig_module = {.demangle = demangle};
