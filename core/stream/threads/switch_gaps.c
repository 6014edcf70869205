#include "stream/threads/switch_gaps.h"

#include <perfrig/sample.h>

/* How long starting or stopping is taken to last, where records do not name their CPU. */
#define EDGE_NS 2000000

bool switch_gaps_add_switch(struct switch_gaps *gaps, uint64_t fields, uint32_t cpu)
{
    struct recorded_cpu *recorded;

    gaps->cpu = fields & PERFRIG_FIELD_CPU ? (int32_t)cpu : -1;
    if (gaps->cpu < 0)
        return true;
    if (!(recorded = pair_map_get(&gaps->cpus, cpu, 0)))
        return false;
    recorded->switches++;
    gaps->are_certain |= recorded->has_stopped;
    return true;
}

void switch_gaps_add_missing(struct switch_gaps *gaps, bool has_come, int32_t last_cpu,
                             uint64_t time_ns)
{
    struct recorded_cpu *recorded =
        pair_map_find(&gaps->cpus, (uint32_t)(has_come ? last_cpu : gaps->cpu), 0);

    if (recorded && has_come && last_cpu != gaps->cpu)
        recorded->has_stopped = true;
    else if (recorded)
        gaps->are_certain |= has_come || recorded->switches > 1;
    else if (time_ns > EDGE_NS && !gaps->unexplained_ns)
        gaps->unexplained_ns = time_ns;
}

bool switch_gaps_matter(const struct switch_gaps *gaps, uint64_t length_ns)
{
    return gaps->are_certain ||
           (gaps->unexplained_ns && gaps->unexplained_ns + EDGE_NS < length_ns);
}

void switch_gaps_free(struct switch_gaps *gaps)
{
    pair_map_free(&gaps->cpus);
}
