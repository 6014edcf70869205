/* The command shows failures as they happen. The library keeps the worst, and returns it. */
#ifndef CORE_API_OUTCOME_H
#define CORE_API_OUTCOME_H

#include "base/notices.h"

struct outcome {
    struct notices notices;
    struct perfrig_error *worst;
};

/* It must not move afterwards. */
void outcome_init(struct outcome *outcome);
/* The worse of this error and the failures so far, which it then forgets. */
struct perfrig_error *outcome_take(struct outcome *outcome, struct perfrig_error *error);
void outcome_free(struct outcome *outcome);

#endif
