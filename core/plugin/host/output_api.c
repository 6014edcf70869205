/* The output service of perfrig/sink.h. */
#include "plugin/host/instance.h"
#include "plugin/output/output.h"

static const struct perfrig_output_info *info(const struct perfrig_host *host)
{
    return output_info(instance_of(host)->output);
}

static void write_bytes(const struct perfrig_host *host, const void *bytes, size_t size)
{
    output_write(instance_of(host)->output, bytes, size);
}

static PRINTF(2, 3) void print(const struct perfrig_host *host, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    output_print(instance_of(host)->output, format, args);
    va_end(args);
}

static void write_at(const struct perfrig_host *host, uint64_t offset, const void *bytes,
                     size_t size)
{
    output_write_at(instance_of(host)->output, offset, bytes, size);
}

static void flush(const struct perfrig_host *host)
{
    output_flush(instance_of(host)->output);
}

static void publish(const struct perfrig_host *host)
{
    output_publish(instance_of(host)->output);
}

const struct perfrig_output_api host_output_api = {
    .size = sizeof(host_output_api),
    .info = info,
    .write = write_bytes,
    .print = print,
    .write_at = write_at,
    .flush = flush,
    .publish = publish,
};
