/* Intervals, kept in bounded memory however many come. */
#ifndef SINK_HTML_TIMELINE_H
#define SINK_HTML_TIMELINE_H

#include "common/render/write.h"
#include "lib/names.h"

#define MOST_PLOTS 48
#define MOST_TRACKS 24
#define MOST_STEPS_OF_TRACK 400

/* One interval, or several neighbours. */
struct step {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t intervals;
    double seconds; /* of those that have a value; 0 if none has */
    double mean;    /* over that time */
    double min;
    double max;
};

/* One measure in one scope of one run. */
struct track {
    size_t legend;
    size_t colour;     /* of its workload */
    unsigned halvings; /* a step holds 2 to this power of intervals */
    size_t count;
    struct step steps[MOST_STEPS_OF_TRACK];
};

struct plot {
    struct buffer title;
    struct buffer unit;
    struct buffer marks;
    double peak;    /* of every line, drawn or not; NaN if none has a value */
    bool has_parts; /* lines for ranks or scopes, which need colours of their own */
    bool is_rate;
    bool is_scaled;
    bool lacks_values;
    bool lacks_tracks;
    struct names legends;
    struct names track_keys;
    struct track *tracks[MOST_TRACKS];
};

/* A zeroed one is empty. */
struct timeline {
    struct buffer workload;
    size_t colour;
    bool is_rank;
    size_t run_number;
    bool names_workloads;
    bool lacks_plots;
    struct names plot_keys;
    struct plot plots[MOST_PLOTS];
};

/* These give false without memory. */
bool timeline_begin_run(struct timeline *timeline, const struct perfrig_run *run, size_t colour);
bool timeline_add(struct timeline *timeline, const struct perfrig_interval *interval);
void timeline_free(struct timeline *timeline);

#endif
