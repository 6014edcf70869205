/* Reads perf.data with and without time order, which must give the same totals. */
#include <stdio.h>
#include <sys/mman.h>

#include "lib/file.h"
#include "records/decode.h"
#include "replay/perfdata/perf_data.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Encoding a batch reads all that it points to. */
static bool touch(void *delivered, const struct record_batch *batch)
{
    static uint8_t bytes[PERFRIG_RECORD_MAX_SIZE];

    *(uint64_t *)delivered += batch->sample_count;
    for (size_t i = 0; i < batch->sample_count; i++)
        encode_sample(batch->samples[i]->event->attr, false, batch->samples[i], bytes,
                      sizeof(bytes));
    for (size_t i = 0; i < batch->record_count; i++)
        encode_record(batch->records[i]->event->attr, false, batch->records[i], bytes,
                      sizeof(bytes));
    return true;
}

static uint64_t read_all(struct perf_data *data, uint32_t needs)
{
    struct perfrig_error *error = perf_data_start(data, NULL, needs);
    const struct perfrig_interval *interval = NULL;
    struct perfrig_run run = {0};
    uint64_t delivered = 0;

    if (error) {
        error_free(error);
        return 0;
    }
    if (perf_data_description(data)->has_counts) {
        while (!(error = perf_data_next_interval(data, &interval)) && interval)
            continue;
        error_free(error_worst(error, perf_data_fill_run(data, &run)));
        return 0;
    }
    error = perf_data_walk(data, touch, &delivered);
    error_free(error_worst(error, perf_data_fill_run(data, &run)));
    if (needs && delivered != run.samples->count)
        abort();
    return run.samples->count;
}

static uint64_t count_samples(const char *path, uint32_t needs)
{
    CLEANUP(input_close) struct input input = {0};
    struct perf_data *data = NULL;
    struct perfrig_error *error = input_open(&input, path) ?: perf_data_open(&input, &data);
    uint64_t count = error ? 0 : read_all(data, needs);

    error_free(error);
    perf_data_close(data);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const uint32_t all = PERFRIG_NEED_SAMPLES | PERFRIG_NEED_RECORDS;
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    char path[64];

    if (fd < 0 || file_write_all(fd, bytes, size))
        abort();
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);

    if (count_samples(path, size % 2 ? all : 0) !=
        count_samples(path, all | PERFRIG_NEED_TIME_ORDER))
        abort();
    return 0;
}
