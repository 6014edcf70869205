/* The record service: the encoder, and data_src in words. */
#include "plugin/host/instance.h"
#include "records/decode.h"

static void api_describe_data_source(const struct perfrig_host *host, uint64_t data_src,
                                     struct perfrig_data_source *words, size_t words_size)
{
    struct perfrig_data_source ours;

    (void)host;
    describe_data_source(data_src, &ours);
    plugin_copy_sized(words, words_size, &ours, sizeof(ours));
}

static size_t api_encode_sample(const struct perfrig_host *host, const struct perfrig_attr *attr,
                                const struct perfrig_sample *sample, size_t sample_size,
                                void *bytes, size_t capacity)
{
    struct perfrig_sample ours;

    (void)host;
    plugin_copy_sized(&ours, sizeof(ours), sample, sample_size);
    return encode_sample(attr, false, &ours, bytes, capacity);
}

static size_t api_encode_record(const struct perfrig_host *host, const struct perfrig_attr *attr,
                                const struct perfrig_record *record, size_t record_size,
                                void *bytes, size_t capacity)
{
    struct perfrig_record ours;

    (void)host;
    plugin_copy_sized(&ours, sizeof(ours), record, record_size);
    return encode_record(attr, false, &ours, bytes, capacity);
}

static size_t api_encode_attr(const struct perfrig_host *host, const struct perfrig_attr *attr,
                              void *bytes, size_t capacity)
{
    (void)host;
    return encode_attr(attr, false, bytes, capacity);
}

const struct perfrig_record_api host_record_api = {
    .size = sizeof(host_record_api),
    .describe_data_source = api_describe_data_source,
    .encode_sample = api_encode_sample,
    .encode_record = api_encode_record,
    .encode_attr = api_encode_attr,
};
