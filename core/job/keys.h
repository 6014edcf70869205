/* The table of sections and keys. It drives parsing, defaults, hints and the reference pages. */
#ifndef CORE_JOB_KEYS_H
#define CORE_JOB_KEYS_H

#include "job/builder.h"

enum kind_id {
    KIND_RUN,
    KIND_WORKLOAD,
    KIND_HELPER,
    KIND_EVENT,
    KIND_GROUP,
    KIND_SAMPLING,
    KIND_REGION,
    KIND_METRIC,
    KIND_CHECK,
    KIND_SINK,
    KIND_PMU,
    KIND_COUNT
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

#endif
