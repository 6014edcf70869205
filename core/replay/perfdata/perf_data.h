/* Reads perf.data in its file, pipe and directory forms. */
#ifndef CORE_REPLAY_PERFDATA_PERF_DATA_H
#define CORE_REPLAY_PERFDATA_PERF_DATA_H

#include "plugin/registry.h"
#include "replay/perfdata/input.h"
#include "stream/queue/queue.h"

struct perf_data;

/* Whether a newly opened input is a directory, or starts as perf.data does. It uses no bytes up. */
struct perfrig_error *perf_data_recognise(struct input *input, bool *is_recording);

/* Reads what the recording says about itself, and takes over the input, also on failure. */
struct perfrig_error *perf_data_open(struct input *input, struct perf_data **data);
void perf_data_close(struct perf_data *data);

/* These last as long as the reader. */
const struct perfrig_origin *perf_data_origin(const struct perf_data *data);
const struct perfrig_recording *
perf_data_recording(const struct perf_data *data); /* once started */
const char *perf_data_name(const struct perf_data *data);
const char *perf_data_command(const struct perf_data *data);
/* A file from `perf stat record` has intervals to read, in place of batches. */
bool perf_data_has_counts(const struct perf_data *data);

/*
 * Call it once, with enum perfrig_need bits, before reading on. The registry may be NULL. With one,
 * its backends name the events that the file does not, its notices get any warning, and no sink may
 * overwrite the recording.
 */
struct perfrig_error *perf_data_start(struct perf_data *data, struct registry *registry,
                                      uint32_t needs);
/*
 * Gives `visit` each batch, until it returns false. Damage is PERFRIG_BAD_INPUT with its byte
 * offset, and comes after the last whole record.
 */
struct perfrig_error *perf_data_walk(struct perf_data *data, record_visit_fn visit, void *context);
/* The next interval, which is NULL at the end, where any damage is returned. */
struct perfrig_error *perf_data_next_interval(struct perf_data *data,
                                              const struct perfrig_interval **interval);
/* Has the function called before each read that may block, as that of a pipe does. */
void perf_data_before_wait(struct perf_data *data, void (*function)(void *context), void *context);
/* Gives the run the totals of what has been read so far. */
struct perfrig_error *perf_data_fill_run(struct perf_data *data, struct perfrig_run *run);

#endif
