#include "replay/perfdata/zstd_module.h"

#include <errno.h>
#include <zstd.h>
#include <zstd_errors.h>

static void *open_stream(void)
{
    return ZSTD_createDStream();
}

static void close_stream(void *stream)
{
    ZSTD_freeDStream(stream);
}

static int inflate(void *stream, const void *input, size_t *input_size, void *output,
                   size_t *output_size, const char **reason)
{
    ZSTD_inBuffer in = {input, *input_size, 0};
    ZSTD_outBuffer out = {output, *output_size, 0};
    size_t result = ZSTD_decompressStream(stream, &out, &in);

    *input_size = in.pos;
    *output_size = out.pos;
    if (!ZSTD_isError(result))
        return 0;
    *reason = ZSTD_getErrorName(result);
    return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? ENOMEM : EINVAL;
}

__attribute__((visibility("default")))
const struct zstd_module perfrig_module = {open_stream, close_stream, inflate};
