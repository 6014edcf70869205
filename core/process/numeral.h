/* Numbers as programs print them: where one begins and ends, and what it is worth. */
#ifndef CORE_PROCESS_NUMERAL_H
#define CORE_PROCESS_NUMERAL_H

#include <stdbool.h>

/* Offsets in a text. */
struct span {
    int start;
    int end;
};

/* Without the blanks around it. */
struct span span_trim(const char *text, struct span span);

/* The longer number that `part` lies in, such as -1,234.5 or 1.5e+06 or 1m30 or 1.5k; or else
 * `part`. */
struct span numeral_around(const char *text, int length, struct span part);

/* Whether the text ends before anything has ended the number. */
bool numeral_may_go_on(const char *text, int length, struct span part);

/* False unless all of it is one finite number, with one reading. It needs the C locale. */
bool numeral_read(const char *text, struct span span, double *value);

#endif
