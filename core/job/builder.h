/* Turns a document into a job. */
#ifndef CORE_JOB_BUILDER_H
#define CORE_JOB_BUILDER_H

#include "job/document.h"

struct builder {
    struct arena *arena;
    struct job *job;
    const struct document *document;
    const struct job_request *request;
    struct notices *notices;
    const struct entry *entry;       /* being read */
    struct workload_draft *workload; /* being built, for its variables; or NULL */
    size_t expanded_bytes;
    VEC(struct job_sampling) policies; /* in the order of their sections */
    struct machine *machine;           /* NULL until an expression uses a constant */
    entry_list constants;              /* those used, with their values */
};

/* section.c */
/* Parses every key into the draft of the section's kind, with the defaults of those not given. */
struct perfrig_error *builder_read(struct builder *builder, const struct section *section,
                                   void *draft);
/* Appends an entry's value, or its list items, with variables expanded and quotes taken off. */
struct perfrig_error *builder_items(struct builder *builder, const struct entry *entry,
                                    string_list *items);

/* variables.c */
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

/* workloads.c, groups.c, checks.c */
struct perfrig_error *build_workloads(struct builder *builder);
struct perfrig_error *build_groups(struct builder *builder);
struct perfrig_error *build_checks(struct builder *builder);

/* sampling.c: the policies, and then which groups follow them. */
struct perfrig_error *build_policies(struct builder *builder);
struct perfrig_error *find_policy(struct builder *builder, const char *name,
                                  const struct job_sampling **policy);
struct perfrig_error *assign_policies(struct builder *builder);

/* names.c: every name in an expression or a comparison exists, and means one thing. */
struct perfrig_error *check_names(struct builder *builder);

#endif
