/* A streaming sink in C: a line for each sample, with its thread and function. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include <perfrig/sink.h>

struct where {
    const struct perfrig_host *host;
    uint64_t lines_left;
};

static struct perfrig_error *where_open(const struct perfrig_host *host, void **self)
{
    struct where *where = malloc(sizeof(*where));

    if (!where)
        return host->no_memory(host);
    where->host = host;
    where->lines_left = host->option_number(host, "limit");
    *self = where;
    return NULL;
}

static uint32_t where_needs(void *self)
{
    (void)self;
    return PERFRIG_NEED_SAMPLES | PERFRIG_NEED_SYMBOLS;
}

/* Names come from the measured program, and may hold anything. */
static void put_name(const struct perfrig_host *host, const char *name, char end)
{
    for (name = name ? name : "?"; *name; name++)
        host->output->write(host, iscntrl((unsigned char)*name) ? "?" : name, 1);
    host->output->write(host, &end, 1);
}

static struct perfrig_error *where_samples(void *self, const struct perfrig_sample *const *samples,
                                           size_t count)
{
    struct where *where = self;
    const struct perfrig_host *host = where->host;

    for (size_t i = 0; i < count && where->lines_left; i++, where->lines_left--) {
        struct perfrig_frame frame;
        struct perfrig_error *error = host->symbols->leaf(host, samples[i], &frame);

        if (error)
            return error;
        put_name(host, samples[i]->event->name, '\t');
        put_name(host, host->symbols->comm(host, samples[i]), '\t');
        put_name(host, frame.symbol->name, '\n');
    }
    host->output->flush(host);
    return NULL;
}

static struct perfrig_error *where_end_run(void *self, const struct perfrig_run *run)
{
    const struct perfrig_host *host = ((struct where *)self)->host;

    if (run->samples && run->samples->lost)
        host->output->print(host, "# %" PRIu64 " samples were lost\n", run->samples->lost);
    return NULL;
}

const struct perfrig_plugin *perfrig_plugin_entry(void)
{
    static const struct perfrig_option options[] = {
        {
            .name = "limit",
            .help = "the most samples to show",
            .fallback = "1000",
            .type = PERFRIG_OPTION_INTEGER,
        },
        {0},
    };
    static const struct perfrig_sink sink = {
        .size = sizeof(sink),
        .flags = PERFRIG_SINK_STREAM | PERFRIG_SINK_APPENDABLE,
        .needs = where_needs,
        .samples = where_samples,
        .end_run = where_end_run,
    };
    static const struct perfrig_plugin plugin = {
        PERFRIG_PLUGIN_HEAD(PERFRIG_PLUGIN_SINK),
        .name = "where",
        .version = "1.0.0",
        .description = "the event, thread and function of each sample",
        .options = options,
        .open = where_open,
        .close = free,
        .sink = &sink,
    };

    return &plugin;
}
