/* Prometheus metrics, in a file for node_exporter's textfile collector, or over HTTP. */
#include <stdlib.h>

#include "collector.h"
#include "common/entry.h"
#include "common/results/facts.h"
#include "common/try.h"
#include "server.h"

struct prometheus {
    const struct perfrig_host *host;
    struct address address; /* without text if it is not to listen */
    struct server *server;
    bool is_live;
    struct collector collector;
    struct buffer text;
};

static struct perfrig_error *prometheus_open(const struct perfrig_host *host, void **self)
{
    const char *listen = host->option(host, "listen");
    struct address address = {0};

    if (listen && *listen)
        TRY(address_parse(host, listen, &address));
    struct prometheus *sink = calloc(1, sizeof(*sink));
    TRY_ALLOC(host, sink);
    sink->host = host;
    sink->address = address;
    *self = sink;
    return NULL;
}

static void prometheus_close(void *self)
{
    struct prometheus *sink = self;

    server_stop(sink->server);
    collector_free(&sink->collector);
    buffer_free(&sink->text);
    free(sink);
}

/* So that losses show while a run goes on. */
static uint32_t prometheus_needs(void *self)
{
    (void)self;
    return PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS;
}

static struct perfrig_error *expose(struct prometheus *sink, bool is_last)
{
    const struct perfrig_host *host = sink->host;
    /* A pipe cannot take back what it was given, and a series may be in it only once. */
    bool is_written = is_last || host->output->info(host)->is_seekable;

    TRY_ALLOC(host, !sink->collector.series.failed);
    if (!sink->is_live && !is_last)
        return NULL;
    if (sink->is_live)
        collector_stamp(&sink->collector);
    buffer_clear(&sink->text);
    series_expose(&sink->collector.series, &sink->text);
    TRY_ALLOC(host, !sink->text.failed);
    if (is_written) {
        host->output->write(host, buffer_text(&sink->text), sink->text.length);
        host->output->publish(host);
    }
    if (sink->server)
        server_swap(sink->server, &sink->text);
    return NULL;
}

static struct perfrig_error *prometheus_begin(void *self, const struct perfrig_results *results)
{
    struct prometheus *sink = self;
    const struct perfrig_host *host = sink->host;

    sink->is_live = results->origin->is_live;
    if (!sink->address.text && host->output->info(host)->is_absent)
        return host->error(host, PERFRIG_BAD_INPUT,
                           "give it a path (-o prometheus:perfrig.prom, or - for standard "
                           "output), or a port such as listen = 9464",
                           "the metrics have nowhere to go");
    if (!sink->address.text)
        return NULL;
    if (!sink->is_live)
        return host->error(host, PERFRIG_BAD_INPUT, "give the sink a path instead",
                           "listen is only for a live run");
    if (!job_setting(results, "run", "interval"))
        host->warn(host, "without [run] interval, /metrics changes only when a run ends");
    return server_start(host, &sink->address, &sink->server);
}

static struct perfrig_error *prometheus_begin_run(void *self, const struct perfrig_run *run,
                                                  const struct perfrig_recording *recording)
{
    struct prometheus *sink = self;

    collector_begin_run(&sink->collector, run, recording && recording->event_count);
    return NULL;
}

static struct perfrig_error *prometheus_interval(void *self,
                                                 const struct perfrig_interval *interval)
{
    struct prometheus *sink = self;

    collector_interval(&sink->collector, interval);
    return expose(sink, false);
}

static struct perfrig_error *
prometheus_samples(void *self, const struct perfrig_sample *const *samples, size_t count)
{
    struct prometheus *sink = self;

    (void)samples;
    collector_samples(&sink->collector, count, 0, 0);
    return NULL;
}

static struct perfrig_error *
prometheus_records(void *self, const struct perfrig_record *const *records, size_t count)
{
    struct prometheus *sink = self;
    uint64_t lost = 0, throttled = 0;

    for (size_t i = 0; i < count; i++) {
        uint32_t type = records[i]->type;

        if (type == PERFRIG_RECORD_LOST || type == PERFRIG_RECORD_LOST_SAMPLES)
            lost += records[i]->as.lost.count;
        throttled += type == PERFRIG_RECORD_THROTTLE;
    }
    if (lost || throttled)
        collector_samples(&sink->collector, 0, lost, throttled);
    return NULL;
}

static struct perfrig_error *prometheus_end_run(void *self, const struct perfrig_run *run)
{
    struct prometheus *sink = self;

    collector_end_run(&sink->collector, run);
    return expose(sink, false);
}

static struct perfrig_error *prometheus_end(void *self, const struct perfrig_results *results)
{
    struct prometheus *sink = self;

    collector_checks(&sink->collector, results);
    return expose(sink, true);
}

static const struct perfrig_option options[] = {
    {
        .name = "listen",
        .help = "serve /metrics at PORT on loopback, or at ADDRESS:PORT",
    },
    {0},
};

static const struct perfrig_sink sink = {
    .size = sizeof(sink),
    .flags = PERFRIG_SINK_PATH_OPTIONAL,
    .needs = prometheus_needs,
    .begin = prometheus_begin,
    .begin_run = prometheus_begin_run,
    .interval = prometheus_interval,
    .samples = prometheus_samples,
    .records = prometheus_records,
    .end_run = prometheus_end_run,
    .end = prometheus_end,
};

PLUGIN_ENTRY(SINK, .name = "prometheus",
             .description = "cumulative metrics, as a textfile or served at /metrics",
             .options = options, .open = prometheus_open, .close = prometheus_close, .sink = &sink)
