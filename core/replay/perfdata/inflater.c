#include "replay/perfdata/inflater.h"

#include <errno.h>
#include <string.h>

#include "base/install.h"

#define WINDOW_SIZE (96 << 10)

struct perfrig_error *inflater_feed(struct inflater *inflater, const void *bytes, size_t size)
{
    if (!inflater->module) {
        const void *table;

        TRY(error_context(install_load_module("zstd", "libzstd-dev", &table),
                          "the recording is compressed"));
        inflater->module = table;
    }
    if (!inflater->stream)
        TRY_ALLOC(inflater->stream = inflater->module->open());
    if (!inflater->window)
        TRY_ALLOC(inflater->next = inflater->window = malloc(WINDOW_SIZE));
    inflater->input = bytes;
    inflater->input_left = size;
    inflater->has_more = size;
    return NULL;
}

struct perfrig_error *inflater_step(struct inflater *inflater)
{
    size_t room = WINDOW_SIZE - inflater->available;
    size_t taken = inflater->input_left, given = room;
    const char *reason = NULL;

    inflater->next = memmove(inflater->window, inflater->next, inflater->available);

    int code = inflater->module->inflate(inflater->stream, inflater->input, &taken,
                                         inflater->window + inflater->available, &given, &reason);
    TRY_ALLOC(code != ENOMEM);
    if (code)
        return error_new(PERFRIG_BAD_INPUT, "a compressed record cannot be read: %s", reason);
    inflater->input += taken;
    inflater->input_left -= taken;
    inflater->has_more = inflater->input_left || given == room;
    inflater->available += given;
    inflater->total_in += taken;
    inflater->total_out += given;
    if (inflater->total_out > INFLATE_ALLOWANCE + INFLATE_RATIO_LIMIT * inflater->total_in)
        return error_new(PERFRIG_BAD_INPUT,
                         "the compressed records expand more than %d times, which is the limit",
                         INFLATE_RATIO_LIMIT);
    return NULL;
}

void inflater_free(struct inflater *inflater)
{
    if (inflater->stream)
        inflater->module->close(inflater->stream);
    free(inflater->window);
    *inflater = (struct inflater){0};
}
