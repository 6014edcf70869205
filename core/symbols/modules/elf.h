/* What the files of the ELF module share. */
#ifndef CORE_SYMBOLS_MODULES_ELF_H
#define CORE_SYMBOLS_MODULES_ELF_H

#include <errno.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "lib/macros.h"
#include "symbols/module.h"

struct function_sink {
    elf_function_fn add;
    void *context;
};

/* NULL if it is no ELF file. */
Elf *elf_open(int fd);
/* libelf tells of a failed allocation or read only through errno, which elf_open clears. */
static inline int elf_trouble(void)
{
    return errno == ENOMEM || errno == EIO ? errno : 0;
}
static inline int elf_failure(void)
{
    return elf_trouble() ?: ENOEXEC;
}
/* The section of that name, if its contents are in this file; else NULL. */
Elf_Scn *elf_named_section(Elf *elf, const char *name, GElf_Shdr *header);

int plt_list(Elf *elf, const struct function_sink *sink);

int bounds_list(int fd, elf_function_fn add, void *context, bool *lacks_frame_pointers);

int frames_open(int fd, bool debug_frame, struct frames **frames);
enum unwind_step frames_step(struct frames *frames, uint64_t address, struct unwind_state *state);
void frames_close(struct frames *frames);

int lines_open(int fd, struct lines **lines);
int lines_find(struct lines *lines, uint64_t address, struct source_line *found,
               inlined_call_fn visit, void *context);
void lines_close(struct lines *lines);

#endif
