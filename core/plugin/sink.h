/* One [sink] section, and the calls to its instance. */
#ifndef CORE_PLUGIN_SINK_H
#define CORE_PLUGIN_SINK_H

#include <perfrig/sink.h>

#include "plugin/output/destination.h"
#include "plugin/registry.h"
#include "symbols/symbols.h"

/* A failure goes to the notices once, and from then on every call does nothing. */
struct sink {
    struct registry *registry;
    const struct job_plugin *section;

    struct instance *instance; /* NULL after a failure, and between the files of dumps */
    struct perfrig_sink calls; /* zero where the plugin's table was shorter */
    void *self;
    uint32_t needs;
    const char *pattern; /* its path, with % codes; or NULL */
    struct destination destination;
    bool has_destination;
    bool has_begun;
    bool has_failed;

    bool is_per_dump; /* it has an instance and a file for each dump */
    bool is_raw;      /* in this run, it gets bytes in place of samples and records */
};
typedef VEC(struct sink) sink_list;

/* Given the first two members: loads the plugin and checks its options. No file is touched yet. */
struct perfrig_error *sink_open(struct sink *sink);
/* Discards a document that was not finished. */
void sink_close(struct sink *sink);
bool sink_needs(const struct sink *sink, uint32_t need);

/* Opens its destination. The symbols, which may be NULL, must outlive the instance. */
struct perfrig_error *sink_start_output(struct sink *sink, struct symbols *symbols);
/* Gives back only a sink's refusal of the job. */
struct perfrig_error *sink_begin(struct sink *sink, const struct perfrig_results *results);
/* Makes what a stream sink has written so far readable. */
void sink_flush(struct sink *sink);
/* Calls end, puts a document in its place and closes the instance. */
void sink_end(struct sink *sink, const struct perfrig_results *results);
/* Closes it, with a warning, if its end would replace what an earlier job wrote. */
void sink_spare_file(struct sink *sink);

/* Takes an error, or NULL. */
void sink_fail(struct sink *sink, struct perfrig_error *error);
/* Adds any failed write, and the sink's name, to what a callback returned. */
struct perfrig_error *sink_outcome(const struct sink *sink, struct perfrig_error *returned);

#define SINK_CALL(sink, callback, ...)                                                             \
    do {                                                                                           \
        if ((sink)->has_begun && (sink)->calls.callback)                                           \
            sink_fail(sink,                                                                        \
                      sink_outcome(sink, (sink)->calls.callback((sink)->self, ##__VA_ARGS__)));    \
    } while (0)

#endif
