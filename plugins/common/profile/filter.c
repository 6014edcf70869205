#include "common/profile/filter.h"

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

    bool is_match = !regexec(&filter->patterns[which], text, 0, NULL, 0);
    if ((verdict = pair_map_add(&filter->verdicts, (uintptr_t)text, which)))
        verdict->matches = is_match;
    return is_match;
}

bool profile_filter_takes(struct profile_filter *filter, const struct perfrig_sample *sample,
                          const char *comm, const struct perfrig_frame *frames, size_t count)
{
    if (filter->has_pid &&
        (!(sample->fields & PERFRIG_FIELD_TID) || (uint64_t)sample->pid != filter->pid))
        return false;
    if (!matches(filter, PATTERN_COMM, comm) ||
        !matches(filter, PATTERN_LIBRARY, frames[0].symbol->dso) ||
        !matches(filter, PATTERN_SYMBOL, frames[0].symbol->name))
        return false;
    for (size_t i = 0; i < count; i++)
        if (matches(filter, PATTERN_UNDER, frames[i].symbol->name))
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
