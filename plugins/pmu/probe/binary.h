/* A program or library, and the places in it that a spec means. */
#ifndef PMU_PROBE_BINARY_H
#define PMU_PROBE_BINARY_H

#include <gelf.h>
#include <perfrig/status.h>

#include "spec.h"

/* More would take the kernel minutes to set and to remove. */
#define MOST_SITES 1024

/* One place where a probe fires. */
struct site {
    uint64_t offset;    /* in the file */
    uint64_t semaphore; /* likewise; 0 if it has none */
    const char *symbol; /* in the kernel, in place of those */
};

struct sites {
    VEC(struct site) all;
    bool needs_return_probe; /* they are entries, at which the kernel is to catch the return */
};

struct binary {
    const struct perfrig_host *host;
    struct arena *arena;
    const char *path;
    int fd, debug_fd;
    Elf *elf;
    Elf *debug; /* the separate file with its symbols and DWARF; or NULL */
};

#define BINARY_INIT(the_host, the_arena)                                                           \
    {                                                                                              \
        .host = (the_host), .arena = (the_arena), .fd = -1, .debug_fd = -1                         \
    }

/* A name without a slash is a command or a library. Close it even after an error. */
struct perfrig_error *binary_open(struct binary *binary, const char *name);
void binary_close(struct binary *binary);
/* NULL if there is none. */
Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header);
/* False unless the file holds all these bytes, in a segment that has the flags. */
bool binary_offset(const struct binary *binary, uint64_t address, uint64_t size, uint32_t flags,
                   uint64_t *offset);
/* Adds the instruction at an address, unless it is there already. */
struct perfrig_error *binary_add_site(const struct binary *binary, uint64_t address,
                                      uint64_t semaphore, struct sites *sites);

/* functions.c, usdt.c */
struct perfrig_error *functions_find(const struct binary *binary, const struct probe_spec *spec,
                                     struct sites *sites);
struct perfrig_error *usdt_find(const struct binary *binary, const struct probe_spec *spec,
                                struct sites *sites);

/* inlined.c: whether DWARF tells of inlined copies of the function at an address, or of a name. */
bool inlined_at(const struct binary *binary, uint64_t address);
bool inlined_by_name(const struct binary *binary, const char *name);

struct code_range {
    uint64_t address;
    uint64_t size;
};

struct function {
    const char *symbol;
    struct code_range main;
    struct code_range cold; /* the part that the compiler has moved away; or empty */
};

/* What a function's instructions show. */
struct exits {
    VEC(uint64_t) returns;
    bool are_all;        /* it has no way back to its caller but these */
    bool loops_to_entry; /* so a probe there fires more than once a call */
};

/* returns.c. Where the instructions cannot be read, nothing is set. */
struct perfrig_error *returns_find(const struct binary *binary, const struct function *function,
                                   struct exits *exits);

#endif
