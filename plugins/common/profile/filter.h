/* Which samples a profile takes. */
#ifndef COMMON_PROFILE_FILTER_H
#define COMMON_PROFILE_FILTER_H

#include <perfrig/sink.h>
#include <regex.h>

#include "lib/pair_map.h"

/* clang-format off */
#define PROFILE_FILTER_OPTIONS                                                                     \
    {.name = "event", .help = "only the samples of the event with this name"},                     \
    {.name = "comm", .help = "only threads whose name matches this regular expression"},           \
    {.name = "library", .help = "only samples in a file whose path matches this"},                 \
    {.name = "symbol", .help = "only samples in a function whose name matches this"},              \
    {.name = "under", .help = "only samples with a matching function anywhere in their stack"},    \
    {.name = "pid", .help = "only this process", .type = PERFRIG_OPTION_INTEGER}
/* clang-format on */

enum profile_pattern {
    PATTERN_COMM,
    PATTERN_LIBRARY,
    PATTERN_SYMBOL,
    PATTERN_UNDER,
    PATTERN_COUNT
};

struct profile_filter {
    bool is_set; /* by anything but the event */
    const char *event;
    bool has_pid;
    uint64_t pid;
    bool has_pattern[PATTERN_COUNT];
    regex_t patterns[PATTERN_COUNT];
    struct pair_map verdicts;
};

struct perfrig_error *profile_filter_init(struct profile_filter *filter,
                                          const struct perfrig_host *host);
bool profile_filter_takes(struct profile_filter *filter, const struct perfrig_sample *sample,
                          const char *comm, const struct perfrig_frame *frames, size_t count);
void profile_filter_free(struct profile_filter *filter);

#endif
