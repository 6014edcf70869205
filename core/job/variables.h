/* ${NAME} and ${NAME:-default}: from `vary`, then the workload's `env`, then the environment. */
#ifndef CORE_JOB_VARIABLES_H
#define CORE_JOB_VARIABLES_H

#include "job/builder.h"

struct reference {
    size_t length;    /* of all of "${NAME:-default}" or "$NAME"; 0 if there is neither */
    const char *name; /* not terminated */
    size_t name_length;
    const char *value;    /* NULL if it is unset */
    const char *fallback; /* the default's text, if it applies; not terminated */
    size_t fallback_length;
    bool is_param; /* of `vary` */
    bool has_braces;
};

/* Reads what follows a dollar sign. */
struct reference variables_scan(struct builder *builder, const char *dollar);
/* Appends the reference's value or its default; with neither, it is an error. */
struct perfrig_error *variables_append(struct builder *builder, const struct reference *reference,
                                       struct buffer *out);
struct perfrig_error *variables_expand(struct builder *builder, const char *text,
                                       const char **expanded);
/* Counts bytes against the limit for all of a job's values. */
struct perfrig_error *variables_spend(struct builder *builder, size_t bytes);

#endif
