#include "plugin/sink.h"

#include "plugin/host/host.h"
#include "plugin/output/output.h"
#include "plugin/output/path_codes.h"

#define KNOWN_NEEDS (2 * PERFRIG_NEED_WAITS - 1)

static struct perfrig_error *named(const struct sink *sink, struct perfrig_error *error)
{
    return error_context(error, "sink '%s'", sink->section->name);
}

static struct perfrig_error *take_needs(struct sink *sink)
{
    sink->needs = sink->calls.needs ? sink->calls.needs(sink->self) : 0;
    if (sink->needs & ~KNOWN_NEEDS)
        return plugin_refusal("it needs something that this perfrig lacks (%#x)",
                              sink->needs & ~KNOWN_NEEDS);
    if (sink->needs & PERFRIG_NEED_RAW) {
        /* With only one of the two ways in, it would miss some runs without a word. */
        if (!sink->calls.raw || !sink->calls.samples)
            return plugin_refusal("it asks for raw records, but lacks the callback '%s'",
                                  sink->calls.raw ? "samples" : "raw");
        sink->needs |= PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS;
    }
    /* Names can only be asked of decoded samples. */
    if (sink->needs & PERFRIG_NEED_SYMBOLS)
        sink->needs = (sink->needs | PERFRIG_NEED_TIME_ORDER) & ~(uint32_t)PERFRIG_NEED_RAW;
    return NULL;
}

static struct perfrig_error *prepare(struct sink *sink)
{
    sink->calls = sink->instance->plugin.sink;
    sink->pattern = sink->section->path ?: sink->calls.default_path;
    if (sink->pattern)
        TRY(path_codes_check(sink->pattern));
    if (sink->section->append && !(sink->calls.flags & PERFRIG_SINK_APPENDABLE))
        return error_remedy(error_new(PERFRIG_BAD_INPUT, "its format cannot be appended to"),
                            "put %%t in the path, for a new file each time");
    TRY(instance_open(sink->instance));
    sink->self = sink->instance->self;
    return take_needs(sink);
}

struct perfrig_error *sink_open(struct sink *sink)
{
    const struct job_plugin *section = sink->section;
    struct registry *registry = sink->registry;
    const char *path;
    struct perfrig_error *error =
        search_require(&registry->search, PERFRIG_PLUGIN_SINK, section->type ?: section->name, &path)
        ?: instance_new(&registry->services, PERFRIG_PLUGIN_SINK, path, section, &sink->instance)
        ?: named(sink, prepare(sink));

    if (error)
        sink_close(sink);
    return error_at(error, section->place);
}

void sink_close(struct sink *sink)
{
    instance_free(sink->instance);
    sink->instance = NULL;
    sink->has_destination = sink->has_begun = false;
}

bool sink_needs(const struct sink *sink, uint32_t need)
{
    return sink->instance && !sink->is_raw && sink->needs & need;
}

void sink_fail(struct sink *sink, struct perfrig_error *error)
{
    if (!error)
        return;
    notices_fail(sink->registry->services.notices, error);
    sink->has_failed = true;
    sink_close(sink);
}

struct perfrig_error *sink_outcome(const struct sink *sink, struct perfrig_error *returned)
{
    return named(sink, error_worst(output_failure(sink->instance->output), returned));
}

struct perfrig_error *sink_start_output(struct sink *sink, struct symbols *symbols)
{
    const struct perfrig_host *host = &sink->instance->host;

    if (symbols && (sink->needs & (PERFRIG_NEED_SYMBOLS | PERFRIG_NEED_PROFILES))) {
        sink->instance->symbols = symbols;
        TRY(named(sink, symbols_configure(symbols, host->option(host, "symfs"),
                                          host->option(host, "kallsyms"),
                                          host->option_number(host, "debuginfod"))));
    }

    struct perfrig_error *error =
        output_start(sink->instance->output, &sink->destination,
                     sink->calls.flags & PERFRIG_SINK_STREAM, sink->section->append);
    return error_at(named(sink, error), sink->section->place);
}

struct perfrig_error *sink_begin(struct sink *sink, const struct perfrig_results *results)
{
    struct perfrig_error *error =
        sink_outcome(sink, sink->calls.begin ? sink->calls.begin(sink->self, results) : NULL);

    sink->has_begun = !error;
    if (error && error->status != PERFRIG_SYSTEM_ERROR)
        return error;
    sink_fail(sink, error);
    return NULL;
}

void sink_flush(struct sink *sink)
{
    if (sink->has_begun && sink->calls.flags & PERFRIG_SINK_STREAM) {
        output_flush(sink->instance->output);
        sink_fail(sink, sink_outcome(sink, NULL));
    }
}

void sink_end(struct sink *sink, const struct perfrig_results *results)
{
    SINK_CALL(sink, end, results);
    if (sink->has_begun)
        sink_fail(sink, named(sink, output_finish(sink->instance->output)));
    sink_close(sink);
}

void sink_spare_file(struct sink *sink)
{
    if (sink->instance && output_would_replace(sink->instance->output)) {
        notices_warn(sink->registry->services.notices, "%s was left as it was",
                     sink->destination.shown);
        sink_close(sink);
    }
}
