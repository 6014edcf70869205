/* Student's t distribution. */
#ifndef LIB_STUDENT_H
#define LIB_STUDENT_H

#include <stddef.h>

#define STUDENT_MOST_FREEDOM 1000 /* t changes little beyond it, and only narrows */

/* What |t| exceeds with the chance `risk`. The freedom, of at least 2, is rounded down to even. */
double student_limit(size_t freedom, double risk);

#endif
