/* A perfrig sink that prints a line for each count of each run. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include <perfrig/sink.h>

/* All state lives here, since a job can make several instances. */
struct sink {
    const struct perfrig_host *host;
    const char *separator;
};

static struct perfrig_error *open_sink(const struct perfrig_host *host, void **self)
{
    struct sink *sink = calloc(1, sizeof(*sink));

    if (!sink)
        return host->no_memory(host);
    sink->host = host;
    sink->separator = host->option(host, "separator");
    *self = sink;
    return NULL;
}

/* Names are users' text, and may hold anything. */
static void put_text(const struct sink *sink, const char *text, const char *after)
{
    const struct perfrig_host *host = sink->host;

    for (; *text; text++)
        host->output->write(host, iscntrl((unsigned char)*text) ? "?" : text, 1);
    host->output->print(host, "%s", after);
}

/* The host owns the output file, and reports any write that fails. */
static struct perfrig_error *end_run(void *self, const struct perfrig_run *run)
{
    const struct sink *sink = self;
    const struct perfrig_host *host = sink->host;

    for (size_t i = 0; i < run->count_count; i++) {
        const struct perfrig_count *count = run->counts[i];

        put_text(sink, count->name, sink->separator);
        put_text(sink, count->scope, sink->separator);
        if (isnan(count->value))
            put_text(sink, count->reason, "\n");
        else if (count->flags & PERFRIG_COUNT_INTEGER)
            host->output->print(host, "%" PRIu64 "\n", count->integer);
        else
            host->output->print(host, "%.17g\n", count->value);
    }
    return NULL;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_option options[] = {
        {.name = "separator", .help = "what stands between the columns", .fallback = " "},
        {0},
    };
    static const struct perfrig_sink sink = {
        .size = sizeof(sink),
        .flags = PERFRIG_SINK_APPENDABLE,
        .end_run = end_run,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_SINK),
        .name = "@NAME@",
        .version = "0.1.0",
        .description = "a line for each count",
        .options = options,
        .open = open_sink,
        .close = free,
        .sink = &sink,
    };

    return &plugin;
}
