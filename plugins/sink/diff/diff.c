/* Functions by their change between two workloads, recordings or results files. */
#include "common/entry.h"
#include "common/profile/run_sums.h"
#include "common/profile/sink.h"
#include "common/profile/text.h"
#include "common/results/causes.h"
#include "common/results/pairing.h"
#include "common/try.h"

#define GAPS_TOLD 8
#define ALONE "nothing to compare with: add a second [workload], or use `perfrig compare OLD NEW`"

static const struct perfrig_option options[] = {
    {.name = "baseline", .help = "the workload to compare with; the first unless given"},
    {.name = "system",
     .help = "who is charged with the time of the C library and the kernel, where there are stacks",
     .fallback = "caller",
     .choices = "caller|self",
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "rows",
     .help = "the most functions in a table; 0 for all",
     .fallback = "20",
     .type = PERFRIG_OPTION_INTEGER},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

struct diff {
    struct profile profile;         /* only filters, and finds the gaps in names */
    struct profile_filter new_side; /* the option `workload`, which must not hide the baseline */
    /* With options that choose among samples, the runs' own profiles do not serve. */
    bool has_own_profiles;
    bool is_sampled; /* this run */
    struct run_sums sums;
};

static struct perfrig_error *diff_open(const struct perfrig_host *host, void **self)
{
    TRY(profile_sink_open(host, (struct profile_settings){0}, sizeof(struct diff), self));

    struct diff *diff = *self;
    struct profile_filter *filter = &diff->profile.filter;
    diff->new_side.workload = filter->workload;
    filter->workload = NULL;
    diff->profile.settings.waits_for_names = false;
    diff->has_own_profiles = filter->is_set || filter->has_span || !diff->profile.shows_inlined;
    run_sums_init(&diff->sums, &diff->profile);
    return NULL;
}

static void diff_close(void *self)
{
    run_sums_free(&((struct diff *)self)->sums);
    profile_sink_close(self);
}

static uint32_t diff_needs(void *self)
{
    return profile_sink_needs_stacks(self) | PERFRIG_NEED_RUNS |
           (((struct diff *)self)->has_own_profiles ? 0 : PERFRIG_NEED_PROFILES);
}

static const struct perfrig_workload *partner_of(const struct diff *diff,
                                                 const struct perfrig_results *results,
                                                 const struct perfrig_workload *workload)
{
    const struct perfrig_host *host = diff->profile.host;

    if (!profile_filter_takes_workload(&diff->new_side, workload->label))
        return NULL;
    return baseline_of(results, workload, host->option(host, "baseline"));
}

static bool is_alone(const struct perfrig_results *results)
{
    return results->workload_count < 2 && !results->baseline;
}

static struct perfrig_error *diff_begin(void *self, const struct perfrig_results *results)
{
    const struct diff *diff = self;
    const struct perfrig_host *host = diff->profile.host;
    LOCAL_BUFFER(remedy);

    for (size_t i = 0; i < results->workload_count; i++) {
        if (partner_of(diff, results, results->workloads[i]))
            return NULL;
        buffer_printf(&remedy, "%s%s", i ? ", " : "the workloads are ",
                      results->workloads[i]->label);
    }
    if (results->baseline && !diff->new_side.workload && !host->option(host, "baseline"))
        return NULL;
    if (is_alone(results)) {
        host->warn(host, ALONE);
        return NULL;
    }
    return host->error(host, PERFRIG_BAD_INPUT, buffer_text(&remedy),
                       "no workload has a baseline to be compared with");
}

static struct perfrig_error *diff_begin_run(void *self, const struct perfrig_run *run,
                                            const struct perfrig_recording *recording)
{
    struct diff *diff = self;

    diff->is_sampled = recording;
    return diff->has_own_profiles ? run_sums_begin_run(&diff->sums, run, recording)
                                  : profile_begin_run(&diff->profile, run, recording);
}

static struct perfrig_error *diff_samples(void *self, const struct perfrig_sample *const *samples,
                                          size_t count)
{
    struct diff *diff = self;
    struct profile_series *series;
    struct perfrig_frame leaf;

    if (diff->has_own_profiles)
        return run_sums_add(&diff->sums, samples, count);
    for (size_t i = 0; i < count; i++)
        TRY(profile_add_one(&diff->profile, samples[i], &series, &leaf));
    return NULL;
}

static struct perfrig_error *diff_end_run(void *self, const struct perfrig_run *run)
{
    struct diff *diff = self;
    const struct perfrig_host *host = diff->profile.host;

    if (diff->has_own_profiles && !diff->is_sampled && run->profile_count)
        return host->error(host, PERFRIG_BAD_INPUT, "compare recordings, or leave the option out",
                           "its options choose among samples, and here there are only their sums");
    return diff->has_own_profiles ? run_sums_end_run(&diff->sums, run)
                                  : profile_end_run(&diff->profile, run);
}

/* False if no event could be compared. */
static bool draw_pair(struct page *page, const struct diff *diff,
                      const struct perfrig_workload *old, const struct perfrig_workload *new,
                      const char *old_name)
{
    const struct perfrig_host *host = diff->profile.host;
    const struct compared_pair pair = {
        run_sums_workload(&diff->sums, old), run_sums_workload(&diff->sums, new), old_name,
        host->option_number(host, "system"), host->option_number(host, "rows")};
    bool is_drawn = false;
    LOCAL_NAMES(events);

    pair_add_events(&pair, diff->profile.filter.event, &events);
    page->text.failed |= events.failed;
    VEC_FOREACH (event, &events)
        is_drawn |= pair_draw(page, &pair, *event) != PAIR_NOT_COMPARED;
    return is_drawn;
}

static struct perfrig_error *draw_all(struct page *page, const struct diff *diff,
                                      const struct perfrig_results *results)
{
    const struct perfrig_host *host = diff->profile.host;
    bool is_drawn = false, is_of_file = results->baseline && !host->option(host, "baseline");
    LOCAL_BUFFER(notes);

    for (size_t i = 0; i < results->workload_count; i++) {
        const struct perfrig_workload *new = results->workloads[i];
        const struct perfrig_workload *old = partner_of(diff, results, new);

        if (old)
            is_drawn |=
                draw_pair(page, diff, old, new, is_of_file ? "the old results" : old->label);
    }
    TRY_ALLOC(host, !page->text.failed);
    if (is_alone(results))
        buffer_puts(&page->text, ALONE "\n");
    /* Old results may well lack profiles, and the sink then joined their table unasked. */
    if (!is_drawn && !is_alone(results) && !(is_of_file && page->text.length))
        return host->error(host, PERFRIG_UNAVAILABLE,
                           "sample the same event on both sides, as with -e cpu-clock:S",
                           "the two sides have no profile of %s in common",
                           diff->profile.filter.event ?: "an event");
    profile_add_gaps(&notes, &diff->profile, GAPS_TOLD);
    if (notes.length)
        page_gap(page);
    profile_draw_notes(&page->text, &page->output, &notes);
    return buffer_write(&page->text, host);
}

static struct perfrig_error *diff_end(void *self, const struct perfrig_results *results)
{
    const struct diff *diff = self;
    struct page page = {.output = *diff->profile.host->output->info(diff->profile.host)};
    struct perfrig_error *error = draw_all(&page, diff, results);

    buffer_free(&page.text);
    return error;
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_FOR_PEOPLE | PERFRIG_SINK_APPENDABLE,
    .needs = diff_needs,
    .begin = diff_begin,
    .begin_run = diff_begin_run,
    .samples = diff_samples,
    .end_run = diff_end_run,
    .end = diff_end,
};

PLUGIN_ENTRY(SINK, .name = "diff",
             .description = "functions by their change between two workloads or recordings",
             .options = options, .open = diff_open, .close = diff_close, .sink = &sink)
