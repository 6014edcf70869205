/* The steps that turn a document into a job. */
#ifndef CORE_JOB_STEPS_H
#define CORE_JOB_STEPS_H

#include "job/section.h"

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
