/* The current value of each time series, and their text in Prometheus' exposition format. */
#ifndef SINK_PROMETHEUS_SERIES_H
#define SINK_PROMETHEUS_SERIES_H

#include "common/render/write.h"
#include "lib/names.h"

/* A family whose name ends in _total is a counter, and any other a gauge or a histogram. */
struct family {
    const char *name;
    const char *help;
    const char *part; /* of a histogram: "_bucket", "_sum" or "_count"; else NULL */
};

struct series {
    const char *key;      /* the family's name and the labels, as they are written */
    struct series *next;  /* in its family */
    long double earlier;  /* the sum of the runs that have ended */
    long double this_run; /* or a gauge's level */
    long double per_unit; /* how many of those make one base unit */
    bool is_absent;       /* its latest value could not be measured */
    bool is_transient;    /* forgotten unless it is updated between two sweeps */
    bool is_fresh;
};

/* A zeroed one is empty. */
struct series_set {
    void *tree;
    struct names families;
    struct buffer lists; /* for each family */
    struct buffer key;   /* scratch */
    bool failed;         /* memory ran out; it stays set */
};

/* Adds name="value" to a list of labels, unless the value is empty. */
void add_label(struct buffer *labels, const char *name, const char *value);
/* Makes it if it is new, and marks it as present. NULL if memory ran out. */
struct series *series_get(struct series_set *set, struct family family, struct buffer *labels);
/* Adds every counter's run to its earlier ones. */
void series_end_run(struct series_set *set);
void series_sweep(struct series_set *set);
void series_expose(struct series_set *set, struct buffer *text);
void series_free(struct series_set *set);

#endif
