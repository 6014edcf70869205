/* How each family of memory controllers counts DRAM traffic. */
#ifndef PMU_IMC_FAMILIES_H
#define PMU_IMC_FAMILIES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LINE_BYTES 64
#define PART_LIMIT 2

enum direction {
    READS,
    WRITES,
    UNSPLIT, /* both in one count, where the hardware does not tell them apart */
    DIRECTIONS
};

/* Ends with a NULL vendor. */
struct cpu_range {
    const char *vendor;
    uint32_t family;
    uint32_t first_model;
    uint32_t last_model;
};

struct family {
    const char *how;
    const char *pmu;              /* covers its numbered instances; or a pattern */
    const char *event;            /* one that the PMU must publish, or NULL */
    const struct cpu_range *cpus; /* those that it must be among, or NULL */
    /* Terms whose counts, of one line each, add up to a direction's traffic. */
    const char *parts[DIRECTIONS][PART_LIMIT];
    const char *repeats; /* if the PMU has it: counts what was refused and so counted again */
    /* Where one PMU serves all channels: each part is counted once more for each, by event code. */
    struct {
        unsigned count;
        unsigned first_event;
        unsigned step;
    } channels;
    uint32_t width;            /* 0 where the kernel's 64-bit totals can be trusted */
    uint8_t bytes[DIRECTIONS]; /* of a count, where that is not a line */
    bool is_module;
    bool takes_no_groups;
};

/* Several can see the same traffic, so only the first that a machine has is used. */
extern const struct family families[];
extern const size_t family_count;

#endif
