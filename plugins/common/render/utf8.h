/* Reads users' bytes as UTF-8, whatever the locale. */
#ifndef COMMON_RENDER_UTF8_H
#define COMMON_RENDER_UTF8_H

#include <perfrig/plugin.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UTF8_INVALID UINT32_MAX

/* Takes one character from *at, which is before `end`; or one byte, giving UTF8_INVALID. */
uint32_t utf8_next(const char **at, const char *end);
/* False if the C library could not load its C.UTF-8 locale: only ASCII is then valid. */
bool utf8_is_available(void);
/* Why something could not be built: that locale was needed and is missing, or else memory is. */
struct perfrig_error *utf8_explain_failure(const struct perfrig_host *host);
/* The terminal columns that a character takes; -1 if it cannot be shown. */
int utf8_character_width(uint32_t character);
size_t utf8_width(const char *bytes, size_t size);
/* How many of the leading bytes fit in so many columns. */
size_t utf8_fit(const char *bytes, size_t size, size_t columns);

#endif
