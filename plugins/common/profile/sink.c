#include "common/profile/sink.h"

#include <stdlib.h>

#include "common/profile/text.h"
#include "common/results/facts.h"
#include "common/try.h"
#include "lib/perf_format.h"

#define GAPS_TOLD 8

struct perfrig_error *profile_sink_open(const struct perfrig_host *host,
                                        struct profile_settings settings, size_t size, void **self)
{
    TRY_ALLOC(host, *self = calloc(1, size));
    settings.waits_for_names = true;

    struct perfrig_error *error = profile_init(*self, host, settings);
    if (error)
        profile_sink_close(*self);
    return error;
}

void profile_sink_close(void *self)
{
    profile_free(self);
    free(self);
}

uint32_t profile_sink_needs(void *self)
{
    const struct profile_filter *filter = &((const struct profile *)self)->filter;

    return PROFILE_NEEDS | (filter->has_span ? PERFRIG_NEED_RUNS : 0) |
           (filter->event && !strcmp(filter->event, OFF_CPU_EVENT) ? PERFRIG_NEED_WAITS : 0);
}

uint32_t profile_sink_needs_stacks(void *self)
{
    return profile_sink_needs(self) | PERFRIG_NEED_STACKS;
}

struct perfrig_error *profile_sink_begin(void *self, const struct perfrig_results *results)
{
    return profile_begin(self, results);
}

struct perfrig_error *profile_sink_begin_run(void *self, const struct perfrig_run *run,
                                             const struct perfrig_recording *recording)
{
    return profile_begin_run(self, run, recording);
}

struct perfrig_error *profile_sink_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count)
{
    return profile_add(self, samples, count);
}

struct perfrig_error *profile_sink_end_run(void *self, const struct perfrig_run *run)
{
    return profile_end_run(self, run);
}

struct perfrig_error *profile_sink_draw(struct profile *profile,
                                        const struct perfrig_results *results, profile_draw_fn draw)
{
    LOCAL_BUFFER(text);

    for (const struct profile_series *series = profile->series; series; series = series->next) {
        if (!series->samples && !series->filtered_out)
            continue;
        profile_draw_heading(&text, profile, series);
        TRY(draw(&text, profile, series));
        buffer_putc(&text, '\n');
    }
    profile_draw_footer(&text, profile, results);
    return buffer_write(&text, profile->host);
}

struct perfrig_error *profile_sink_warn(const struct profile *profile, struct buffer *lines)
{
    const struct perfrig_host *host = profile->host;

    if (profile->totals.lost || profile->totals.throttled) {
        buffer_puts(lines, "the stacks are not all there: ");
        add_sample_totals(lines, &profile->totals);
        buffer_putc(lines, '\0');
    }
    profile_add_gaps(lines, profile, GAPS_TOLD);
    TRY_ALLOC(host, !lines->failed);
    for (size_t at = 0; at < lines->length; at += strlen(lines->data + at) + 1)
        host->warn(host, "%s", lines->data + at);
    return NULL;
}
