/* The table by which Go's runtime names functions, and which stripping therefore leaves. */
#ifndef CORE_SYMBOLS_GO_TABLE_H
#define CORE_SYMBOLS_GO_TABLE_H

#include "symbols/module.h"

/*
 * Takes the bytes of .gopclntab, from Go 1.16 on, and where the section .text lies. A table of
 * another form gives no functions. False without memory.
 */
bool go_table_list(const uint8_t *bytes, size_t size, struct code_segment text, elf_function_fn add,
                   void *context);

#endif
