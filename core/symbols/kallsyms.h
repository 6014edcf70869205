/* A list of kernel symbols. The kernel takes 70 ms to print its own, so a thread reads it. */
#ifndef CORE_SYMBOLS_KALLSYMS_H
#define CORE_SYMBOLS_KALLSYMS_H

#include "symbols/table.h"

struct kallsyms;

/* Starts to read. The path must outlive it. NULL without memory. */
struct kallsyms *kallsyms_open(const char *path);
/* Waits, then lends the table of "[MODULE]", or with "" the kernel's, or NULL. Gives an errno. */
int kallsyms_find(struct kallsyms *kallsyms, const char *module, struct table **table);
/* After that: the address of "_text" or "_stext"; else 0. */
uint64_t kallsyms_anchor(const struct kallsyms *kallsyms, const char *name);
void kallsyms_close(struct kallsyms *kallsyms);

#endif
