/* Gives merged results the ranks' worst verdict on each check, and each of their warnings once. */
#ifndef CORE_REPLAY_MERGE_VERDICTS_H
#define CORE_REPLAY_MERGE_VERDICTS_H

#include "replay/merge/files.h"

struct perfrig_error *merge_verdicts(struct merge *merge, struct perfrig_results *results);

#endif
