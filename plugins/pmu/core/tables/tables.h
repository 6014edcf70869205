/* Finds the vendors' tables: the compiled ones that came with perfrig, or the option `tables`. */
#ifndef PMU_CORE_TABLES_TABLES_H
#define PMU_CORE_TABLES_TABLES_H

#include <perfrig/pmu.h>

#include "lib/map.h"
#include "mapfile.h"
#include "table.h"

#define NO_TABLES "this perfrig was built without the vendors' tables of events and metrics"
#define NO_TABLES_REMEDY "run `./dev build` in perfrig's source, which gets them"

/* Set the host, and zero the rest. Nothing is read until a table is asked for. */
struct tables {
    const struct perfrig_host *host;
    struct arena arena;
    bool is_open;
    mapping_list mappings;               /* empty if there are no tables */
    const char *x86_folder, *arm_folder; /* where their mapfiles are, or should be */
    VEC(struct loaded_table *) loaded;
    void *compiler; /* the module that reads the kernel's own form */
};

struct perfrig_error *tables_open(struct tables *tables);
void tables_close(struct tables *tables);

/* Tables last until tables_close. One that cannot be read has damage and no rows. */
struct perfrig_error *tables_load(struct tables *tables, const struct mapping *mapping,
                                  const struct table **table);
/* *table is NULL if there is none for that id, which is as for mapfile_find. */
struct perfrig_error *tables_for_cpu(struct tables *tables, const char *id,
                                     const struct table **table);
/* For an id that has no table: the mapfile that should name it, and whether that names any. */
struct perfrig_error *tables_mapfile_for(struct tables *tables, const char *id, const char **path,
                                         bool *names_tables);
/* The SYSTEM_TABLE, which only Arm has; or NULL. */
struct perfrig_error *tables_for_system(struct tables *tables, const struct table **table);

#endif
