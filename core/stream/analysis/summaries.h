/* Each workload's summaries, with their ratios. */
#ifndef CORE_STREAM_ANALYSIS_SUMMARIES_H
#define CORE_STREAM_ANALYSIS_SUMMARIES_H

#include "stream/analysis/baselines.h"

/* Puts them into the store. Ratios are to the file if there is one, else to the first workload. */
struct perfrig_error *summaries_make(struct store *store, const struct dataset *dataset,
                                     const struct baseline *file, struct notices *notices);

#endif
