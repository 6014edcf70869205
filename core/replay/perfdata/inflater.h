/* The one zstd stream that runs through a file's compressed records. A zeroed one is idle. */
#ifndef CORE_REPLAY_PERFDATA_INFLATER_H
#define CORE_REPLAY_PERFDATA_INFLATER_H

#include "base/error.h"
#include "replay/perfdata/zstd_module.h"

/* Past the allowance, a stream may not grow by more than the ratio. */
#define INFLATE_ALLOWANCE (64 << 20)
#define INFLATE_RATIO_LIMIT 1000

struct inflater {
    const struct zstd_module *module;
    void *stream;
    const uint8_t *input;
    size_t input_left;
    bool has_more; /* from the input so far */
    uint64_t total_in;
    uint64_t total_out;

    uint8_t *window;
    const uint8_t *next; /* the caller moves these two on as it uses the bytes */
    size_t available;
};

/* The bytes must last until has_more is false. */
struct perfrig_error *inflater_feed(struct inflater *inflater, const void *bytes, size_t size);
/* Adds to what is available, which must be less than a record's greatest size. */
struct perfrig_error *inflater_step(struct inflater *inflater);
/* Leaves it idle. */
void inflater_free(struct inflater *inflater);

#endif
