/* The % codes of a sink's path. */
#ifndef CORE_PLUGIN_PATH_CODES_H
#define CORE_PLUGIN_PATH_CODES_H

#include <perfrig/results.h>

#include "base/error.h"
#include "lib/buffer.h"

struct perfrig_error *path_codes_check(const char *pattern);
/* The rest take a pattern that has passed the check. */
bool path_codes_use(const char *pattern, char code);
void path_codes_expand(const char *pattern, const struct perfrig_origin *origin,
                       uint64_t dump_number, struct buffer *path);
/* Makes "out/a.%r.json" of "out/a.json". */
void path_codes_add_rank(const char *pattern, struct buffer *with_rank);

#endif
