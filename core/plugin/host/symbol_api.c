/* The symbol service of sinks. */
#include "plugin/host/instance.h"
#include "symbols/symbols.h"

static struct symbols *symbols_of(const struct perfrig_host *host)
{
    return instance_of(host)->symbols;
}

static struct perfrig_error *not_asked_for(void)
{
    return error_remedy(error_new(PERFRIG_SYSTEM_ERROR, "it uses symbols without asking for them"),
                        "its needs callback must return PERFRIG_NEED_SYMBOLS");
}

static const char *comm(const struct perfrig_host *host, const struct perfrig_sample *sample)
{
    errno = 0;
    const char *name = symbols_of(host) ? symbols_comm(symbols_of(host), sample) : NULL;

    /* The sink cannot tell this from a task that has no name. */
    if (!name && errno == ENOMEM)
        notices_fail(instance_of(host)->services->notices, error_no_memory());
    return name;
}

static struct perfrig_error *leaf(const struct perfrig_host *host,
                                  const struct perfrig_sample *sample, struct perfrig_frame *frame)
{
    return symbols_of(host) ? symbols_leaf(symbols_of(host), sample, frame) : not_asked_for();
}

static struct perfrig_error *stack(const struct perfrig_host *host,
                                   const struct perfrig_sample *sample,
                                   const struct perfrig_frame **frames, size_t *count)
{
    return symbols_of(host) ? symbols_stack(symbols_of(host), sample, frames, count)
                            : not_asked_for();
}

static struct perfrig_error *source_line(const struct perfrig_host *host,
                                         const struct perfrig_frame *frame, const char **file,
                                         uint32_t *line)
{
    return symbols_of(host) ? symbols_source_line(symbols_of(host), frame, file, line)
                            : not_asked_for();
}

static struct perfrig_error *quick_stack(const struct perfrig_host *host,
                                         const struct perfrig_sample *sample,
                                         const struct perfrig_frame **frames, size_t *count,
                                         int *is_settled)
{
    TRY(symbols_of(host) ? symbols_quick_stack(symbols_of(host), sample, frames, count)
                         : not_asked_for());
    *is_settled = true;
    for (size_t i = 0; i < *count; i++)
        *is_settled &= !((*frames)[i].symbol->flags & PERFRIG_SYMBOL_PENDING);
    return NULL;
}

static struct perfrig_error *settle(const struct perfrig_host *host, struct perfrig_frame *frame)
{
    return symbols_of(host) ? symbols_settle(symbols_of(host), frame) : not_asked_for();
}

static struct perfrig_error *locations(const struct perfrig_host *host,
                                       const struct perfrig_frame *frame,
                                       const struct perfrig_location **found, size_t *count)
{
    return symbols_of(host) ? symbols_locations(symbols_of(host), frame, found, count)
                            : not_asked_for();
}

static struct perfrig_error *bounds(const struct perfrig_host *host,
                                    const struct perfrig_frame *frame, uint64_t *start,
                                    uint64_t *size)
{
    return symbols_of(host) ? symbols_bounds(symbols_of(host), frame, start, size)
                            : not_asked_for();
}

static struct perfrig_error *code(const struct perfrig_host *host,
                                  const struct perfrig_frame *frame, const void **bytes,
                                  uint32_t *machine)
{
    return symbols_of(host) ? symbols_code(symbols_of(host), frame, bytes, machine)
                            : not_asked_for();
}

const struct perfrig_symbol_api host_symbol_api = {
    .size = sizeof(host_symbol_api),
    .comm = comm,
    .leaf = leaf,
    .stack = stack,
    .source_line = source_line,
    .quick_stack = quick_stack,
    .settle = settle,
    .locations = locations,
    .bounds = bounds,
    .code = code,
};
