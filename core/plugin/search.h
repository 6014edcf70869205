/* Where plugins are looked for. */
#ifndef CORE_PLUGIN_SEARCH_H
#define CORE_PLUGIN_SEARCH_H

#include <perfrig/plugin.h>

#include "job/job.h"

struct search {
    struct arena *arena;
    string_list folders; /* the job's, PERFRIG_PLUGIN_PATH's, and last the installed one */
};

struct plugin_file {
    const char *name; /* "json" for sink-json.so */
    const char *path;
};
typedef VEC(struct plugin_file) plugin_file_list;

/* The job may be NULL. */
struct perfrig_error *search_init(struct search *search, struct arena *arena, const struct job *job,
                                  struct notices *notices);
/* *path is NULL if there is no such plugin. */
struct perfrig_error *search_find(const struct search *search, enum perfrig_plugin_kind kind,
                                  const char *name, const char **path);
/* For a section's `type`, in any letter case: there being none is an error, with a hint. */
struct perfrig_error *search_require(const struct search *search, enum perfrig_plugin_kind kind,
                                     const char *type, const char **path);
/* Folder by folder, and by name in each. */
struct perfrig_error *search_list(const struct search *search, enum perfrig_plugin_kind kind,
                                  plugin_file_list *files);

#endif
