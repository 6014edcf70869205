/* What backends and sinks have in common: the descriptor and the host's services. */
#ifndef PERFRIG_PLUGIN_H
#define PERFRIG_PLUGIN_H

#include <perfrig/status.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/*
 * Rules of the ABI:
 * - Structs grow only at the end, and zero means absent. One that a plugin fills in starts with
 *   its size; lists of structs are lists of pointers.
 * - The host calls one instance from one thread at a time, though not always the same thread.
 * - What the host passes to a callback is valid until that callback returns, and what a plugin
 *   passes to a service is copied, unless a comment says otherwise.
 * - A plugin keeps its state in the instance, and never prints or exits.
 */
#define PERFRIG_ABI_MAJOR 1
#define PERFRIG_ABI_MINOR 1

enum perfrig_plugin_kind {
    PERFRIG_PLUGIN_PMU = 1,
    PERFRIG_PLUGIN_SINK = 2,
};

enum perfrig_option_type {
    PERFRIG_OPTION_TEXT = 0,
    PERFRIG_OPTION_BOOL = 1,     /* number: 0 or 1 */
    PERFRIG_OPTION_INTEGER = 2,  /* number: not negative */
    PERFRIG_OPTION_DURATION = 3, /* number: nanoseconds */
    PERFRIG_OPTION_SIZE = 4,     /* number: bytes */
    PERFRIG_OPTION_CHOICE = 5,   /* number: the index in choices */
    /* Since ABI minor 1: or it into the type, and the plugin is not opened without a value. */
    PERFRIG_OPTION_REQUIRED = 1 << 16,
};

/* A key of the plugin's job section. The host validates values before it opens the plugin. */
struct perfrig_option {
    const char *name; /* NULL ends the table */
    const char *help;
    const char *fallback; /* the default, as a user would write it; NULL for none */
    const char *choices;  /* "fast|exact" */
    uint32_t type;        /* enum perfrig_option_type */
    uint32_t reserved;
};

enum perfrig_command {
    PERFRIG_COMMAND_STOP = 1,
    PERFRIG_COMMAND_SNAPSHOT = 2,
    PERFRIG_COMMAND_PAUSE = 3,
    PERFRIG_COMMAND_RESUME = 4,
};

/* The host's services for one instance, valid until its close callback returns. */
struct perfrig_host {
    uint32_t size;
    uint32_t abi_minor;
    const char *instance; /* NAME in [pmu NAME] or [sink NAME] */

    /* Makes an error, never NULL. status is an enum perfrig_status; remedy may be NULL. */
    struct perfrig_error *(*error)(const struct perfrig_host *host, int status, const char *remedy,
                                   const char *format, ...) __attribute__((format(printf, 4, 5)));
    struct perfrig_error *(*no_memory)(const struct perfrig_host *host);
    void (*free_error)(const struct perfrig_host *host, struct perfrig_error *error);
    /* Tells the user, and adds to the results' warnings. Any thread may call it. */
    void (*warn)(const struct perfrig_host *host, const char *format, ...)
        __attribute__((format(printf, 2, 3)));

    /* A declared option or its default, else NULL and 0. The text lasts as long as the host. */
    const char *(*option)(const struct perfrig_host *host, const char *name);
    uint64_t (*option_number)(const struct perfrig_host *host, const char *name);

    /* Sends an enum perfrig_command to a live run; ignored otherwise. Any thread may call it. */
    void (*command)(const struct perfrig_host *host, int command);

    const struct perfrig_machine_api *machine; /* perfrig/machine.h */
    const struct perfrig_resolve_api *resolve; /* perfrig/pmu.h; backends only */
    const struct perfrig_output_api *output;   /* perfrig/sink.h; sinks only, like those below */
    const struct perfrig_metric_api *metrics;  /* perfrig/sink.h */
    const struct perfrig_record_api *records;  /* perfrig/record.h */
    const struct perfrig_symbol_api *symbols;  /* perfrig/symbols.h */
};

struct perfrig_plugin {
    uint32_t size;            /* sizeof(struct perfrig_plugin) */
    uint16_t abi_major;       /* PERFRIG_ABI_MAJOR */
    uint16_t needs_abi_minor; /* a host older than this refuses the plugin */
    uint32_t kind;            /* enum perfrig_plugin_kind */
    uint32_t option_size;     /* sizeof(struct perfrig_option) */
    const char *name;
    const char *version;
    const char *description;
    const struct perfrig_option *options;

    /* Required. Makes an instance; *self is passed to every other callback. */
    struct perfrig_error *(*open)(const struct perfrig_host *host, void **self);
    /* Called last, once for every open that succeeded. */
    void (*close)(void *self);

    const struct perfrig_pmu *pmu;   /* for PERFRIG_PLUGIN_PMU */
    const struct perfrig_sink *sink; /* for PERFRIG_PLUGIN_SINK */
};

/* The leading fields of a descriptor. */
#define PERFRIG_PLUGIN_HEAD(plugin_kind)                                                           \
    .size = sizeof(struct perfrig_plugin), .abi_major = PERFRIG_ABI_MAJOR, .needs_abi_minor = 0,   \
    .kind = (plugin_kind), .option_size = sizeof(struct perfrig_option)

/* The one symbol that a plugin exports. It returns a constant descriptor. */
__attribute__((visibility("default"))) const struct perfrig_plugin *perfrig_plugin_entry(void);

#ifdef __cplusplus
}
#endif

#endif
