/* Which samples a profile takes. */
#ifndef COMMON_PROFILE_FILTER_H
#define COMMON_PROFILE_FILTER_H

#include <perfrig/sink.h>
#include <regex.h>

#include "lib/pair_map.h"

/* clang-format off */
#define PROFILE_OPTIONS_BUT_SYMBOL                                                                 \
    {.name = "inline", .help = "show functions that were inlined, where there is DWARF",           \
     .fallback = "yes", .type = PERFRIG_OPTION_BOOL},                                              \
    {.name = "event", .help = "only the samples of the event with this name"},                     \
    {.name = "workload", .help = "only the workload with this name or label"},                     \
    {.name = "from", .help = "only from this time on, after each run's start",                     \
     .type = PERFRIG_OPTION_DURATION},                                                             \
    {.name = "to", .help = "only before this time", .type = PERFRIG_OPTION_DURATION},              \
    {.name = "comm", .help = "only threads whose name matches this regular expression"},           \
    {.name = "library", .help = "only samples in a file whose path matches this"},                 \
    {.name = "under", .help = "only samples with a matching function anywhere in their stack"},    \
    {.name = "pid", .help = "only this process", .type = PERFRIG_OPTION_INTEGER}
#define PROFILE_OPTIONS                                                                            \
    {.name = "symbol", .help = "only samples in a function whose name matches this"},              \
    PROFILE_OPTIONS_BUT_SYMBOL
/* clang-format on */

enum profile_pattern {
    PATTERN_COMM,
    PATTERN_LIBRARY,
    PATTERN_SYMBOL,
    PATTERN_UNDER,
    PATTERN_COUNT
};

struct profile_filter {
    bool is_set; /* by a pattern or a process */
    bool keeps_other_symbols;
    const char *event;
    const char *workload;
    bool has_span;
    uint64_t from_ns;
    uint64_t to_ns;
    bool has_pid;
    uint64_t pid;
    bool has_pattern[PATTERN_COUNT];
    regex_t patterns[PATTERN_COUNT];
    struct pair_map verdicts;
    bool failed; /* for want of memory, so that no answer can be trusted */
};

struct perfrig_error *profile_filter_init(struct profile_filter *filter,
                                          const struct perfrig_host *host);
bool profile_filter_takes(struct profile_filter *filter, const struct perfrig_sample *sample,
                          const char *comm, const struct perfrig_frame *frames, size_t count);
/* True where there is no such pattern. */
bool profile_filter_matches_symbol(struct profile_filter *filter, enum profile_pattern which,
                                   const struct perfrig_symbol *symbol);
bool profile_filter_takes_workload(const struct profile_filter *filter, const char *label);
void profile_filter_free(struct profile_filter *filter);

#endif
