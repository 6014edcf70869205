/* One record, after an attr and a byte of options. What decodes must survive encoding. */
#include "records/decode.h"

#define ATTR_SIZE 104

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Returns the size of the record as it is encoded again; 0 if it is refused. */
static size_t recode(const struct layout *layout, const uint8_t *bytes, uint8_t *encoded)
{
    struct record_header header = record_header_at(bytes, layout->is_swapped);
    /* Exact sizes, so that the sanitizer sees any overrun. */
    AUTO_FREE uint64_t *scratch = malloc(DECODE_SCRATCH_WORDS(header.size) * 8 + 1);
    AUTO_FREE uint8_t *copy = malloc(header.size);
    struct perfrig_data_source words;
    struct perfrig_sample sample;
    struct perfrig_record record;
    struct sample_digest digest;

    if (!scratch || !copy)
        abort();
    memcpy(copy, bytes, header.size);
    layout_peek_time(layout, copy);
    if (header.type != PERFRIG_RECORD_SAMPLE)
        return decode_record(layout, copy, &(uint64_t *){scratch}, &record)
                   ? encode_record(layout->attr, layout->is_swapped, &record, encoded, UINT16_MAX)
                   : 0;

    bool is_sound = digest_sample(layout, copy, header.size, scratch, &digest);
    if (is_sound != decode_sample(layout, copy, &(uint64_t *){scratch}, &sample))
        abort();
    if (!is_sound)
        return 0;
    describe_data_source(sample.data_src, &words);
    return encode_sample(layout->attr, layout->is_swapped, &sample, encoded, UINT16_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static uint8_t first[UINT16_MAX], second[UINT16_MAX];
    struct perfrig_attr attr;

    if (size < ATTR_SIZE + 1 + RECORD_HEADER_SIZE)
        return 0;

    const uint8_t *record = bytes + ATTR_SIZE + 1;
    bool is_swapped = bytes[ATTR_SIZE] & 1;
    size_t record_size = record_header_at(record, is_swapped).size;
    if (record_size < RECORD_HEADER_SIZE || record_size > size - ATTR_SIZE - 1)
        return 0;
    decode_attr(bytes, ATTR_SIZE, is_swapped, &attr);

    struct layout layout = layout_of(&attr, bytes[ATTR_SIZE] & 2 ? "ppc64" : "x86_64", is_swapped);
    size_t first_size = recode(&layout, record, first);
    if (first_size && !recode(&layout, first, second))
        abort();
    return 0;
}
