/* Counts, metrics and summaries in one form, for sinks that treat them alike. */
#ifndef COMMON_RESULTS_FIGURES_H
#define COMMON_RESULTS_FIGURES_H

#include "common/render/write.h"
#include "lib/names.h"

#define LOCAL_FIGURES(name) __attribute__((cleanup(figures_free))) struct figures name = {0}
#define FOR_EACH_FIGURE(figure, figures)                                                           \
    for (const struct figure *figure = figures_first(figures); figure != figures_end(figures);     \
         figure++)

enum figure_kind {
    FIGURE_COUNT,
    FIGURE_METRIC,
    FIGURE_USAGE,  /* wall_time and its like */
    FIGURE_REGION, /* a region's calls and time */
};

struct figure {
    const struct perfrig_workload *workload; /* NULL in an interval */
    const struct perfrig_summary *summary;   /* NULL for a single value */
    const struct perfrig_metric *metric;     /* for what it says of itself; NULL unless it is one */
    const char *name;                        /* with :u where the event was narrowed */
    const char *event;                       /* NULL if the name says it */
    const char *scope;
    const char *unit;
    const char *reason; /* why the value is NaN; may be NULL */
    double value;       /* of a summary, the median */
    double share;       /* of the time that a scaled count was counted, at the least */
    uint64_t integer;
    uint32_t status;       /* enum perfrig_count_status */
    uint32_t flags;        /* enum perfrig_count_flag */
    uint32_t metric_flags; /* enum perfrig_metric_flag; of a summary, flagged in most runs */
    enum figure_kind kind;
    size_t measure; /* its name's number in `measures` */
    size_t place;   /* its scope's number in `scopes` */
    size_t order;   /* in which it was added */
};

/* A zeroed one is empty. It points into what it was given. */
struct figures {
    struct buffer list;
    struct names measures;
    struct names scopes;
};

void figures_add_interval(struct figures *figures, const struct perfrig_interval *interval);
void figures_add_run(struct figures *figures, const struct perfrig_workload *workload,
                     const struct perfrig_run *run);
void figures_add_summaries(struct figures *figures, const struct perfrig_workload *workload);
/* Calls and time of each region, as the mean of a run. */
void figures_add_regions(struct figures *figures, const struct perfrig_workload *workload);
/* samples_lost and samples_throttled, over all runs, if the workload was sampled. */
void figures_add_losses(struct figures *figures, const struct perfrig_workload *workload);
/* By scope, then measure, then workload, each in the order in which they first came. */
void figures_sort(struct figures *figures);
bool figures_failed(const struct figures *figures);
void figures_free(struct figures *figures);

static inline const struct figure *figures_first(const struct figures *figures)
{
    return (const struct figure *)(const void *)figures->list.data;
}

static inline const struct figure *figures_end(const struct figures *figures)
{
    size_t count = figures->list.length / sizeof(struct figure);

    return count ? figures_first(figures) + count : figures_first(figures);
}

static inline bool figure_is_quiet(const struct figure *figure)
{
    return (figure->flags & PERFRIG_COUNT_QUIET) || (figure->metric_flags & PERFRIG_METRIC_QUIET);
}

/* Makes the marks of one figure hold for another too. */
static inline void figure_take_doubts(struct figure *figure, const struct figure *other)
{
    if (other->share < figure->share || __builtin_isnan(figure->share))
        figure->share = other->share;
    if (other->status > figure->status)
        figure->status = other->status;
}

/* What must be known to read it right: "cpu-clock, scaled from 45.0% of the time, machine-wide". */
void add_figure_marks(struct buffer *text, const struct figure *figure);
/* Its workload, and its scope unless that is the total. */
void add_benchmark_name(struct buffer *text, const struct figure *figure);

#endif
