#include <perfrig/perfrig.h>

#include "base/error.h"

int perfrig_error_status(const struct perfrig_error *error)
{
    return error ? error->status : PERFRIG_OK;
}

const char *perfrig_error_place(const struct perfrig_error *error)
{
    return error && error->place ? error->place : "";
}

const char *perfrig_error_cause(const struct perfrig_error *error)
{
    return error ? error->cause : "";
}

const char *perfrig_error_remedy(const struct perfrig_error *error)
{
    return error && error->remedy ? error->remedy : "";
}

void perfrig_error_free(struct perfrig_error *error)
{
    error_free(error);
}
