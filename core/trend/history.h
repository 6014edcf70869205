/* Reads many results files into series of one value a result. */
#ifndef CORE_TREND_HISTORY_H
#define CORE_TREND_HISTORY_H

#include "base/notices.h"
#include "lib/trend.h"

/*
 * Fills all of the trend but its machines, levels and changes; it lives in the arena. A file that
 * is of no use is skipped with a warning. Equal texts have the same address.
 */
struct perfrig_error *trend_read(struct arena *arena, const string_list *paths,
                                 struct notices *notices, struct trend *trend);

#endif
