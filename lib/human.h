/* Numbers as people read them. Use a result within the statement: human_count(n).text. */
#ifndef LIB_HUMAN_H
#define LIB_HUMAN_H

#include <stdint.h>

struct human {
    char text[40];
};

/* "1,234,567": every digit. */
struct human human_count(uint64_t value);
/* Four significant digits, or all before the point: "0.01234", "12.30", "12", "123,457". NaN: "-".
 */
struct human human_number(double value);
/* 0.123 gives "12.3%". Only none is "0%", and only all "100%". */
struct human human_share(double share);
/* A ratio as a change: 1.023 gives "+2.3%", and 12 gives "12.00x". */
struct human human_change(double ratio);
/* The same for a column that keeps to one unit: 12 gives "+1,100%". */
struct human human_percent_change(double ratio);
/* "1.234 ms" */
struct human human_duration(double nanoseconds);
/* "1.500 MiB" */

/* The multiple of a unit in which to show values of some size. Unknown units stay as they are. */
struct human_scale {
    double divisor;
    const char *unit;
};

struct human_scale human_scale(double size, const char *unit);
struct human human_scaled(double value, struct human_scale scale);

#endif
