/* A series' samples by stack, line, thread and slice of time, so that the page can narrow them. */
#ifndef SINK_HTML_SLICES_H
#define SINK_HTML_SLICES_H

#include "common/profile/profile.h"

#define MOST_THREADS 256 /* told apart by their ids; later ones only by their names */
#define OTHER_THREADS (-1)

struct cell {
    union {
        struct pair_key key;
        struct {
            uint32_t node;
            uint32_t line; /* from 1; 0 if unknown */
            uint32_t thread;
            uint32_t slice;
        };
    };
    uint64_t samples;
    uint64_t weight;
};

struct sampled_thread {
    struct pair_key key;
    const char *comm;
    int32_t tid;
};

struct source_line {
    struct pair_key key;
    const char *file;
    uint32_t line;
};

struct slices {
    struct pair_map cells;   /* struct cell */
    struct pair_map threads; /* struct sampled_thread */
    struct pair_map lines;   /* struct source_line */
    uint64_t width_ns;
    uint32_t count;
    size_t runs;
    size_t last_run;
    bool lacks_times;
};

/* A zeroed one is empty. */
struct slicer {
    struct buffer by_series; /* struct slices */
    size_t run_number;
    uint64_t start_ns; /* of this run; 0 until it is needed */
};

/* Call it after profile_begin_run. */
struct perfrig_error *slicer_begin_run(struct slicer *slicer, const struct profile *profile);
/* In place of profile_add. The profile's on_stack must lead to slicer_add_stack. */
struct perfrig_error *slicer_add(struct slicer *slicer, struct profile *profile,
                                 const struct perfrig_sample *const *samples, size_t count);
struct perfrig_error *slicer_add_stack(struct slicer *slicer, const struct perfrig_host *host,
                                       const struct profile_stack *stack);
struct slices *slicer_find(const struct slicer *slicer, const struct profile_series *series);
void slicer_free(struct slicer *slicer);

#endif
