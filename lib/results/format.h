/*
 * The results file, version 1: which member of which struct has which key. Writing, reading,
 * copying and adding up all go by these tables. docs/results.schema.json says the same to users.
 */
#ifndef LIB_RESULTS_FORMAT_H
#define LIB_RESULTS_FORMAT_H

#include "lib/results/measures.h"

#define RESULTS_FORMAT "perfrig-results"
#define RESULTS_VERSION 1

/* In reading, an absent field and a null one are the same. They leave 0, except as said here. */
enum field_kind {
    FIELD_TEXT,    /* `text` if absent; NULL is not written */
    FIELD_DOUBLE,  /* NaN if absent */
    FIELD_U64,     /* a number, or a string of digits */
    FIELD_U32,     /* below 2^31, so that an int32_t serves as well */
    FIELD_RANK,    /* likewise, but -1 if absent */
    FIELD_FLAG,    /* `bit` of a uint32_t */
    FIELD_CHOICE,  /* a uint32_t that `word` names */
    FIELD_COUNT,   /* the value of a perfrig_count, which may be an exact integer */
    FIELD_MEASURE, /* the `measure` of a perfrig_run */
    FIELD_GROUP,   /* an object with the `type`'s members of the same struct */
    FIELD_OBJECT,  /* a pointer to a `type` */
    FIELD_INLINE,  /* likewise, but its members stand in the outer object */
    /* These are pointers to a list of pointers, and then a size_t that counts them. */
    FIELD_LIST,  /* of `type` */
    FIELD_TEXTS, /* of strings */
    FIELD_PAIRS, /* of perfrig_pair, as an array of [key, value] */
    FIELD_MAP,   /* of perfrig_pair, as an object */
};

enum field_presence {
    FIELD_ALWAYS,
    FIELD_REQUIRED, /* a file without it is refused */
    FIELD_OPTIONAL, /* not written where its absence would read the same */
    FIELD_NULL_IF_0,
};

struct field {
    const char *key; /* NULL ends the table */
    size_t offset;
    enum field_kind kind;
    enum field_presence presence;
    uint32_t bit;
    uint32_t given_bit;  /* of a flag: is set beside it if the field is there, true or false */
    size_t known_in;     /* if not 0, it is null unless the uint32_t there has `bit` */
    size_t default_from; /* if not 0, the uint64_t that stands in for it where it is absent */
    const char *text;
    const char *(*word)(uint32_t value); /* "unknown" past the last */
    const struct run_measure *measure;
    const struct item_type *type;
    bool (*applies)(const void *item);  /* if not, it is not written */
    bool (*is_known)(const void *item); /* if not, it is null */
};

struct item_type {
    size_t size;
    const struct field *fields;
};

#define FOR_EACH_FIELD(each, of) for (const struct field *each = (of)->fields; each->key; each++)

/* The members that the kinds from FIELD_LIST on describe. */
struct item_list {
    const void *const *items;
    size_t count;
};

struct item_list field_list(const struct field *field, const void *item);
void field_set_list(const struct field *field, void *item, struct item_list list);
/* Of a FIELD_OBJECT or FIELD_INLINE. */
const void *field_object(const struct field *field, const void *item);
void field_set_object(const struct field *field, void *item, const void *object);

/* Sinks get a run's intervals before the run, so only a run that was read from a file has them. */
struct saved_run {
    struct perfrig_run run;
    const struct perfrig_interval *const *intervals;
    size_t interval_count;
};

extern const struct item_type results_type, origin_type, workload_type, run_type, count_type,
    metric_type, interval_type, region_type, samples_type, event_samples_type, summary_type,
    spread_type, check_type, cause_type, pair_type;
/* What a saved_run has beyond its run: one field. */
extern const struct item_type saved_run_type;

/* The last value of a key of the stored job, or NULL. */
const char *job_setting(const struct perfrig_results *results, const char *kind, const char *key);

#endif
