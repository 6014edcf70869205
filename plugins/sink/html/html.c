/* One page that needs nothing but itself. Only the profile's graphs are drawn in the browser. */
#include "assets.h"
#include "chart.h"
#include "common/entry.h"
#include "common/profile/sink.h"
#include "common/render/escape.h"
#include "common/results/overview.h"
#include "common/try.h"
#include "common/waits/report.h"
#include "sections.h"

static const struct perfrig_option options[] = {
    {.name = "title", .help = "the page's heading", .fallback = "perfrig report"},
    {.name = "by",
     .help = "what a row of hot spots stands for",
     .fallback = "symbol",
     .choices = PROFILE_BY_CHOICES,
     .type = PERFRIG_OPTION_CHOICE},
    {.name = "limit",
     .help = "the most rows of hot spots for an event; 0 for all",
     .fallback = "200",
     .type = PERFRIG_OPTION_INTEGER},
    {.name = "addresses",
     .help = "code with no name by address, or with no by library; unless given, by function",
     .type = PERFRIG_OPTION_BOOL},
    {.name = "system",
     .help = "in a table of changes, who is charged with the time of the C library and the kernel",
     .fallback = "caller",
     .choices = "caller|self",
     .type = PERFRIG_OPTION_CHOICE},
    PROFILE_OPTIONS,
    PERFRIG_SYMBOL_OPTIONS,
    PERFRIG_DEBUGINFOD_OPTION,
    {0},
};

static struct perfrig_error *add_stack(struct profile *profile, const struct profile_stack *stack)
{
    return slicer_add_stack(&CONTAINER_OF(profile, struct report, profile)->slicer, profile->host,
                            stack);
}

static struct perfrig_error *html_open(const struct perfrig_host *host, void **self)
{
    struct profile_settings settings = {
        .parts = PROFILE_ROWS | PROFILE_TREE | PROFILE_LATENCIES,
        .by = host->option_number(host, "by"),
        .unnamed = !host->option(host, "addresses")         ? UNNAMED_BY_FUNCTION
                   : host->option_number(host, "addresses") ? UNNAMED_BY_ADDRESS
                                                            : UNNAMED_BY_LIBRARY,
        .on_stack = add_stack,
    };

    return profile_sink_open(host, settings, sizeof(struct report), self);
}

static void html_close(void *self)
{
    struct report *report = self;

    if (report->time)
        waits_report_close(report->time);
    slicer_free(&report->slicer);
    if (report->sums.filter)
        profile_free(&report->sums_filter);
    run_sums_free(&report->sums);
    timeline_free(&report->timeline);
    names_free(&report->recordings);
    names_free(&report->workloads);
    profile_sink_close(self);
}

/* Workloads are compared by the run, and each run's time counts from its own start. */
static uint32_t html_needs(void *self)
{
    return profile_sink_needs_stacks(self) | PERFRIG_NEED_RUNS | PERFRIG_NEED_RECORDS;
}

static struct perfrig_error *html_begin(void *self, const struct perfrig_results *results)
{
    struct report *report = self;

    for (size_t i = 0; i < results->workload_count; i++)
        names_add(&report->workloads, results->workloads[i]->label);
    TRY_ALLOC(report->profile.host, !report->workloads.failed);
    TRY_ALLOC(report->profile.host, report->time = calloc(1, sizeof(*report->time)));
    TRY(waits_report_init(report->time, report->profile.host));
    report->timeline.names_workloads = results->workload_count > 1;
    if (results->compares_recordings) {
        report->sums.filter = &report->sums_filter;
        TRY(profile_init(&report->sums_filter, report->profile.host, (struct profile_settings){0}));
        /* It chooses among the new workloads, and must not hide their baselines. */
        report->sums_filter.filter.workload = NULL;
        run_sums_init(&report->sums, &report->sums_filter);
    }
    return profile_begin(self, results);
}

static struct perfrig_error *html_begin_run(void *self, const struct perfrig_run *run,
                                            const struct perfrig_recording *recording)
{
    struct report *report = self;

    if (recording && recording->path)
        TRY_ALLOC(report->profile.host, names_add(&report->recordings, recording->path) != NO_NAME);
    TRY_ALLOC(report->profile.host,
              timeline_begin_run(&report->timeline, run, workload_colour(report, run->workload)));
    TRY(profile_begin_run(&report->profile, run, recording));
    if (report->sums.filter)
        TRY(run_sums_begin_run(&report->sums, run, recording));
    if ((report->follows_time = tells_of_time(recording)))
        TRY(waits_report_begin_run(report->time, run, recording));
    return slicer_begin_run(&report->slicer, &report->profile);
}

static struct perfrig_error *html_samples(void *self, const struct perfrig_sample *const *samples,
                                          size_t count)
{
    struct report *report = self;

    if (report->sums.filter)
        TRY(run_sums_add(&report->sums, samples, count));
    if (!report->follows_time)
        return slicer_add(&report->slicer, &report->profile, samples, count);
    TRY(waits_report_samples(report->time, samples, count));
    /* The entries and returns of system calls have their tables, and make no profile. */
    for (size_t i = 0; i < count; i++)
        if (!strstr(samples[i]->event->name, "raw_syscalls:") ||
            (samples[i]->fields & PERFRIG_FIELD_CALLCHAIN))
            TRY(slicer_add(&report->slicer, &report->profile, samples + i, 1));
    return NULL;
}

static struct perfrig_error *html_records(void *self, const struct perfrig_record *const *records,
                                          size_t count)
{
    struct report *report = self;

    return report->follows_time ? waits_report_records(report->time, records, count) : NULL;
}

static struct perfrig_error *html_end_run(void *self, const struct perfrig_run *run)
{
    struct report *report = self;

    if (report->follows_time)
        TRY(waits_report_end_run(report->time, run));
    if (report->sums.filter)
        TRY(run_sums_end_run(&report->sums, run));
    return profile_end_run(&report->profile, run);
}

static struct perfrig_error *html_interval(void *self, const struct perfrig_interval *interval)
{
    struct report *report = self;

    TRY_ALLOC(report->profile.host, timeline_add(&report->timeline, interval));
    return NULL;
}

static void draw_summary(struct page *page, const struct report *report)
{
    overview_title(page, report->results);
    overview_warnings(page, report->results);
    overview_figures(page, report->results);
    explain_summed_time(page, report);
    overview_ranks(page, report->results);

    bool is_several = report->results->workload_count > 1;
    buffer_puts(&page->text, is_several ? "<div class=\"samples\">" : "");
    overview_samples(page, report->results);
    buffer_puts(&page->text, is_several ? "</div>" : "");
}

/* The answer comes first, and then what it rests on. */
static const struct section {
    const char *name;
    void (*draw)(struct page *page, const struct report *report); /* NULL for the profiles */
} sections[] = {
    /* clang-format off */
    {"Verdict", draw_verdict},
    {"Checks", draw_checks},
    {"Changes", draw_changes},
    {"Why", draw_why},
    {"Sweep", draw_sweeps},
    {"Summary", draw_summary},
    {"Profile", NULL},
    {"Waits", draw_all_waits},
    {"Syscalls", draw_all_syscalls},
    {"Latency", draw_regions},
    {"Repeats", draw_repeats},
    {"Intervals", draw_plots},
    {"Machine", draw_machine},
    {"Job", draw_job},
    /* clang-format on */
};

/* A section with nothing in it is taken back. */
static struct perfrig_error *add_section(struct page *page, struct buffer *links,
                                         const struct report *report, const struct section *section)
{
    size_t before = page->text.length;

    buffer_printf(&page->text, "<section id=\"%s\"><h2>%s</h2>\n\n", section->name, section->name);

    size_t opened = page->text.length;
    if (section->draw)
        section->draw(page, report);
    else
        TRY(draw_profiles(page, report));
    if (page->text.length == opened) {
        buffer_set_length(&page->text, before);
        return NULL;
    }
    buffer_puts(&page->text, "</section>\n");
    buffer_printf(links, "<a href=\"#%s\">%s</a>", section->name, section->name);
    return NULL;
}

static void add_head(struct buffer *text, const struct report *report, const char *title)
{
    buffer_puts(text, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:\">\n"
                      "<link rel=\"icon\" href=\"data:,\"><title>");
    escape_xml(text, title);
    buffer_puts(text, "</title>\n<style>\n" PAGE_CSS);
    buffer_puts(text, report->profile.series ? EXPLORER_CSS : "");
    buffer_puts(text, "</style></head>\n<body><header>");
    add_element(text, "h1", "plain", title);
    if (report->recordings.count == 1)
        add_element(text, "code", "source dim", basename(names_at(&report->recordings, 0)));
}

static struct perfrig_error *html_end(void *self, const struct perfrig_results *results)
{
    struct report *report = self;
    const struct perfrig_host *host = report->profile.host;
    struct page page = {.is_html = true};
    struct perfrig_error *error = NULL;
    LOCAL_BUFFER(head);

    report->results = results;
    add_head(&head, report, host->option(host, "title"));
    add_badges(&head, results);
    buffer_puts(&head, "<nav>");
    for (size_t i = 0; !error && i < ARRAY_LENGTH(sections); i++)
        error = add_section(&page, &head, report, &sections[i]);
    buffer_puts(&head, "</nav><button id=\"theme\">Light / dark</button></header>\n<main>\n");
    buffer_puts(&page.text, "</main>\n<script>\n\"use strict\";\n" PAGE_JS);
    buffer_puts(&page.text, report->profile.series ? EXPLORER_JS : "");
    buffer_puts(&page.text, "</script></body></html>\n");
    if (!error)
        error = buffer_write(&head, host);
    if (!error)
        error = buffer_write(&page.text, host);
    buffer_free(&page.text);
    return error;
}

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .needs = html_needs,
    .begin = html_begin,
    .begin_run = html_begin_run,
    .interval = html_interval,
    .samples = html_samples,
    .records = html_records,
    .end_run = html_end_run,
    .end = html_end,
};

PLUGIN_ENTRY(
    SINK, .name = "html",
    .description = "one offline page: checks, repeats, intervals, flame graph and hot spots",
    .options = options, .open = html_open, .close = html_close, .sink = &sink)
