#include "common/render/utf8.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdatomic.h>
#include <wchar.h>

#define LAST_CHARACTER 0x10ffff

static locale_t utf8_locale;
static atomic_bool lacks_locale;

static void load_locale(void)
{
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    lacks_locale = !utf8_locale && errno != ENOMEM;
}

__attribute__((destructor)) static void free_locale(void)
{
    if (utf8_locale)
        freelocale(utf8_locale);
}

/* Loading it reads files, so ASCII never comes here. Returns the locale to go back to. */
static locale_t enter_utf8_locale(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load_locale);
    return uselocale(utf8_locale);
}

uint32_t utf8_next(const char **at, const char *end)
{
    size_t left = (size_t)(end - *at);
    mbstate_t state = {0};
    wchar_t character = 0;

    if ((unsigned char)**at < 0x80)
        return (unsigned char)*(*at)++;
    locale_t before = enter_utf8_locale();
    size_t size = mbrtowc(&character, *at, left, &state);
    uselocale(before);
    if (size > left || (uint32_t)character > LAST_CHARACTER) {
        ++*at;
        return UTF8_INVALID;
    }
    *at += size;
    return (uint32_t)character;
}

bool utf8_is_available(void)
{
    const char *known = "\xc3\xa9";

    return utf8_next(&known, known + 2) != UTF8_INVALID;
}

struct perfrig_error *utf8_explain_failure(const struct perfrig_host *host)
{
    if (!lacks_locale)
        return host->no_memory(host);
    return host->error(host, PERFRIG_SYSTEM_ERROR,
                       "install it: on Debian it is in libc-bin, as /usr/lib/locale/C.utf8",
                       "a name is not ASCII, and the C library cannot load its C.UTF-8 locale");
}

int utf8_character_width(uint32_t character)
{
    if (character < 0x80)
        return character >= ' ' && character != 0x7f ? 1 : -1;
    if (character == UTF8_INVALID)
        return -1;
    locale_t before = enter_utf8_locale();
    int width = wcwidth((wchar_t)character);
    uselocale(before);
    return width;
}

static size_t next_width(const char **at, const char *end)
{
    int width = utf8_character_width(utf8_next(at, end));

    return width < 0 ? 1 : (size_t)width;
}

size_t utf8_width(const char *bytes, size_t size)
{
    size_t width = 0;

    for (const char *at = bytes; at < bytes + size;)
        width += next_width(&at, bytes + size);
    return width;
}

size_t utf8_fit(const char *bytes, size_t size, size_t columns)
{
    size_t width = 0;

    for (const char *at = bytes; at < bytes + size;) {
        size_t fitting = (size_t)(at - bytes);

        width += next_width(&at, bytes + size);
        if (width > columns)
            return fitting;
    }
    return size;
}
