/* Numbers as users write them. Errors are PERFRIG_BAD_INPUT, with no place. */
#ifndef CORE_BASE_UNITS_H
#define CORE_BASE_UNITS_H

#include "base/error.h"

struct perfrig_error *units_parse_bool(const char *text, bool *value);
struct perfrig_error *units_parse_integer(const char *text, uint64_t *value);
struct perfrig_error *units_parse_duration(const char *text, uint64_t *ns);
struct perfrig_error *units_parse_size(const char *text, uint64_t *bytes);
/* "2%" gives 0.02. */
struct perfrig_error *units_parse_share(const char *text, double *share);

/* Reads an unsigned "1.5e3" whatever the locale, and gives its length: 0 if text starts with none.
 */
size_t units_scan_number(const char *text, double *value);

#endif
