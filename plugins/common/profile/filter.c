#include "common/profile/filter.h"

#include <errno.h>
#include <string.h>

struct verdict {
    struct pair_key key;
    bool matches;
};

struct perfrig_error *profile_filter_init(struct profile_filter *filter,
                                          const struct perfrig_host *host)
{
    static const char *const names[PATTERN_COUNT] = {"comm", "library", "symbol", "under"};

    filter->verdicts = PAIR_MAP_OF(struct verdict);
    filter->event = host->option(host, "event");
    filter->is_set = filter->has_pid = host->option(host, "pid");
    filter->pid = host->option_number(host, "pid");
    filter->workload = host->option(host, "workload");
    filter->has_span = host->option(host, "from") || host->option(host, "to");
    filter->from_ns = host->option_number(host, "from");
    filter->to_ns = host->option(host, "to") ? host->option_number(host, "to") : UINT64_MAX;
    if (filter->to_ns <= filter->from_ns)
        return host->error(host, PERFRIG_BAD_INPUT, "both count from the run's start",
                           "`to` is not after `from`");
    for (size_t i = 0; i < PATTERN_COUNT; i++) {
        const char *pattern = host->option(host, names[i]);
        char cause[128];

        if (!pattern)
            continue;

        int code = regcomp(&filter->patterns[i], pattern, REG_EXTENDED | REG_NOSUB);
        if (code == REG_ESPACE)
            return host->no_memory(host);
        if (code) {
            regerror(code, &filter->patterns[i], cause, sizeof(cause));
            return host->error(host, PERFRIG_BAD_INPUT,
                               "it is a regular expression: put \\ before any of ( [ { * + ?",
                               "%s = %s: %s", names[i], pattern, cause);
        }
        filter->is_set = filter->has_pattern[i] = true;
    }
    return NULL;
}

/* The host's texts keep their addresses, so each is matched once. */
static bool matches(struct profile_filter *filter, enum profile_pattern which, const char *text)
{
    if (!filter->has_pattern[which] || !text)
        return !filter->has_pattern[which];

    struct verdict *verdict = pair_map_find(&filter->verdicts, (uintptr_t)text, which);
    if (verdict)
        return verdict->matches;

    /* glibc's regexec says "no match" when memory runs out. */
    errno = 0;
    bool is_match = !regexec(&filter->patterns[which], text, 0, NULL, 0);
    filter->failed |= !is_match && errno == ENOMEM;
    if ((verdict = pair_map_add(&filter->verdicts, (uintptr_t)text, which)))
        verdict->matches = is_match;
    return is_match;
}

bool profile_filter_matches_symbol(struct profile_filter *filter, enum profile_pattern which,
                                   const struct perfrig_symbol *symbol)
{
    return matches(filter, which, symbol->name) || ((symbol->flags & PERFRIG_SYMBOL_OVERLOADED) &&
                                                    matches(filter, which, symbol->signature));
}

bool profile_filter_takes_workload(const struct profile_filter *filter, const char *label)
{
    size_t length = filter->workload ? strlen(filter->workload) : 0;

    return !filter->workload ||
           (!strncmp(label, filter->workload, length) && (!label[length] || label[length] == '['));
}

/* A sample lies in the function that holds its code, and in those that were inlined there. */
static bool is_in_symbol(struct profile_filter *filter, const struct perfrig_frame *frame)
{
    while (!profile_filter_matches_symbol(filter, PATTERN_SYMBOL, frame->symbol))
        if (!(frame++->symbol->flags & PERFRIG_SYMBOL_INLINED))
            return false;
    return true;
}

bool profile_filter_takes(struct profile_filter *filter, const struct perfrig_sample *sample,
                          const char *comm, const struct perfrig_frame *frames, size_t count)
{
    if (filter->has_pid &&
        (!(sample->fields & PERFRIG_FIELD_TID) || (uint64_t)sample->pid != filter->pid))
        return false;
    if (!matches(filter, PATTERN_COMM, comm) ||
        !matches(filter, PATTERN_LIBRARY, frames[0].symbol->dso) ||
        !(filter->keeps_other_symbols || is_in_symbol(filter, frames)))
        return false;
    for (size_t i = 0; i < count; i++)
        if (profile_filter_matches_symbol(filter, PATTERN_UNDER, frames[i].symbol))
            return true;
    return false;
}

void profile_filter_free(struct profile_filter *filter)
{
    for (size_t i = 0; i < PATTERN_COUNT; i++)
        if (filter->has_pattern[i])
            regfree(&filter->patterns[i]);
    pair_map_free(&filter->verdicts);
}
