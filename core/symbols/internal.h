/* What the files of this folder share. */
#ifndef CORE_SYMBOLS_INTERNAL_H
#define CORE_SYMBOLS_INTERNAL_H

#include <string.h>

#include "base/map.h"
#include "symbols/module.h"
#include "symbols/symbols.h"
#include "symbols/tasks.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum dso_kind {
    DSO_FILE,
    DSO_VDSO,
    DSO_ANONYMOUS,
    DSO_KERNEL,
    DSO_MODULE,
};

/* What the recording says of a mapped file. It has no padding, being part of a key. */
struct identity {
    struct build_id build_id;
    uint32_t major;
    uint32_t minor;
    uint64_t inode;
    uint64_t generation;
    uint64_t base;      /* the kernel's or a module's address at the time */
    uint64_t is_32_bit; /* such processes have a vdso of their own */
};

struct symbol {
    struct perfrig_symbol public;
    struct dso *dso;
    struct symbol *next_unnamed;
};

/* A file with code in it. */
struct dso {
    const char *path;
    enum dso_kind kind;
    struct identity identity;
    uint64_t seen_ns; /* since 1970: the file was mapped by then; 0 if unknown */
    struct symbol *unnamed;

    bool was_searched;
    const char *failure; /* why it has no table; else NULL */
    const char *file;    /* where it was found, like the next; or NULL */
    const char *debug_file;
    struct elf_facts *facts;
    struct table table;
    uint64_t shift; /* kernel code: from a recorded address to the table's */

    bool tried_frames[2];
    struct frames *frames[2]; /* .eh_frame and .debug_frame */
    bool tried_lines;
    struct lines *lines;
};

struct run_facts {
    struct map build_ids; /* by path */
    struct arena arena;
    const char *arch;
    bool is_live;
    bool is_this_host;
    bool is_this_release; /* of the kernel */
    uint64_t start_ns;    /* since 1970, like the next; 0 if unknown */
    uint64_t written_ns;
};

#define PLACE_CACHE_BITS 14

/* An answer that holds while its address space has that stamp. */
struct place {
    uint64_t address;
    uint64_t stamp;
    const struct perfrig_symbol *symbol;
    uint64_t dso_address;
};

struct symbols {
    struct arena arena;
    const char *symfs;
    const char *kallsyms;
    struct run_facts run;
    struct tasks tasks;
    struct space kernel;
    uint64_t last_stamp;

    struct map dsos_by_key;
    VEC(struct dso *) dsos;
    struct map names;       /* of threads */
    struct map jit_symbols; /* by name */
    struct dso nowhere;     /* owns the symbols of addresses in no mapping */
    struct dso jit;
    uint32_t symbol_count;
    struct kallsyms *kernel_symbols;

    const struct elf_module *elf;
    const char *elf_failure;
    const struct demangle_module *demangler;
    bool tried_demangler;

    VEC(struct perfrig_frame) frames;
    struct place places[1 << PLACE_CACHE_BITS];
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->length && b->length && !memcmp(a->bytes, b->bytes, BUILD_ID_SIZE);
}

/* dso.c */
struct perfrig_error *dso_for_mapping(struct symbols *symbols,
                                      const struct perfrig_mapping *mapping, bool is_kernel,
                                      struct dso **dso);
void dso_free(struct symbols *symbols, struct dso *dso);

#endif
