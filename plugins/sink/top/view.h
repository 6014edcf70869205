/* The top sink's state. The host's thread fills it; the screen's thread shows it. */
#ifndef SINK_TOP_VIEW_H
#define SINK_TOP_VIEW_H

#include <pthread.h>

#include "common/profile/profile.h"

/* By symbol, library and thread: the first of enum profile_by. */
#define VIEWS 3

struct top {
    const struct perfrig_host *host;
    bool is_live;
    bool uses_colour;
    bool was_interrupted;
    struct screen *screen;  /* NULL without a terminal */
    size_t warnings_before; /* those that were told before the screen hid the rest */

    pthread_mutex_t lock; /* for all below */
    struct profile profiles[VIEWS];
    struct buffer subject; /* the machine or the workload */
    struct buffer counts;  /* of the last interval, names and values: each ends in a NUL */
    uint64_t time_ns;      /* of the last dump, from the run's start */
    uint64_t since_ns;     /* where the profiles begin */
    uint64_t lost;         /* over the whole job, like the next */
    uint64_t throttled;
    uint64_t changes; /* grows with each, so that the screen can wait for a dump to end */
    bool has_samples; /* a dump has come, or the file has been read */
    bool is_incomplete;

    enum profile_by view;
    unsigned event;    /* among those with samples */
    size_t chosen_row; /* the first that is shown, unless it is on the last page */
    const struct perfrig_symbol *chosen; /* its function, as last drawn; or NULL */
    bool shows_callers;                  /* of that */
    size_t first_caller;
    size_t page_rows; /* as last drawn, like the next two */
    unsigned event_count;
    bool has_stacks;
    bool by_total;
    bool accumulates;
    bool is_frozen;
};

struct canvas {
    struct perfrig_output_info output;
    size_t lines;
    bool has_blocks; /* it can show Unicode's block elements */
};

/* Call these with the lock held. The lines have style_add's codes in them. */
void view_take_interval(struct top *top, const struct perfrig_interval *interval);
void view_add_title(const struct top *top, struct buffer *left, struct buffer *right);
struct perfrig_error *view_draw(struct top *top, const struct canvas *canvas, struct buffer *text);

#endif
