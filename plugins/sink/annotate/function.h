/* A function's samples by address, and the two tables that show them. */
#ifndef SINK_ANNOTATE_FUNCTION_H
#define SINK_ANNOTATE_FUNCTION_H

#include "common/profile/profile.h"
#include "common/render/grid.h"

struct function {
    const struct perfrig_host *host;
    const struct profile_row *const *rows; /* by rising address; each has samples */
    size_t row_count;
    uint64_t start;
    uint64_t size; /* 0 if unknown */
    uint64_t weight;
    uint64_t samples;
};

static inline struct perfrig_frame function_frame(const struct function *function, uint64_t address)
{
    return (struct perfrig_frame){function->rows[0]->symbol, .dso_address = address};
}

/* Notes are lines that each end in a NUL. */
struct perfrig_error *lines_fill_grid(const struct function *function, struct grid *grid,
                                      struct buffer *notes);
struct perfrig_error *instructions_fill_grid(const struct function *function, struct grid *grid,
                                             struct buffer *notes);

#endif
