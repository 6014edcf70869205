/* Cache lines that threads take from each other. Loads and stores of all events count together. */
#ifndef SINK_MEMORY_SHARING_H
#define SINK_MEMORY_SHARING_H

#include "common/profile/profile.h"

/* sharing_init makes an empty one. */
struct sharing {
    struct pair_map lines;
    struct pair_map accessors;
    struct names workloads;
    uint64_t left_out; /* samples, once there were too many lines */
};

void sharing_init(struct sharing *sharing);
void sharing_free(struct sharing *sharing);
/* False without memory. A sample with no address or no data source is ignored. */
bool sharing_add(struct sharing *sharing, const struct perfrig_host *host, const char *workload,
                 const struct perfrig_sample *sample, const struct perfrig_frame *leaf);
/* Adds nothing if no line is contended. A limit of 0 shows all. */
void sharing_draw(const struct sharing *sharing, const struct perfrig_output_info *output,
                  uint64_t limit, struct buffer *text);

#endif
