/* What the parser of a value works with: its key, its entry, and the job that is being built. */
#ifndef CORE_JOB_BUILDER_H
#define CORE_JOB_BUILDER_H

#include "job/bounds.h"
#include "job/job.h"
#include "job/text.h"

struct builder;
struct key;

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

enum origin {
    FROM_FILE,
    FROM_SETTING,  /* -s */
    FROM_ARGUMENT, /* -e, -o or --: a shell has already dealt with quotes and variables */
    FROM_RESULTS,
};

struct entry {
    const struct key *key;
    const char *name; /* in lower case */
    const char *value;
    const char *place;
    const char *folder; /* of its file, with a final slash; or NULL */
    enum origin origin;
};

typedef VEC(struct entry) entry_list;

/* What the keys of a section are parsed into, where the job's own struct is not enough. */
struct workload_draft {
    struct job_workload workload;
    bool shell;
    bool is_example;
    unsigned used_params; /* a bit for each */
};

struct event_draft {
    const char *spec;
    const char *filter;
};

struct region_draft {
    const char *function;
    const char *begin;
    const char *end;
};

struct group_draft {
    struct job_group group;
    string_list events;
    const char *sampling;
};

struct builder {
    struct arena *arena;
    struct job *job;
    const struct document *document;
    const struct job_request *request;
    struct notices *notices;
    const struct entry *entry;       /* being read */
    struct workload_draft *workload; /* being built, for its variables; or NULL */
    size_t expanded_bytes;
    VEC(struct job_sampling) policies; /* in the order of their sections */
    struct machine *machine;           /* NULL until an expression uses a constant */
    entry_list constants;              /* those used, with their values */
};

#endif
