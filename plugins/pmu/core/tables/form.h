/*
 * The compiled form of one CPU's vendor tables. It is made to be searched where it lies.
 *
 * After TABLE_HEADER come the rows, sorted by kind and then by name in any letter case, and then
 * TABLE_TRAILER. A row is the texts of a struct table_row, each ended by a NUL, and a newline.
 */
#ifndef PMU_CORE_TABLES_FORM_H
#define PMU_CORE_TABLES_FORM_H

#include <string.h>

#include "lib/buffer.h"

#define TABLE_HEADER "perfrig table 1\n"
#define TABLE_TRAILER "end\n"
#define TABLE_SUFFIX ".table"
/* The table of the units that belong to a chip, whatever its cores: interconnects, DDR. */
#define SYSTEM_TABLE "system"

#define ROW_DAMAGE "d" /* a file that could not be read */
#define ROW_EVENT "e"
#define ROW_METRIC "m"

/* What is not given is "". */
struct table_row {
    const char *kind;
    const char *name;
    const char *pmu;     /* the kernel's name for it; "" for the cores */
    const char *compat;  /* a regular expression for the PMU's identifier */
    const char *problem; /* why it cannot be used */
    const char *scale;   /* a factor and a unit: "64Bytes" */
    const char *description;
    const char *body;     /* an event's terms, or a metric's expression */
    const char *counters; /* that can count the event: "0,1,2,3" */
    const char *latency;  /* the event's usual retire latency */
    const char *groups;
    const char *threshold;
    const char *constraint;
    const char *locate; /* the events to sample */
};

#define ROW_TEXTS (sizeof(struct table_row) / sizeof(const char *))

static inline int table_compare(const char *kind, const char *name, const struct table_row *row)
{
    return strcmp(kind, row->kind) ?: strcasecmp(name, row->name);
}

/* Appends the table of a CPU's folder, or SYSTEM_TABLE. Without memory, the buffer has failed. */
__attribute__((visibility("default"))) void
perfrig_compile_table(const char *arch_folder, const char *name, struct buffer *table);

#endif
