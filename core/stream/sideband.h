/* Copies of the records that give samples their meaning: mappings, task names and the like. */
#ifndef CORE_STREAM_SIDEBAND_H
#define CORE_STREAM_SIDEBAND_H

#include <perfrig/record.h>

#include "base/notices.h"

#define SIDEBAND_LIMIT 131072

/* Oldest first. A zeroed one is empty. */
struct sideband {
    VEC(const struct perfrig_record *) records;
};

/* Ignores other records. At the limit it forgets processes that have ended, or else the oldest. */
struct perfrig_error *sideband_keep(struct sideband *sideband, const struct perfrig_record *record,
                                    struct notices *notices);
void sideband_free(struct sideband *sideband);

#endif
