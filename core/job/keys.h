/* The table of sections and keys. It drives parsing, defaults, hints and the reference pages. */
#ifndef CORE_JOB_KEYS_H
#define CORE_JOB_KEYS_H

#include "job/job.h"

struct builder;
struct key;

enum kind_id {
    KIND_RUN,
    KIND_WORKLOAD,
    KIND_HELPER,
    KIND_EVENT,
    KIND_GROUP,
    KIND_SAMPLING,
    KIND_METRIC,
    KIND_CHECK,
    KIND_SINK,
    KIND_PMU,
    KIND_COUNT
};

enum key_flag {
    KEY_REPEATS = 1 << 0,   /* may be given again, and appends */
    KEY_CONTINUES = 1 << 1, /* goes on after a final comma */
    KEY_SPLITS = 1 << 2,    /* is parsed item by item */
    KEY_LIST = KEY_REPEATS | KEY_CONTINUES | KEY_SPLITS,
    KEY_OF_EVENTS = 1 << 3, /* commas between slashes split nothing */
    KEY_COMMAND = 1 << 4,   /* has a shell's quoting, and expands its own variables */
    KEY_KEEPS_QUOTES = 1 << 5,
    KEY_KEEPS_DOLLARS = 1 << 6, /* $NAME is text, and no mistake for ${NAME} */
    KEY_REQUIRED = 1 << 7,      /* it or its rival must be given */
    KEY_HELPER_ONLY = 1 << 8,
    KEY_HAS_CONSTANTS = 1 << 9, /* #name is no comment where an operand is due */
    KEY_EXPRESSION = KEY_KEEPS_QUOTES | KEY_HAS_CONSTANTS,
};

typedef struct perfrig_error *key_parser(struct builder *builder, const struct key *key,
                                         const char *text, void *field);

struct key {
    const char *name; /* NULL ends a table */
    const char *form; /* what to write: the choices, "a|b/alias", or a word in capitals */
    key_parser *parse;
    size_t offset;        /* of its field in the section's draft */
    const char *fallback; /* the default, as a user would write it */
    const char *help;
    unsigned flags;
    const char *rival; /* a key that it cannot stand beside */
    uint64_t min;
    uint64_t max; /* 0 for no limit */
};

struct kind {
    const char *name;
    const char *default_name; /* NULL if the header must give one */
    const struct key *keys;
    bool has_options; /* other keys go to a plugin */
    const char *help;
};

extern const struct kind job_kinds[KIND_COUNT];
/* Stands for every key that is a plugin's option. */
extern const struct key job_option_key;

static inline bool kind_has_key(enum kind_id kind, const struct key *key)
{
    return !(key->flags & KEY_HELPER_ONLY) || kind == KIND_HELPER;
}

/* What the keys of a section are parsed into, where the job's own struct is not enough. */
struct workload_draft {
    struct job_workload workload;
    bool shell;
    unsigned used_params; /* a bit for each */
};

struct group_draft {
    struct job_group group;
    string_list events;
    const char *sampling;
};

#endif
