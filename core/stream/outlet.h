/* One [sink] section, and the calls to its instance. */
#ifndef CORE_STREAM_OUTLET_H
#define CORE_STREAM_OUTLET_H

#include "plugin/registry.h"

/* A failure is reported once, and from then on every call does nothing. */
struct outlet {
    const struct job_plugin *section;
    struct notices *notices;
    struct sink *sink; /* NULL after a failure, and between the files of dumps */
    bool has_failed;
    bool is_per_dump;
    bool has_begun;
    bool is_raw; /* in this run, it gets bytes in place of samples and records */
};

/* Takes an error, or NULL. */
void outlet_fail(struct outlet *outlet, struct perfrig_error *error);
/* Takes what a callback returned. */
void outlet_settle(struct outlet *outlet, struct perfrig_error *returned);

#define OUTLET_CALL(outlet, callback, ...)                                                         \
    do {                                                                                           \
        if ((outlet)->has_begun && (outlet)->sink->calls.callback)                                 \
            outlet_settle(outlet,                                                                  \
                          (outlet)->sink->calls.callback((outlet)->sink->self, ##__VA_ARGS__));    \
    } while (0)

/* Gives back only a sink's refusal of the job; other failures are settled. */
struct perfrig_error *outlet_begin(struct outlet *outlet, const struct perfrig_results *results);
bool outlet_needs(const struct outlet *outlet, uint32_t need);
/* Makes what a stream sink has written so far readable. */
void outlet_flush(struct outlet *outlet);
/* Calls end, finishes the output and closes the instance. */
void outlet_end(struct outlet *outlet, const struct perfrig_results *results);
void outlet_close(struct outlet *outlet);

#endif
