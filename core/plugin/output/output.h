/* A sink's buffered output. The first failure is kept, and later writes do nothing. */
#ifndef CORE_PLUGIN_OUTPUT_H
#define CORE_PLUGIN_OUTPUT_H

#include <perfrig/sink.h>

#include "plugin/output/destination.h"
#include "plugin/services.h"

struct output;

struct output *output_new(const struct services *services);
/* Discards a document that was not finished. */
void output_free(struct output *output);

/* The destination outlives the output. What it holds stays until there is something to write. */
struct perfrig_error *output_start(struct output *output, const struct destination *destination,
                                   bool is_stream, bool append);
/* After this it can be started again. */
struct perfrig_error *output_finish(struct output *output);
struct perfrig_error *output_failure(const struct output *output);
/* Whether finishing would replace a file that has something in it, and still is as it was. */
bool output_would_replace(const struct output *output);

/* These are the calls of struct perfrig_output_api, which describes them. */
const struct perfrig_output_info *output_info(struct output *output);
void output_write(struct output *output, const void *bytes, size_t size);
void output_print(struct output *output, const char *format, va_list args) PRINTF(2, 0);
void output_write_at(struct output *output, uint64_t offset, const void *bytes, size_t size);
void output_flush(struct output *output);
void output_publish(struct output *output);

#endif
