#include "stream/outlet.h"

void outlet_close(struct outlet *outlet)
{
    if (outlet->sink)
        sink_close(outlet->sink);
    outlet->sink = NULL;
    outlet->has_begun = false;
}

void outlet_fail(struct outlet *outlet, struct perfrig_error *error)
{
    if (!error)
        return;
    notices_fail(outlet->notices, error);
    outlet->has_failed = true;
    outlet_close(outlet);
}

void outlet_settle(struct outlet *outlet, struct perfrig_error *returned)
{
    outlet_fail(outlet, sink_outcome(outlet->sink, returned));
}

struct perfrig_error *outlet_begin(struct outlet *outlet, const struct perfrig_results *results)
{
    struct sink *sink = outlet->sink;
    struct perfrig_error *error =
        sink_outcome(sink, sink->calls.begin ? sink->calls.begin(sink->self, results) : NULL);

    outlet->has_begun = !error;
    if (error && error->status != PERFRIG_SYSTEM_ERROR)
        return error;
    outlet_fail(outlet, error);
    return NULL;
}

bool outlet_needs(const struct outlet *outlet, uint32_t need)
{
    return outlet->sink && !outlet->is_raw && outlet->sink->needs & need;
}

void outlet_flush(struct outlet *outlet)
{
    if (outlet->has_begun && outlet->sink->calls.flags & PERFRIG_SINK_STREAM)
        outlet_fail(outlet, sink_flush(outlet->sink));
}

void outlet_end(struct outlet *outlet, const struct perfrig_results *results)
{
    OUTLET_CALL(outlet, end, results);
    if (outlet->has_begun)
        outlet_fail(outlet, sink_finish_output(outlet->sink));
    outlet_close(outlet);
}
