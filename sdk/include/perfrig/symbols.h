/* Names for addresses, for sinks that ask for PERFRIG_NEED_SYMBOLS. */
#ifndef PERFRIG_SYMBOLS_H
#define PERFRIG_SYMBOLS_H

#include <perfrig/plugin.h>
#include <perfrig/sample.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Put these in the sink's table of options. The host reads them; as a job's sinks share their
 * symbols, what one sink is given holds for all.
 */
/* clang-format off */
#define PERFRIG_SYMBOL_OPTIONS                                                                     \
    {"symfs", "a folder with the recorded machine's binaries and debug files", NULL, NULL,         \
     PERFRIG_OPTION_TEXT, 0},                                                                      \
    {"kallsyms", "a copy of the recorded machine's /proc/kallsyms", NULL, NULL,                    \
     PERFRIG_OPTION_TEXT, 0}
/* Since ABI minor 1, likewise. */
#define PERFRIG_DEBUGINFOD_OPTION                                                                  \
    {"debuginfod", "fetch missing files from the servers in DEBUGINFOD_URLS", "no", NULL,          \
     PERFRIG_OPTION_BOOL, 0}
/* clang-format on */

enum perfrig_symbol_flag {
    /* No code, but the root "[truncated]" of a stack whose outer callers were cut off. */
    PERFRIG_SYMBOL_TRUNCATED = 1 << 0,
    PERFRIG_SYMBOL_HAS_LINES = 1 << 1, /* its file has DWARF, so `locations` may tell more */
    PERFRIG_SYMBOL_INLINED = 1 << 2,   /* only `locations` gives these */
    /* Set as soon as a function of the same name and another signature is met in its file. */
    PERFRIG_SYMBOL_OVERLOADED = 1 << 3,
    /* Code whose names come later, as a JVM writes them when it exits: see `settle`. */
    PERFRIG_SYMBOL_PENDING = 1 << 4,
    /* No code, but the leaf of a wait's stack, which gives the reason: "[blocked: lock]". */
    PERFRIG_SYMBOL_WAIT = 1 << 5,
};

/* A function, or the unnamed rest of a library. The same one has the same address until close. */
struct perfrig_symbol {
    const char *name;   /* demangled; NULL if unknown */
    const char *dso;    /* the mapped file's path; NULL if nothing was mapped there */
    const char *reason; /* why the name is unknown; else NULL */
    uint32_t index;     /* dense, from 0: for a sink's own arrays */
    uint32_t is_kernel;
    /* Since ABI minor 1. */
    uint32_t flags; /* enum perfrig_symbol_flag */
    uint32_t reserved;
    const char *signature; /* the name with its parameters; NULL if it has none */
};

/*
 * Plugins index and copy frames, so this struct is only a handle, of a fixed size. What more there
 * is to know of a frame is added to its symbol, which may grow, or asked for as `source_line` is.
 */
struct perfrig_frame {
    const struct perfrig_symbol *symbol; /* never NULL */
    uint64_t address;
    uint64_t
        dso_address; /* the same in every process that maps the file; for a caller, in the call */
};

/* A place in the source. This struct never grows. */
struct perfrig_location {
    const struct perfrig_symbol *symbol;
    const char *file; /* NULL if unknown */
    uint32_t line;
    uint32_t reserved;
};

/*
 * Call these from the samples callback, with its samples and not copies of them: they answer for
 * that moment of the recording.
 */
struct perfrig_symbol_api {
    size_t size;
    /* The thread's name, or NULL. Equal names have the same address, until close. */
    const char *(*comm)(const struct perfrig_host *host, const struct perfrig_sample *sample);
    /* Where the sample was taken. */
    struct perfrig_error *(*leaf)(const struct perfrig_host *host,
                                  const struct perfrig_sample *sample, struct perfrig_frame *frame);
    /* Its stack, leaf first, unwound if need be. The frames last until the next call. */
    struct perfrig_error *(*stack)(const struct perfrig_host *host,
                                   const struct perfrig_sample *sample,
                                   const struct perfrig_frame **frames, size_t *count);
    /* *file is NULL if unknown, and lasts until close. Any callback may ask. */
    struct perfrig_error *(*source_line)(const struct perfrig_host *host,
                                         const struct perfrig_frame *frame, const char **file,
                                         uint32_t *line);
    /*
     * For sinks that add samples up in any order. It is like `stack`, but does not wait while the
     * kernel's names are being read. It clears *is_settled if a frame's symbol is pending.
     */
    struct perfrig_error *(*quick_stack)(const struct perfrig_host *host,
                                         const struct perfrig_sample *sample,
                                         const struct perfrig_frame **frames, size_t *count,
                                         int *is_settled);
    /* Looks a copy of a frame up again if its symbol is pending. Do so in end_run at the latest. */
    struct perfrig_error *(*settle)(const struct perfrig_host *host, struct perfrig_frame *frame);

    /*
     * Since ABI minor 1. Any callback may ask these, also for a copy of a frame with another
     * dso_address within its bounds.
     *
     * The functions that were inlined at the frame, innermost first, and last its own. Each but the
     * first has the line of its call. They last until close.
     */
    struct perfrig_error *(*locations)(const struct perfrig_host *host,
                                       const struct perfrig_frame *frame,
                                       const struct perfrig_location **locations, size_t *count);
    /* Of the function that holds the frame, even a nameless one, as dso_address counts; or zeros.
     */
    struct perfrig_error *(*bounds)(const struct perfrig_host *host,
                                    const struct perfrig_frame *frame, uint64_t *start,
                                    uint64_t *size);
    /* The bytes within those bounds, until the next call, and their ELF e_machine; or NULL. */
    struct perfrig_error *(*code)(const struct perfrig_host *host,
                                  const struct perfrig_frame *frame, const void **bytes,
                                  uint32_t *machine);
};

#ifdef __cplusplus
}
#endif

#endif
