/* The start of a perf.data file, and the sections that it points to. */
#ifndef CORE_REPLAY_PERFDATA_HEADER_H
#define CORE_REPLAY_PERFDATA_HEADER_H

#include "replay/perfdata/description.h"
#include "replay/perfdata/input.h"

/* Where the records end. */
struct extent {
    uint64_t end;       /* UINT64_MAX where they run to the end of the input */
    bool is_unfinished; /* the recorder never wrote that down */
    bool is_pipe;       /* the pipe form, which text on standard error may have got into */
    bool lost_tables;   /* they were cut off, so the records must describe themselves */
};

/* Whether the input starts as perf.data of any version does. It uses no bytes up. */
struct perfrig_error *header_recognise(struct input *input, bool *is_recognised);
/*
 * Leaves the input at the first record. Where the records can be read although a feature section
 * cannot, that is no failure, and *damage says what is wrong.
 */
struct perfrig_error *header_read(struct input *input, struct description *description,
                                  struct extent *extent, struct perfrig_error **damage);

#endif
