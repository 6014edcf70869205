/* A section's keys, checked against a plugin's table. */
#ifndef CORE_PLUGIN_OPTIONS_H
#define CORE_PLUGIN_OPTIONS_H

#include <perfrig/plugin.h>

#include "job/job.h"

typedef VEC(struct perfrig_option) option_list;

struct option_value {
    const char *text; /* NULL if it was not given and has no default */
    uint64_t number;
};

/* "pmu" or "sink", as sections and files are named. */
const char *plugin_kind_name(enum perfrig_plugin_kind kind);
/* Refuses a choice without choices, and a default that a user could not write. */
struct perfrig_error *options_check_declaration(const struct perfrig_option *option);
/* Gives one value for each of the plugin's options. */
struct perfrig_error *options_read(struct arena *arena, enum perfrig_plugin_kind kind,
                                   const option_list *declared, const struct job_plugin *section,
                                   struct option_value **values);
/* The option's index, or -1. */
ptrdiff_t options_find(const option_list *declared, const char *name);
/* Fails for a required option that has no value. */
struct perfrig_error *options_check_required(enum perfrig_plugin_kind kind,
                                             const option_list *declared,
                                             const struct job_plugin *section,
                                             const struct option_value *values);

static inline uint32_t option_type(const struct perfrig_option *option)
{
    return option->type & ~(uint32_t)PERFRIG_OPTION_REQUIRED;
}

static inline bool option_is_required(const struct perfrig_option *option)
{
    return option->type & PERFRIG_OPTION_REQUIRED;
}

#endif
