/* What the library's calls share. */
#ifndef CORE_API_CALL_H
#define CORE_API_CALL_H

#include <locale.h>

#include "base/notices.h"

/* Job files and results have one form, whatever locale the program has set. NULL without memory. */
locale_t c_locale_enter(void);
void c_locale_leave(locale_t *callers);

/* Held while backends are opened and asked: the libraries that they wrap may have global state. */
void plugins_lock(void);
void plugins_unlock(void);

/*
 * The command shows failures as they happen. With this as the notices' `show`, the library keeps
 * the worst in the error pointer that the context points to.
 */
void keep_worst(void *context, const struct perfrig_error *notice);

/* The words end in NULL, or are NULL. */
struct perfrig_error *copy_strings(struct arena *arena, const char *const *words,
                                   string_list *copies);
/* For a call that gives nothing of a damaged recording, whose error promises what is whole. */
struct perfrig_error *without_results(struct perfrig_error *error);

#endif
