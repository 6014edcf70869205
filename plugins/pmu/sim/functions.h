/* Gives the host each function's counts, from a file of Cachegrind's or Callgrind's. */
#ifndef SIM_FUNCTIONS_H
#define SIM_FUNCTIONS_H

#include <perfrig/pmu.h>
#include <stdio.h>

/* The host drops them unless they add up to the totals, so a fault needs no telling. */
void valgrind_functions_read(FILE *file, const struct perfrig_pass *pass);

#endif
