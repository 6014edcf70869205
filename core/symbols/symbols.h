/* Follows a recording's tasks and mappings, and names the addresses in its samples. */
#ifndef CORE_SYMBOLS_SYMBOLS_H
#define CORE_SYMBOLS_SYMBOLS_H

#include <perfrig/record.h>
#include <perfrig/results.h>
#include <perfrig/symbols.h>

#include "base/notices.h"

/* One thread at a time may use it. No file is read until a sample needs it. */
struct symbols;

/* The notices, which may be NULL, are told of files that could not be read or fetched. */
struct perfrig_error *symbols_open(struct notices *notices, struct symbols **symbols);
void symbols_close(struct symbols *symbols);
/* The options of PERFRIG_SYMBOL_OPTIONS, the paths perhaps NULL. They may not contradict earlier
 * ones. */
struct perfrig_error *symbols_configure(struct symbols *symbols, const char *symfs,
                                        const char *kallsyms, bool uses_debuginfod);

/* Forgets the last run's tasks, but not its files. recording may be NULL. Neither is kept. */
struct perfrig_error *symbols_begin_run(struct symbols *symbols,
                                        const struct perfrig_recording *recording,
                                        const struct perfrig_origin *origin);
/* Every record, in time order: after the samples before it have been looked up. */
struct perfrig_error *symbols_take_record(struct symbols *symbols,
                                          const struct perfrig_record *record);

/* Every batch of samples, once the sinks have had it. It counts the stacks that were cut short. */
struct perfrig_error *symbols_end_batch(struct symbols *symbols,
                                        const struct perfrig_sample *const *samples, size_t count);
/* Puts their number into the totals, and tells how to get whole ones. */
void symbols_end_run(struct symbols *symbols, struct perfrig_sample_totals *totals,
                     struct notices *notices);

/* The build id of the kernel that is running; its length is 0 if it has none. */
struct perfrig_error *symbols_running_kernel(struct perfrig_build_id *id);

/* Whether frame pointers give that program stacks as whole as unwinding would. */
struct perfrig_error *symbols_suit_frame_pointers(const char *program, bool *suit);

/* These are the calls of struct perfrig_symbol_api. */
const char *symbols_comm(struct symbols *symbols, const struct perfrig_sample *sample);
struct perfrig_error *symbols_leaf(struct symbols *symbols, const struct perfrig_sample *sample,
                                   struct perfrig_frame *frame);
struct perfrig_error *symbols_stack(struct symbols *symbols, const struct perfrig_sample *sample,
                                    const struct perfrig_frame **frames, size_t *count);
struct perfrig_error *symbols_quick_stack(struct symbols *symbols,
                                          const struct perfrig_sample *sample,
                                          const struct perfrig_frame **frames, size_t *count);
struct perfrig_error *symbols_source_line(struct symbols *symbols,
                                          const struct perfrig_frame *frame, const char **file,
                                          uint32_t *line);
struct perfrig_error *symbols_settle(struct symbols *symbols, struct perfrig_frame *frame);
struct perfrig_error *symbols_locations(struct symbols *symbols, const struct perfrig_frame *frame,
                                        const struct perfrig_location **locations, size_t *count);
struct perfrig_error *symbols_bounds(struct symbols *symbols, const struct perfrig_frame *frame,
                                     uint64_t *start, uint64_t *size);
struct perfrig_error *symbols_code(struct symbols *symbols, const struct perfrig_frame *frame,
                                   const void **bytes, uint32_t *machine);

#endif
