#include "timeline.h"

#include <math.h>
#include <stdlib.h>

#include "common/results/facts.h"
#include "common/results/figures.h"

bool timeline_begin_run(struct timeline *timeline, const struct perfrig_run *run, size_t colour)
{
    timeline->colour = colour;
    timeline->is_rank = run->rank >= 0;
    timeline->run_number++;
    buffer_clear(&timeline->workload);
    buffer_puts(&timeline->workload, timeline->names_workloads ? run->workload : "");
    if (run->rank >= 0)
        buffer_printf(&timeline->workload, "%srank %d", timeline->names_workloads ? ", " : "",
                      run->rank);
    return !timeline->workload.failed;
}

static void join(struct step *step, const struct step *next)
{
    double seconds = step->seconds + next->seconds;

    if (next->seconds > 0)
        step->mean =
            step->mean * (step->seconds / seconds) + next->mean * (next->seconds / seconds);
    step->seconds = seconds;
    step->min = fmin(step->min, next->min);
    step->max = fmax(step->max, next->max);
    step->end_ns = next->end_ns;
    step->intervals += next->intervals;
}

static void extend(struct track *track, const struct step *step)
{
    if (track->count && !(track->steps[track->count - 1].intervals >> track->halvings)) {
        join(&track->steps[track->count - 1], step);
        return;
    }
    if (track->count == MOST_STEPS_OF_TRACK) {
        track->count /= 2;
        track->halvings++;
        for (size_t i = 0; i < track->count; i++) {
            track->steps[i] = track->steps[2 * i];
            join(&track->steps[i], &track->steps[2 * i + 1]);
        }
    }
    track->steps[track->count++] = *step;
}

/* NO_NAME for a new name if there are too many already. */
static size_t number_of(struct names *names, struct buffer *key, size_t most)
{
    return names->count < most ? names_add(names, buffer_text(key))
                               : names_find(names, buffer_text(key));
}

/* A total has a plot of its own, since it would dwarf its parts. */
static struct plot *plot_of(struct timeline *timeline, const struct figure *figure,
                            struct buffer *key)
{
    size_t known = timeline->plot_keys.count;

    buffer_clear(key);
    buffer_puts(key, figure->name);
    if (!scope_is_total(figure->scope))
        buffer_printf(key, " by %.*s", (int)strcspn(figure->scope, ":"), figure->scope);

    size_t index = number_of(&timeline->plot_keys, key, MOST_PLOTS);
    timeline->lacks_plots |= index == NO_NAME;
    if (index == NO_NAME)
        return NULL;

    struct plot *plot = &timeline->plots[index];
    if (index == known) {
        struct figure lasting = *figure;

        /* The share that was counted differs from one interval to the next. */
        lasting.status = figure->status == PERFRIG_SIMULATED ? figure->status : PERFRIG_COUNTED;
        lasting.share = NAN;
        add_figure_marks(&plot->marks, &lasting);
        buffer_puts(&plot->title, buffer_text(key));
        buffer_puts(&plot->unit, figure->unit);
        plot->peak = NAN;
        plot->is_rate = figure->kind == FIGURE_COUNT && !(figure->flags & PERFRIG_COUNT_GAUGE);
        /* Ended now, so that they can be read as they are. */
        buffer_putc(&plot->marks, '\0');
        buffer_putc(&plot->title, '\0');
        buffer_putc(&plot->unit, '\0');
        key->failed |= plot->marks.failed || plot->title.failed || plot->unit.failed;
    }
    return plot;
}

static struct track *track_of(struct timeline *timeline, struct plot *plot, const char *scope,
                              struct buffer *key)
{
    buffer_clear(key);
    buffer_printf(key, "%zu %s", timeline->run_number, scope);

    size_t index = number_of(&plot->track_keys, key, MOST_TRACKS);
    plot->lacks_tracks |= index == NO_NAME;
    key->failed |= plot->track_keys.failed;
    if (index == NO_NAME)
        return NULL;
    if (!plot->tracks[index] && (plot->tracks[index] = calloc(1, sizeof(struct track)))) {
        buffer_clear(key);
        buffer_puts(key, buffer_text(&timeline->workload));
        if (!scope_is_total(scope))
            buffer_printf(key, "%s%s", key->length ? ", " : "", scope);
        plot->has_parts |= timeline->is_rank || !scope_is_total(scope);
        plot->tracks[index]->colour = timeline->colour;
        plot->tracks[index]->legend = names_add(&plot->legends, buffer_text(key));
    }
    key->failed |= !plot->tracks[index] || plot->legends.failed;
    return plot->tracks[index];
}

static struct step step_of(const struct perfrig_interval *interval, double value, bool is_rate)
{
    double seconds = (double)interval->measured_ns / 1e9;
    double level = is_rate ? value / seconds : value;
    bool has_value = seconds > 0 && isfinite(level);

    return (struct step){
        .start_ns = interval->time_ns > interval->measured_ns
                        ? interval->time_ns - interval->measured_ns
                        : 0,
        .end_ns = interval->time_ns,
        .intervals = 1,
        .seconds = has_value ? seconds : 0,
        .mean = has_value ? level : 0,
        .min = has_value ? level : NAN,
        .max = has_value ? level : NAN,
    };
}

bool timeline_add(struct timeline *timeline, const struct perfrig_interval *interval)
{
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(key);

    figures_add_interval(&figures, interval);
    FOR_EACH_FIGURE (figure, &figures) {
        struct plot *plot = plot_of(timeline, figure, &key);

        if (!plot)
            continue;

        struct track *track = track_of(timeline, plot, figure->scope, &key);
        struct step step = step_of(
            interval, figure->flags & PERFRIG_COUNT_UNTIMED ? NAN : figure->value, plot->is_rate);
        plot->peak = fmax(plot->peak, step.max);
        if (!track)
            continue;
        plot->is_scaled |= figure->status == PERFRIG_SCALED;
        plot->lacks_values |= step.seconds == 0;
        extend(track, &step);
    }
    return !figures_failed(&figures) && !key.failed && !timeline->plot_keys.failed;
}

void timeline_free(struct timeline *timeline)
{
    for (struct plot *plot = timeline->plots; plot < timeline->plots + MOST_PLOTS; plot++) {
        for (size_t i = 0; i < MOST_TRACKS; i++)
            free(plot->tracks[i]);
        buffer_free(&plot->title);
        buffer_free(&plot->unit);
        buffer_free(&plot->marks);
        names_free(&plot->legends);
        names_free(&plot->track_keys);
    }
    names_free(&timeline->plot_keys);
    buffer_free(&timeline->workload);
}
