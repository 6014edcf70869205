/* What the files of this folder share. Each uses only those whose functions come before its own. */
#ifndef CORE_SYMBOLS_INTERNAL_H
#define CORE_SYMBOLS_INTERNAL_H

#include <perfrig/record.h>
#include <perfrig/symbols.h>
#include <string.h>
#include <sys/stat.h>

#include "base/notices.h"
#include "lib/clock.h"
#include "lib/map.h"
#include "symbols/kallsyms.h"
#include "symbols/module.h"
#include "symbols/tasks.h"

#define KERNEL_NAME "[kernel.kallsyms]"
#define WAIT_REASONS 14
#define USUAL_DEEPEST_CALLCHAIN 127

enum dso_kind {
    DSO_FILE,
    DSO_VDSO,
    DSO_ANONYMOUS,
    DSO_KERNEL, /* from here on, all are in kernel space */
    DSO_MODULE,
    DSO_KERNEL_FUNCTION, /* generated, as BPF programs are; its path is its name */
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
    unsigned wait_reason; /* that it is a sign of; 0 until that is needed */
    struct symbol *next;  /* among its file's nameless ones, or those of the same name */
};

struct found_file {
    const char *path; /* NULL if there is none */
    struct stat status;
    uint64_t born_unix_ns; /* 0 if unknown */
    bool is_trusted;       /* the user named the place */
    bool is_injected;
    bool has_lines;
    bool has_debug_frame;
};

/* A file with code in it. */
struct dso {
    const char *path;
    enum dso_kind kind;
    struct identity identity;
    struct symbol *unnamed;
    struct symbol *whole;   /* of one that is a single function */
    struct symbol *pending; /* of the kernel's or a module's code, until its names are needed */

    bool was_searched;
    struct dso *same_as;      /* one that led to the same file before, and stands in for this one */
    struct dso *overwritten;  /* stands in for it in mappings that are older than its contents */
    const char *failure;      /* why it has no table; else NULL */
    struct elf_facts *facts;  /* NULL until it is found */
    struct found_file *files; /* then also these: itself, and its debug file */
    struct table table;
    const struct table *lent_table; /* by kallsyms, in place of that one */
    uint64_t shift;                 /* kernel code: from a recorded address to the table's */

    bool tried_frames[2];
    struct frames *frames[2]; /* .eh_frame and .debug_frame */
    bool tried_lines;
    struct lines *lines;
    bool tried_bounds;
    bool lacks_frame_pointers; /* known with the bounds */
    struct table bounds;       /* of functions, whether they have names or not */
    size_t chained_stacks;     /* in this run, that start in it and follow frame pointers */
    struct map inlined;        /* symbols, by their mangled names */
    struct map signatures;     /* the symbols that have one, by their name */
};

/* Why a stack ends before its outermost caller. */
enum truncation {
    STACK_IS_WHOLE,
    CUT_BY_COPY,
    CUT_BY_DEPTH,
    CUT_BY_BRANCH_STACK,
    CUT_BY_ABSENT_PAGE,
    CUT_BY_NO_RULE,
    CUT_BY_NO_FILE,
    TRUNCATION_KINDS
};

struct run_facts {
    struct map build_ids; /* by path */
    struct arena arena;
    const char *arch;
    bool is_live;
    bool needs_frames; /* some event copies the stack */
    bool is_this_host;
    bool is_this_release;   /* of the kernel */
    uint64_t start_unix_ns; /* since 1970, like the next; 0 if unknown */
    uint64_t written_unix_ns;
    uint64_t epoch_unix_ns; /* when the samples' clock was at 0 */
    bool is_clock_exact;
    bool is_clock_monotonic;
    size_t deepest_callchain; /* for events whose attr does not say */
    bool has_only_callchains;
    size_t shallowest_limit; /* no shorter callchain has been cut */

    uint64_t examined; /* samples */
    uint64_t truncations[TRUNCATION_KINDS];
    size_t cut_at[TRUNCATION_KINDS]; /* the limit that was last met, in bytes or frames */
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
    struct notices *notices; /* or NULL */
    const char *symfs;
    const char *kallsyms;
    const struct debuginfod_module *debuginfod; /* NULL unless the user asked for it */
    struct run_facts run;
    struct tasks tasks;
    struct space kernel;
    uint64_t last_stamp;

    struct map dsos_by_key;
    struct map dsos_by_file;
    VEC(struct dso *) dsos;
    struct map names;       /* of threads and files */
    struct map jit_symbols; /* by name */
    struct dso nowhere;     /* owns the symbols of addresses in no mapping */
    struct dso kernel_nowhere;
    struct dso jit;
    struct dso truncated; /* its `whole` is the root of stacks that were cut */
    struct dso off_cpu;
    struct symbol *wait_reasons[WAIT_REASONS];
    uint32_t symbol_count;
    struct kallsyms *kernel_list; /* NULL until it is needed */
    bool leaves_kernel_pending;   /* in the stack that is being built */
    int vdso_fd;

    const struct elf_module *elf;
    const char *elf_failure;
    const struct demangle_module *demangler;
    bool tried_demangler;

    struct pair_map locations;
    struct buffer code;
    VEC(struct pending *) pending;
    uint64_t sample_ns; /* of the one being looked up; 0 if it has no time */

    VEC(struct perfrig_frame) frames;
    struct map unwound; /* from this batch's samples to their counter in run.truncations */
    struct place places[1 << PLACE_CACHE_BITS];
};

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
    return a->length && b->length && !memcmp(a->bytes, b->bytes, BUILD_ID_SIZE);
}

static inline bool dso_has_lines(const struct dso *dso)
{
    return dso->files && (dso->files[0].has_lines || dso->files[1].has_lines);
}

static inline bool is_memfd(const char *path)
{
    return starts_with(path, "/memfd:");
}

static inline uint64_t timespec_ns(struct timespec time)
{
    return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* How far epoch_unix_ns may be off by then: two of the kernel's clocks agree to within 500 ppm. */
static inline uint64_t most_drift_ns(const struct run_facts *run, uint64_t time_ns)
{
    return run->is_clock_exact ? 0 : time_ns / 2000;
}

static inline bool is_unchanged(const struct stat *before, const struct stat *now)
{
    return now->st_dev == before->st_dev && now->st_ino == before->st_ino &&
           timespec_ns(now->st_ctim) == timespec_ns(before->st_ctim);
}

/* A file that is absent or unfit only costs names. Trouble in reading one is an error. */
static inline struct perfrig_error *check_reading(int code, const char *path)
{
    return is_system_trouble(code) ? error_errno(PERFRIG_SYSTEM_ERROR, code, "cannot read %s", path)
                                   : NULL;
}

/* dso.c. A lasting copy, the same for equal names. NULL without memory. */
const char *shared_name(struct symbols *symbols, const char *name);
struct perfrig_error *dso_for_mapping(struct symbols *symbols,
                                      const struct perfrig_mapping *mapping, bool is_kernel,
                                      struct dso **dso);
struct perfrig_error *dso_for_kernel_function(struct symbols *symbols, const char *name,
                                              struct dso **dso);
void dso_free(struct symbols *symbols, struct dso *dso);
/* The symbol for all of its addresses that have no name for that reason, a lasting text. */
struct perfrig_error *dso_unnamed(struct symbols *symbols, struct dso *dso, const char *reason,
                                  const struct perfrig_symbol **symbol);
struct perfrig_error *dso_pending(struct symbols *symbols, struct dso *dso,
                                  const struct perfrig_symbol **symbol);
struct perfrig_error *dso_named(struct symbols *symbols, struct dso *dso, const char *name,
                                struct symbol **symbol);
struct perfrig_error *dso_inlined(struct symbols *symbols, struct dso *dso, const char *name,
                                  const struct perfrig_symbol **symbol);
/* Whether `perf inject --jit` made it, after the recording. */
bool dso_is_injected(const char *path);

/* search.c. These leave dso->failure set where they find no file that is known to be right. */
struct perfrig_error *search_binary(struct symbols *symbols, struct dso *dso, int32_t pid,
                                    const struct region *region, int *fd);
struct perfrig_error *search_debug_file(struct symbols *symbols, struct dso *dso, int32_t pid,
                                        int *fd, struct elf_facts *facts);
/* Why the file that was found may not hold what it did when it was mapped there; else NULL. */
const char *search_doubt(const struct run_facts *run, const struct dso *dso,
                         const struct region *region);
/* Opens a file that was found before, if it is still the same; else *fd is -1. */
struct perfrig_error *search_again(const struct found_file *file, int *fd);
/* A descriptor or -1, with errno; never that of a device, which opening could disturb. */
int open_regular_file(const char *path, struct stat *status);

/* binary.c */
struct perfrig_error *binary_load(struct symbols *symbols, struct dso *dso, int32_t pid,
                                  const struct region *region);
/* Sets symbols->elf; or symbols->elf_failure, if the module or its library is not installed. */
struct perfrig_error *binary_load_reader(struct symbols *symbols);
/* Fills the table from the open file. */
struct perfrig_error *binary_read_functions(struct symbols *symbols, struct dso *dso, int fd);
struct perfrig_error *binary_load_bounds(struct symbols *symbols, struct dso *dso);
/* From an offset in the file to the address that the linker gave it; false if it holds no code. */
bool binary_address(const struct dso *dso, uint64_t offset, uint64_t *address);
struct perfrig_error *binary_unwind(struct symbols *symbols, struct dso *dso, uint64_t address,
                                    struct unwind_state *state, enum unwind_step *step);

/* kernel.c */
/* Starts to read what kernel_load will need. */
struct perfrig_error *kernel_prepare(struct symbols *symbols);
struct perfrig_error *kernel_running_build_id(struct build_id *id);
struct perfrig_error *kernel_load(struct symbols *symbols, struct dso *dso);

/* frame_pointers.c: warns of files without them, in which many of the run's callchains start. */
struct perfrig_error *frame_pointers_check(struct symbols *symbols);

/* jit.c */
/* Learns from a file that the process maps how it tells of its generated code. */
struct perfrig_error *jit_note_mapping(struct symbols *symbols, struct process *process,
                                       const char *path);
/* *may_change says that a later sample can get another answer. */
struct perfrig_error *jit_find(struct symbols *symbols, struct process *process, uint64_t address,
                               const struct perfrig_symbol **symbol, bool *may_change);
/* For a frame whose symbol is pending. */
struct perfrig_error *jit_settle(struct symbols *symbols, struct perfrig_frame *frame);
void jit_forget_pending(struct symbols *symbols);

/* lookup.c. Addresses are those of a process, or with NULL the kernel's. */
struct perfrig_error *lookup_anew(struct symbols *symbols, struct process *process,
                                  uint64_t address, struct place *place);

static inline uint64_t stamp_of(struct symbols *symbols, struct process *process)
{
    struct space *space = process ? &process->space : &symbols->kernel;

    if (!space->stamp)
        space->stamp = ++symbols->last_stamp;
    return space->stamp;
}

/* Takes stamp_of the process. A return address is looked up in its call, which may end a function.
 */
static inline struct perfrig_error *lookup(struct symbols *symbols, struct process *process,
                                           uint64_t stamp, uint64_t address, bool is_return,
                                           struct perfrig_frame *frame)
{
    uint64_t inside = address - is_return;
    struct place *place =
        &symbols->places[(inside + (stamp << 20)) * UINT64_C(0x9e3779b97f4a7c15) >>
                         (64 - PLACE_CACHE_BITS)];

    if (place->address != inside || place->stamp != stamp)
        TRY(lookup_anew(symbols, process, inside, place));
    *frame = (struct perfrig_frame){place->symbol, address, place->dso_address};
    return NULL;
}

/* For a frame whose symbol is pending. */
struct perfrig_error *lookup_pending(struct symbols *symbols, struct perfrig_frame *frame);
/* Adds a frame to symbols->frames. */
struct perfrig_error *lookup_frame(struct symbols *symbols, struct process *process,
                                   uint64_t address, bool is_return);

/* wait_reason.c: puts a leaf that gives the reason before symbols->frames. */
struct perfrig_error *wait_reason_add(struct symbols *symbols, const struct perfrig_sample *sample);

/* unwind.c: adds the callers in user space that the sample's registers and stack tell of. */
struct perfrig_error *unwind(struct symbols *symbols, struct process *process,
                             const struct perfrig_sample *sample, enum truncation *truncation);

#endif
