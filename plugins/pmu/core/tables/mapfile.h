/* mapfile.csv, which says which table belongs to which CPU. */
#ifndef PMU_CORE_TABLES_MAPFILE_H
#define PMU_CORE_TABLES_MAPFILE_H

#include "lib/vec.h"

#define MAPFILE "mapfile.csv"

struct mapping {
    const char *cpus;        /* a regular expression on x86, a MIDR on Arm */
    const char *name;        /* of the table: "skylakex", "arm/neoverse-v1" */
    const char *arch_folder; /* that holds the mapfile */
};

typedef VEC(struct mapping) mapping_list;

/* Appends the lines of the folder's mapfile. Returns 0 or an errno. */
int mapfile_read(struct arena *arena, const char *arch_folder, mapping_list *mappings);
/* The id is like "GenuineIntel-6-55-4", or "0x410fd401". Gives the first that fits, or NULL. */
const struct mapping *mapfile_find(const mapping_list *mappings, const char *id);
/* Whether an id is that of the same Arm part as `cpus`, in that revision or a later one. */
bool mapfile_fits_midr(const char *cpus, const char *id);
/*
 * Whether an extended regular expression matches all of the text. A malformed one matches none.
 * Nor does any without memory: then this and mapfile_find leave ENOMEM in errno.
 */
bool matches_whole(const char *pattern, const char *text);
/* Where the compiled table of that name lies. NULL without memory. */
const char *mapfile_table_path(struct arena *arena, const char *arch_folder, const char *name);

#endif
