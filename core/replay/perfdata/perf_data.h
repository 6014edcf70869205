/* Reads perf.data in its file, pipe and directory forms. */
#ifndef CORE_REPLAY_PERFDATA_PERF_DATA_H
#define CORE_REPLAY_PERFDATA_PERF_DATA_H

#include "replay/perfdata/description.h"
#include "replay/perfdata/input.h"

struct perf_data;

/* Whether a newly opened input is a directory, or starts as perf.data does. It uses no bytes up. */
struct perfrig_error *perf_data_recognise(struct input *input, bool *is_recording);

/* Reads what the recording says about itself, and takes over the input, also on failure. */
struct perfrig_error *perf_data_open(struct input *input, struct perf_data **data);
void perf_data_close(struct perf_data *data);

/* It lasts as long as the reader, and has its `recording` once that is started. */
const struct description *perf_data_description(const struct perf_data *data);

/*
 * Call it once, with enum perfrig_need bits, before reading on. The registry may be NULL. With one,
 * its backends name the events that the file does not, its notices get any warning, and no sink may
 * overwrite the recording.
 */
struct perfrig_error *perf_data_start(struct perf_data *data, struct registry *registry,
                                      uint32_t needs);
/* Makes the next walk, and the totals, those of one of the description's runs. */
struct perfrig_error *perf_data_choose_run(struct perf_data *data, const struct described_run *run);
/*
 * Gives `visit` each batch, until it returns false. Damage is PERFRIG_BAD_INPUT with its byte
 * offset, and comes after the last whole record.
 */
struct perfrig_error *perf_data_walk(struct perf_data *data, record_visit_fn visit, void *context);
/* In place of that for a file of counts: the next interval, or NULL and any damage at the end. */
struct perfrig_error *perf_data_next_interval(struct perf_data *data,
                                              const struct perfrig_interval **interval);
/* Has the function called before each read that may block, as that of a pipe does. */
void perf_data_before_wait(struct perf_data *data, void (*function)(void *context), void *context);
/* Gives the run the totals of what has been read so far. */
struct perfrig_error *perf_data_fill_run(struct perf_data *data, struct perfrig_run *run);

#endif
