#include "base/cpuset.h"

#include <ctype.h>
#include <string.h>

static bool parse_cpu(const char **cursor, unsigned long *cpu)
{
    char *end;

    *cursor += strspn(*cursor, " \t");
    if (!isdigit((unsigned char)**cursor))
        return false;
    *cpu = strtoul(*cursor, &end, 10);
    *cursor = end + strspn(end, " \t\n");
    return true;
}

static bool parse_range(const char **cursor, unsigned long *first, unsigned long *last)
{
    if (!parse_cpu(cursor, first))
        return false;
    *last = *first;
    if (**cursor != '-')
        return true;
    ++*cursor;
    return parse_cpu(cursor, last) && *last >= *first;
}

struct perfrig_error *cpuset_parse(const char *text, struct cpuset *set)
{
    const char *cursor = text + strspn(text, " \t\n");
    unsigned long first, last;

    *set = (struct cpuset){0};
    for (bool more = *cursor; more; more = *cursor++) {
        if (!parse_range(&cursor, &first, &last) || (*cursor && *cursor != ','))
            return error_remedy(error_new(PERFRIG_BAD_INPUT, "'%s' is not a list of CPUs", text),
                                "write numbers and rising ranges, such as 0-3,8");
        if (last >= CPUSET_LIMIT)
            return error_new(PERFRIG_BAD_INPUT, "'%s' goes past CPU %d, the highest supported",
                             text, CPUSET_LIMIT - 1);
        for (unsigned long cpu = first; cpu <= last; cpu++)
            cpuset_add(set, (int)cpu);
    }
    return NULL;
}

void cpuset_format(const struct cpuset *set, struct buffer *text)
{
    const char *separator = "";

    CPUSET_FOREACH (cpu, set) {
        if (!cpuset_has(set, cpu - 1))
            buffer_printf(text, "%s%d", separator, cpu);
        else if (!cpuset_has(set, cpu + 1))
            buffer_printf(text, "-%d", cpu);
        separator = ",";
    }
}

void cpuset_add(struct cpuset *set, int cpu)
{
    if (cpu >= 0 && cpu < CPUSET_LIMIT)
        set->words[cpu / 64] |= UINT64_C(1) << (cpu % 64);
}

bool cpuset_has(const struct cpuset *set, int cpu)
{
    return cpu >= 0 && cpu < CPUSET_LIMIT && (set->words[cpu / 64] >> (cpu % 64) & 1);
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        set->words[i] &= other->words[i];
}

bool cpuset_equal(const struct cpuset *a, const struct cpuset *b)
{
    return !memcmp(a, b, sizeof(*a));
}

size_t cpuset_count(const struct cpuset *set)
{
    size_t count = 0;

    for (size_t i = 0; i < ARRAY_LENGTH(set->words); i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

int cpuset_next(const struct cpuset *set, int after)
{
    for (int cpu = after + 1; cpu < CPUSET_LIMIT; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = set->words[cpu / 64] >> (cpu % 64);

        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
