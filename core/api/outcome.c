#include "api/outcome.h"

static void keep_worst(void *context, const struct perfrig_error *notice)
{
    struct outcome *outcome = context;

    if (notice->status == PERFRIG_OK)
        return;

    struct perfrig_error *copy =
        error_at(error_new(notice->status, "%s", notice->cause), notice->place);
    if (notice->remedy)
        error_remedy(copy, "%s", notice->remedy);
    outcome->worst = error_worst(outcome->worst, copy);
}

void outcome_init(struct outcome *outcome)
{
    *outcome = (struct outcome){.notices = NOTICES_INIT};
    outcome->notices.show = keep_worst;
    outcome->notices.context = outcome;
}

struct perfrig_error *outcome_take(struct outcome *outcome, struct perfrig_error *error)
{
    error = error_worst(error, outcome->worst);
    outcome->worst = NULL;
    return error;
}

void outcome_free(struct outcome *outcome)
{
    error_free(outcome->worst);
    notices_free(&outcome->notices);
}
