/* The feature sections of the file. */
#ifndef SINK_PERFDATA_SECTIONS_H
#define SINK_PERFDATA_SECTIONS_H

#include "events.h"

/* A section that is empty is left out of the file. Zeroed, all are. */
struct sections {
    struct buffer of[FEATURE_LIMIT];
};

void sections_describe_origin(struct sections *sections, const struct perfrig_results *results);
/* Keeps the first build ids and tracepoint formats that it is given. */
void sections_describe_recording(struct sections *sections,
                                 const struct perfrig_recording *recording);
/* Replaces what it said before. */
void sections_describe_events(struct sections *sections, const struct perfrig_host *host,
                              const struct file_events *events);
/* Whether memory ran out at any point. */
bool sections_have_failed(const struct sections *sections);
void sections_free(struct sections *sections);

#endif
