/* A counter track holds its value until the next one, so an interval's goes at its start. */
#include <math.h>

#include "common/results/facts.h"
#include "common/results/figures.h"
#include "common/try.h"
#include "counters.h"

static void add_counter(struct trace *trace, const char *track, double value)
{
    event_begin(trace, 'C', track, trace->run.pid, trace->run.pid, trace->run.interval_end_ns);
    buffer_puts(&trace->text, ",\"args\":{\"value\":");
    buffer_real(&trace->text, value);
    buffer_puts(&trace->text, "}}");
}

static void add_figure(struct trace *trace, const struct figure *figure, struct buffer *track)
{
    struct trace_run *run = &trace->run;

    buffer_clear(track);
    buffer_puts(track, figure->name);
    if (!scope_is_total(figure->scope))
        buffer_printf(track, " %s", figure->scope);
    if (*figure->unit)
        buffer_printf(track, " (%s)", figure->unit);
    if (isnan(figure->value)) {
        /* A track cannot have a gap. */
        if (figure->status != PERFRIG_UNSUPPORTED) {
            buffer_puts(track, ": no value");
            event_mark(trace, buffer_text(track), run->interval_end_ns);
        }
        return;
    }
    add_counter(trace, buffer_text(track), figure->value);
    if (figure->kind == FIGURE_COUNT && !(figure->flags & PERFRIG_COUNT_GAUGE))
        names_add(&run->counters, buffer_text(track));
    if (figure->status == PERFRIG_SCALED)
        names_add(&run->scaled, buffer_text(track));
    if (names_find(&run->scaled, buffer_text(track)) != NO_NAME) {
        buffer_puts(track, ": share of the time counted");
        add_counter(trace, buffer_text(track), isnan(figure->share) ? 1 : figure->share);
    }
}

struct perfrig_error *trace_interval(void *self, const struct perfrig_interval *interval)
{
    struct trace *trace = self;
    LOCAL_FIGURES(figures);
    LOCAL_BUFFER(track);

    /* The first one does not reach back over a delay. */
    if (!trace->run.interval_end_ns && interval->measured_ns < interval->time_ns)
        trace->run.interval_end_ns = interval->time_ns - interval->measured_ns;
    figures_add_interval(&figures, interval);
    FOR_EACH_FIGURE (figure, &figures)
        add_figure(trace, figure, &track);
    trace->run.interval_end_ns = interval->time_ns;
    TRY_ALLOC(trace->host, !figures_failed(&figures) && !track.failed &&
                               !trace->run.counters.failed && !trace->run.scaled.failed);
    return buffer_write(&trace->text, trace->host);
}

void trace_end_counters(struct trace *trace)
{
    for (size_t i = 0; i < trace->run.counters.count; i++)
        add_counter(trace, names_at(&trace->run.counters, i), 0);
}
